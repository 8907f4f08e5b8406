import { LOOPBACK } from '../../shared/runtime/loopback.js';
import { STACK_FILE_FORMAT, type StackInfo } from './stack-file.js';

// What serverless.yml declares, for the local stack. A test checks that the two agree.

export const REGION = 'us-east-1';
const ACCOUNT = '000000000000';

/** Counted from the stack's first port. S3 and SQS share one. */
export const PORT_OFFSETS = { s3: 0, dynamodb: 1, api: 2, catalog: 3, lambda: 4 };
export const DEFAULT_PORT = 4600;

export type QueueName = Exclude<keyof StackInfo['queues'], 'events'>;

interface QueueSpec {
  name: string;
  visibilitySeconds: number;
  /** Whether a message that keeps failing goes to the dead-letter queue. */
  deadLetters: boolean;
}

export const QUEUES: Record<QueueName, QueueSpec> = {
  ingest: { name: 'lakegate-ingest', visibilitySeconds: 5400, deadLetters: true },
  deadLetter: { name: 'lakegate-dead-letter', visibilitySeconds: 30, deadLetters: false },
  wakeUp: { name: 'lakegate-wake-up', visibilitySeconds: 5400, deadLetters: false },
  mirror: { name: 'lakegate-mirror', visibilitySeconds: 1800, deadLetters: false },
};

/** It stands in for EventBridge. Nothing need read it, so it keeps only the latest messages. */
export const EVENTS_QUEUE = { name: 'lakegate-events', maxMessages: 5000 };

interface FunctionSpec {
  queue: QueueName;
  batchSize: number;
  timeoutSeconds: number;
  /** Lower than on AWS: here the invocations share one machine. */
  concurrency: number;
}

export const FUNCTIONS = {
  validate: { queue: 'ingest', batchSize: 1, timeoutSeconds: 900, concurrency: 4 },
  commit: { queue: 'wakeUp', batchSize: 10, timeoutSeconds: 900, concurrency: 3 },
  mirror: { queue: 'mirror', batchSize: 10, timeoutSeconds: 300, concurrency: 1 },
} satisfies Record<string, FunctionSpec>;

export type FunctionName = keyof typeof FUNCTIONS;

export const SCHEDULED_FUNCTIONS = {
  maintain: { everyMinutes: 60, timeoutSeconds: 900 },
  alert: { everyMinutes: 1, timeoutSeconds: 55 },
  sweep: { everyMinutes: 5, timeoutSeconds: 240 },
};

export type ScheduledName = keyof typeof SCHEDULED_FUNCTIONS;

export function queueArn(queue: QueueName | 'events'): string {
  return `arn:aws:sqs:${REGION}:${ACCOUNT}:${(queue === 'events' ? EVENTS_QUEUE : QUEUES[queue]).name}`;
}

/** The default backoff is far shorter than on AWS, so that a poison message is a dead letter within seconds. */
export function describeStack(port: number, runId: string, retryBaseSeconds = 0.25): StackInfo {
  const endpoint = (service: keyof typeof PORT_OFFSETS): string => `http://${LOOPBACK}:${port + PORT_OFFSETS[service]}`;
  const s3 = endpoint('s3');
  const url = (queue: QueueName): string => `${s3}/${ACCOUNT}/${QUEUES[queue].name}`;
  return {
    format: STACK_FILE_FORMAT,
    runId,
    pid: process.pid,
    region: REGION,
    endpoints: { s3, sqs: s3, dynamodb: endpoint('dynamodb'), api: endpoint('api'), catalog: endpoint('catalog') },
    buckets: { raw: 'lakegate-raw', quarantine: 'lakegate-quarantine', lake: 'lakegate-lake' },
    queues: {
      ingest: url('ingest'),
      deadLetter: url('deadLetter'),
      wakeUp: url('wakeUp'),
      mirror: url('mirror'),
      events: `${s3}/${ACCOUNT}/${EVENTS_QUEUE.name}`,
    },
    tables: { catalog: 'lakegate-catalog', ledger: 'lakegate-ledger' },
    retry: { maxReceives: 5, baseSeconds: retryBaseSeconds },
    graceMs: 24 * 60 * 60 * 1000,
  };
}
