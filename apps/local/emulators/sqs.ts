import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { damagedFile, recoverFolder, replaceFile } from './data-folder.js';
import type { App, SqsMessage, SqsQueue, SqsStore } from './fauxqs.js';

const FILE_NAME = /^[0-9a-f-]{36}\.json$/;

interface StoredMessage {
  queue: string;
  message: SqsMessage;
}

const MAX_WAIT_SECONDS = 20;

/**
 * Keeps each message of these queues in a file of its own, written before its send is acknowledged. After a restart
 * every message is visible. Receives are not kept: those that a kill cut short would make dead letters of good files.
 */
export function keepMessagesInFiles(folder: string, queues: SqsQueue[]): void {
  const messages = new Map<string, StoredMessage>();
  const pathOf = (id: string): string => join(folder, `${id}.json`);
  const save = (stored: StoredMessage): void => {
    const path = pathOf(stored.message.messageId);
    try {
      replaceFile(path, JSON.stringify(stored));
    } catch (error) {
      // A move that cannot be written must not lose the message. Its old file stays, so a restart undoes the move.
      if (!existsSync(path)) throw error;
    }
    messages.set(stored.message.messageId, stored);
  };
  // fauxqs moves a message by deleting it and then inserting it, in one tick. Removing the file only after that tick
  // turns the move into a single rename, which no kill can split.
  const remove = (id: string): void => {
    messages.delete(id);
    queueMicrotask(() => messages.has(id) || rmSync(pathOf(id), { force: true }));
  };

  for (const stored of recoverFolder(folder, FILE_NAME).map(readMessage)) {
    messages.set(stored.message.messageId, stored);
    queues.find((queue) => queue.name === stored.queue)?.enqueue(stored.message);
  }
  const persistence: Partial<SqsQueue['persistence']> = {
    insertMessage: (queue, message) => save({ queue, message }),
    deleteMessage: remove,
    deleteQueueMessages: (name) => messages.forEach(({ queue }, id) => queue === name && remove(id)),
    updateMessageInflight() {},
    updateMessageReady() {},
    updateQueueAttributes() {},
  };
  for (const queue of queues) queue.persistence = persistence as SqsQueue['persistence'];
}

/** Drops the oldest messages of a queue once it has more than `limit`. */
export function keepLatest(queue: SqsQueue, limit: number): void {
  // After a restart they are in the order of their files.
  queue.messages.sort((a, b) => a.sentTimestamp - b.sentTimestamp);
  const enqueue = queue.enqueue.bind(queue);
  queue.enqueue = (message) => {
    enqueue(message);
    const dropped = queue.messages.splice(0, queue.messages.length - limit);
    for (const { messageId } of dropped) queue.persistence?.deleteMessage(messageId);
  };
}

function readMessage(path: string): StoredMessage {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as StoredMessage;
  } catch (cause) {
    throw damagedFile(path, cause);
  }
}

/** fauxqs gives a message to a long poll whose client has gone. So the wait is done here, before it is asked. */
export function dropAbandonedPolls(app: App, store: SqsStore): void {
  app.addHook('preHandler', async (request, reply) => {
    if (request.headers['x-amz-target'] !== 'AmazonSQS.ReceiveMessage') return;
    const poll = request.body as { QueueUrl?: string; WaitTimeSeconds?: number };
    const queue = store.getQueue(poll.QueueUrl ?? '');
    if (!queue || !poll.WaitTimeSeconds || poll.WaitTimeSeconds > MAX_WAIT_SECONDS) return;
    queue.processTimers();
    if (queue.messages.length === 0) await queue.waitForMessages(poll.WaitTimeSeconds);
    poll.WaitTimeSeconds = 0;
    if (request.raw.socket.destroyed) reply.hijack();
  });
}
