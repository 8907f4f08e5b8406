import { createServer } from 'node:http';
import { join } from 'node:path';
import type { Arrival } from '../../shared/core/arrival.js';
import { decodeEvent, encodeArrival } from '../../shared/core/events.js';
import { closeServer, IDENTITY_PATH, listenOnLoopback, refuseForeign } from '../../shared/runtime/loopback.js';
import { createFauxqs, type SqsQueue, type SqsStore } from './emulators/fauxqs.js';
import { keepPartsOnDisk } from './emulators/s3-multipart.js';
import { ObjectFiles, type Version } from './emulators/s3-objects.js';
import { addS3Front } from './emulators/s3-requests.js';
import { dropAbandonedPolls, keepLatest, keepMessagesInFiles } from './emulators/sqs.js';
import { EVENTS_QUEUE, queueArn, QUEUES, type QueueName } from './resources.js';
import type { StackInfo } from './stack-file.js';

/** Serves the stack's buckets and queues, with what `dir` holds of them. */
export async function startS3AndSqs(
  dir: string,
  info: StackInfo,
): Promise<{ sqsStore: SqsStore; stop(): Promise<void> }> {
  const fauxqs = await createFauxqs(info.region);
  const { app, s3Store, sqsStore } = fauxqs;
  const queues = (Object.keys(QUEUES) as QueueName[]).map((queue) => createQueue(sqsStore, queue, info));
  const events = sqsStore.createQueue(EVENTS_QUEUE.name, info.queues.events!, queueArn('events'), {});
  keepMessagesInFiles(join(dir, 'queues'), [...queues, events]);
  keepLatest(events, EVENTS_QUEUE.maxMessages);
  for (const bucket of Object.values(info.buckets)) s3Store.createBucket(bucket);
  const ingest = sqsStore.getQueueByName(QUEUES.ingest.name)!;
  const files = new ObjectFiles(join(dir, 'objects'), s3Store, {
    name: info.buckets.raw,
    announce: (version) => void ingest.enqueue(fauxqs.createMessage(encodeArrival(arrivalOf(version)))),
    isAnnounced: (version) => hasEvent(ingest, arrivalOf(version)),
  });
  files.attach();
  keepPartsOnDisk(fauxqs, files, join(dir, 'upload-parts'));
  addS3Front(app, s3Store, files);
  dropAbandonedPolls(app, sqsStore);
  await app.ready();

  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    if (refuseForeign(request, response)) return;
    if (request.url === IDENTITY_PATH) response.end(info.runId);
    else app.routing(request, response);
  });
  await listenOnLoopback(server, Number(new URL(info.endpoints.s3).port));
  return {
    sqsStore,
    async stop() {
      await closeServer(server);
      sqsStore.shutdown();
    },
  };
}

function createQueue(store: SqsStore, queue: QueueName, info: StackInfo): SqsQueue {
  const { name, visibilitySeconds, deadLetters } = QUEUES[queue];
  const redrive = { deadLetterTargetArn: queueArn('deadLetter'), maxReceiveCount: info.retry.maxReceives };
  return store.createQueue(name, info.queues[queue], queueArn(queue), {
    VisibilityTimeout: String(visibilitySeconds),
    ...(deadLetters && { RedrivePolicy: JSON.stringify(redrive) }),
  });
}

function arrivalOf({ bucket, key, versionId, etag, contentLength, lastModified }: Version): Arrival {
  return {
    bucket,
    key,
    versionId,
    etag: etag.replaceAll('"', ''),
    size: contentLength,
    eventTime: lastModified.getTime(),
  };
}

function hasEvent(queue: SqsQueue, { key, etag, versionId }: Arrival): boolean {
  return queue.messages.some(({ body }) => {
    try {
      return decodeEvent(body).some((one) => one.key === key && one.etag === etag && one.versionId === versionId);
    } catch {
      return false;
    }
  });
}
