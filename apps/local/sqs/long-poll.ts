import type { App, SqsStore } from '../fauxqs.js';

const MAX_WAIT_SECONDS = 20;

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
