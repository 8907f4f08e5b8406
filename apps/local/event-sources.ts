import { setTimeout as sleep } from 'node:timers/promises';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { messageOf } from '../../shared/core/errors.js';
import type { Logger } from '../../shared/core/ports/system.js';
import type { SqsQueue, SqsStore } from './emulators/fauxqs.js';
import { FairQueue, type Fairness } from './fair-queue.js';
import { REGION, SCHEDULED_FUNCTIONS, type ScheduledName } from './resources.js';
import type { Runner } from './runner.js';

const WAIT_SECONDS = 20;

/** How often an idle poller looks again, while every waiting message is of a group that is being served. */
const HELD_BACK_MS = 50;

interface EventSource {
  store: SqsStore;
  queue: SqsQueue;
  batchSize: number;
  concurrency: number;
  fairness: Fairness;
  /** Rejects when the function throws or times out. */
  invoke(event: SQSEvent): Promise<unknown>;
  log: Logger;
}

const EVENT = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };

/**
 * Behaves like Lambda's SQS event source with ReportBatchItemFailures. The function that it returns stops the polling
 * at once, and resolves when the running invocations have ended.
 */
export function startPoller(source: EventSource): () => Promise<void> {
  let stopped = false;
  const fair = new FairQueue(source.queue, source.fairness);
  const poll = async (): Promise<void> => {
    while (!stopped) {
      try {
        const turn = await fair.takeTurn((group) => (stopped ? [] : receive(source, group)));
        if (turn) await deliver(source, turn.received).finally(() => turn.end());
        else if (source.queue.messages.length > 0) await sleep(HELD_BACK_MS);
        else if (!stopped) await source.queue.waitForMessages(WAIT_SECONDS);
      } catch (error) {
        source.log.error('An invocation failed; its messages wait out their visibility timeout', {
          queue: source.queue.name,
          error: messageOf(error),
        });
      }
      // Lets sockets and signals be served, even by a function that fails without waiting for anything.
      await new Promise(setImmediate);
    }
  };
  const pollers = Array.from({ length: source.concurrency }, poll);
  return async () => {
    stopped = true;
    source.queue.cancelWaiters();
    await Promise.all(pollers);
  };
}

function receive({ store, queue, batchSize }: EventSource, group: string): SQSRecord[] {
  return queue
    .dequeue(batchSize, undefined, (arn) => store.getQueueByArn(arn))
    .map(({ ReceiptHandle }) => {
      const { message } = queue.inflightMessages.get(ReceiptHandle)!;
      return {
        messageId: message.messageId,
        receiptHandle: ReceiptHandle,
        body: message.body,
        attributes: {
          ApproximateReceiveCount: String(message.approximateReceiveCount),
          ApproximateFirstReceiveTimestamp: String(message.approximateFirstReceiveTimestamp),
          SentTimestamp: String(message.sentTimestamp),
          SenderId: 'local',
          MessageGroupId: group,
        },
        messageAttributes: {},
        md5OfBody: message.md5OfBody,
        eventSource: 'aws:sqs',
        eventSourceARN: queue.arn,
        awsRegion: REGION,
      };
    });
}

async function deliver(source: EventSource, records: SQSRecord[]): Promise<void> {
  if (records.length === 0) return;
  const response = (await source.invoke({ Records: records })) as Partial<SQSBatchResponse> | null | undefined;
  const failed = (response?.batchItemFailures ?? []).map((failure) => failure.itemIdentifier);
  if (failed.some((id) => !records.some((record) => record.messageId === id))) {
    throw new Error('The response names a message that was not in the batch');
  }
  for (const { messageId, receiptHandle } of records) {
    if (!failed.includes(messageId)) source.queue.deleteMessage(receiptHandle);
  }
}

/** Stands in for EventBridge's schedules. Gives a function that stops them. */
export function startSchedules(
  runner: Runner,
  everySeconds: Partial<Record<ScheduledName, number>> | undefined,
  log: Logger,
): () => void {
  const timers = (Object.keys(SCHEDULED_FUNCTIONS) as ScheduledName[]).map((name) => {
    const report = (error: unknown): void => log.error('A scheduled run failed', { name, error: messageOf(error) });
    const seconds = everySeconds?.[name] ?? SCHEDULED_FUNCTIONS[name].everyMinutes * 60;
    // On a machine that cannot keep up, overlapping runs would pile up until nothing else ran.
    let running: Promise<unknown> | undefined;
    const run = (): Promise<unknown> =>
      runner
        .invoke(name, EVENT)
        .catch(report)
        .finally(() => (running = undefined));
    return setInterval(() => void (running ??= run()), seconds * 1000);
  });
  return () => timers.forEach(clearInterval);
}
