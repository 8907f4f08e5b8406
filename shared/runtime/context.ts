import type { ClientOptions } from '../aws/client.js';
import { DynamoItems } from '../aws/dynamodb.js';
import { S3Objects } from '../aws/s3.js';
import { SqsQueues } from '../aws/sqs.js';
import type { TableName } from '../core/ports/items.js';
import type { Logger } from '../core/ports/system.js';
import type { Settings } from '../core/settings.js';
import type { Context } from '../ledger/context.js';
import { queueBus } from './queue-bus.js';
import { diskScratch } from './scratch.js';
import { silentLogger, systemClock, systemIds } from './system.js';

/** How to reach one stack. */
export interface Connection extends Omit<ClientOptions, 'endpoint'> {
  /** Default: AWS's own for the region. */
  endpoints?: { s3?: string; sqs?: string; dynamodb?: string; glue?: string; s3tables?: string; secrets?: string };
  /** Of the Iceberg tables. `withGlue` connects to it. */
  glueDatabase?: string;
  /** `withTableBucket` connects to it. */
  tableBucketArn?: string;
  /** `withSecrets` uses this folder if there is one, and else the stage's secrets in Secrets Manager. */
  secretsDir?: string;
  stage?: string;
  tables: Record<TableName, string>;
  settings: Settings;
}

export function createContext(connection: Connection, log: Logger = silentLogger): Context {
  const { endpoints, tables, settings, ...client } = connection;
  // The SDK warns on Node 20 about its own future releases, which a pinned version makes moot.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const queues = new SqsQueues({ ...client, endpoint: endpoints?.sqs });
  return {
    objects: new S3Objects({ ...client, endpoint: endpoints?.s3 }),
    queues,
    events: settings.queues.events ? queueBus(queues, settings.queues.events, client.region) : undefined,
    items: new DynamoItems({ ...client, endpoint: endpoints?.dynamodb }, tables),
    scratch: diskScratch(),
    clock: systemClock,
    ids: systemIds,
    log,
    settings,
  };
}
