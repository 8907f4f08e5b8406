// Kept out of context.ts, so that the CloudFormation SDK is loaded only for a command that names a stage.
import { configuredRegion, describeStack, type StackDescription } from '../aws/cloudformation.js';
import { UsageError } from '../core/errors.js';
import type { Context } from '../ledger/context.js';
import { createContext } from './context.js';
import { connectionFromEnvironment } from './environment.js';
import { withGlue } from './glue.js';
import { withSecrets } from './secrets.js';
import { withTableBucket } from './table-bucket.js';

/** The output of the stack that holds what each variable holds in a function. */
const OUTPUTS = {
  LAKEGATE_RAW_BUCKET: 'RawBucket',
  LAKEGATE_QUARANTINE_BUCKET: 'QuarantineBucket',
  LAKEGATE_LAKE_BUCKET: 'LakeBucket',
  LAKEGATE_INGEST_QUEUE: 'IngestQueue',
  LAKEGATE_DEAD_LETTER_QUEUE: 'DeadLetterQueue',
  LAKEGATE_WAKE_UP_QUEUE: 'WakeUpQueue',
  LAKEGATE_MIRROR_QUEUE: 'MirrorQueue',
  LAKEGATE_CATALOG_TABLE: 'CatalogTable',
  LAKEGATE_LEDGER_TABLE: 'LedgerTable',
  LAKEGATE_GLUE_DATABASE: 'GlueDatabase',
  LAKEGATE_MAX_RECEIVES: 'MaxReceives',
  LAKEGATE_RETRY_BASE_SECONDS: 'RetryBaseSeconds',
  LAKEGATE_GRACE_SECONDS: 'GraceSeconds',
};

export interface Stage {
  name: string;
  stackName: string;
  region: string;
  /** Undefined until the stage has been deployed. */
  stack?: StackDescription;
}

/** Asks CloudFormation, and so also proves that there is a region and that the credentials work. */
export async function findStage(name: string, givenRegion?: string): Promise<Stage> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const region = givenRegion || AWS_REGION || AWS_DEFAULT_REGION || (await configuredRegion());
  if (!region) {
    throw new UsageError(
      'no_region',
      'No AWS region is set. Give --region, or set AWS_REGION or that of your profile.',
    );
  }
  const stackName = `lakegate-${name}`;
  return { name, stackName, region, stack: await describeStack(stackName, region) };
}

export function stageContext({ name, stackName, region, stack }: Stage): Context {
  const deploy = `"lakegate deploy --stage ${name} --region ${region}"`;
  if (!stack) {
    const remedy = `Check the stage, the region and the account, or create it with ${deploy}.`;
    throw new UsageError('no_stack', `There is no stack named ${stackName} in ${region}. ${remedy}`);
  }
  const variables = Object.entries(OUTPUTS).map(([variable, output]) => {
    if (stack.outputs[output]) return [variable, stack.outputs[output]] as const;
    const cause = `The stack ${stackName} is in the state ${stack.status}, and has no output ${output}.`;
    throw new UsageError('incomplete_stack', `${cause} Wait for a deployment that is under way, or run ${deploy}.`);
  });
  const connection = connectionFromEnvironment({
    ...process.env,
    AWS_REGION: region,
    LAKEGATE_STAGE: name,
    LAKEGATE_SECRETS_DIR: undefined,
    LAKEGATE_TABLE_BUCKET_ARN: stack.outputs.TableBucketArn,
    ...Object.fromEntries(variables),
  });
  return withSecrets(withTableBucket(withGlue(createContext(connection), connection), connection), connection);
}
