import type { Alerting } from '../core/ports/alerts.js';
import type { Scratch } from '../core/ports/bytes.js';
import type { EventBus } from '../core/ports/event-bus.js';
import type { GlueCatalog } from '../core/ports/glue.js';
import type { ItemStore } from '../core/ports/items.js';
import type { Metrics } from '../core/ports/metrics.js';
import type { ObjectStore } from '../core/ports/objects.js';
import type { Queues } from '../core/ports/queues.js';
import type { Secrets } from '../core/ports/secrets.js';
import type { Clock, Ids, Logger } from '../core/ports/system.js';
import type { TableBucket } from '../core/ports/table-bucket.js';
import type { Settings } from '../core/settings.js';

/** All that a use case may touch. The Lambdas, the CLI and the fault simulation each assemble their own. */
export interface Context {
  objects: ObjectStore;
  queues: Queues;
  items: ItemStore;
  /** Only where mirrors are synced, and only on a stack that has Glue. */
  glue?: GlueCatalog;
  /** The same for S3 Tables. Its tables' files are reached through `objects`. */
  tableBucket?: TableBucket;
  /** Only where files are read. */
  secrets?: Secrets;
  /** Only where mirrors are synced. Elsewhere events stay in the outbox. */
  events?: EventBus;
  /** Only where alerts are sent. */
  alerting?: Alerting;
  /** Only in Lambda. */
  metrics?: Metrics;
  scratch: Scratch;
  clock: Clock;
  ids: Ids;
  log: Logger;
  settings: Settings;
}

/** When the caller will be stopped. Work checks `signal` and gives up a little before. */
export interface Deadline {
  /** Epoch milliseconds. */
  at: number;
  signal?: AbortSignal;
}

/** For a caller that nothing will stop, such as the command line. */
export const NO_DEADLINE: Deadline = { at: Infinity };
