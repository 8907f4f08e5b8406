import { UsageError } from '../core/errors.js';
import type { Connection } from './context.js';
import { limitsFromEnvironment } from './limits.js';

/** Reads the variables that serverless.yml gives every function. */
export function connectionFromEnvironment(environment: NodeJS.ProcessEnv = process.env): Connection {
  const text = (name: string): string => {
    const value = environment[name];
    if (!value)
      throw new UsageError('missing_setting', `${name} is not set. Set it in serverless.yml and deploy again.`);
    return value;
  };
  const number = (name: string): number => {
    if (/^\d+(\.\d+)?$/.test(text(name))) return Number(text(name));
    throw new UsageError('invalid_setting', `${name} is "${text(name)}". Set it to a number in serverless.yml.`);
  };
  return {
    region: text('AWS_REGION'),
    endpoints: {
      s3: environment.AWS_ENDPOINT_URL_S3,
      sqs: environment.AWS_ENDPOINT_URL_SQS,
      dynamodb: environment.AWS_ENDPOINT_URL_DYNAMODB,
      glue: environment.AWS_ENDPOINT_URL_GLUE,
      s3tables: environment.AWS_ENDPOINT_URL_S3TABLES,
      secrets: environment.AWS_ENDPOINT_URL_SECRETS_MANAGER,
    },
    glueDatabase: environment.LAKEGATE_GLUE_DATABASE,
    tableBucketArn: environment.LAKEGATE_TABLE_BUCKET_ARN,
    secretsDir: environment.LAKEGATE_SECRETS_DIR,
    stage: environment.LAKEGATE_STAGE,
    tables: { catalog: text('LAKEGATE_CATALOG_TABLE'), ledger: text('LAKEGATE_LEDGER_TABLE') },
    settings: {
      buckets: {
        raw: text('LAKEGATE_RAW_BUCKET'),
        quarantine: text('LAKEGATE_QUARANTINE_BUCKET'),
        lake: text('LAKEGATE_LAKE_BUCKET'),
      },
      queues: {
        ingest: text('LAKEGATE_INGEST_QUEUE'),
        deadLetter: text('LAKEGATE_DEAD_LETTER_QUEUE'),
        wakeUp: text('LAKEGATE_WAKE_UP_QUEUE'),
        mirror: text('LAKEGATE_MIRROR_QUEUE'),
        events: environment.LAKEGATE_EVENTS_QUEUE,
      },
      limits: limitsFromEnvironment(environment),
      retry: { maxReceives: number('LAKEGATE_MAX_RECEIVES'), baseSeconds: number('LAKEGATE_RETRY_BASE_SECONDS') },
      graceMs: number('LAKEGATE_GRACE_SECONDS') * 1000,
    },
  };
}

/** The variables from which `connectionFromEnvironment` reads these resources and settings. */
export function environmentOf({ region, endpoints, tables, settings }: Connection): NodeJS.ProcessEnv {
  return {
    AWS_REGION: region,
    AWS_ENDPOINT_URL_S3: endpoints?.s3,
    AWS_ENDPOINT_URL_SQS: endpoints?.sqs,
    AWS_ENDPOINT_URL_DYNAMODB: endpoints?.dynamodb,
    LAKEGATE_CATALOG_TABLE: tables.catalog,
    LAKEGATE_LEDGER_TABLE: tables.ledger,
    LAKEGATE_RAW_BUCKET: settings.buckets.raw,
    LAKEGATE_QUARANTINE_BUCKET: settings.buckets.quarantine,
    LAKEGATE_LAKE_BUCKET: settings.buckets.lake,
    LAKEGATE_INGEST_QUEUE: settings.queues.ingest,
    LAKEGATE_DEAD_LETTER_QUEUE: settings.queues.deadLetter,
    LAKEGATE_WAKE_UP_QUEUE: settings.queues.wakeUp,
    LAKEGATE_MIRROR_QUEUE: settings.queues.mirror,
    LAKEGATE_EVENTS_QUEUE: settings.queues.events,
    LAKEGATE_MAX_RECEIVES: String(settings.retry.maxReceives),
    LAKEGATE_RETRY_BASE_SECONDS: String(settings.retry.baseSeconds),
    LAKEGATE_GRACE_SECONDS: String(settings.graceMs / 1000),
  };
}
