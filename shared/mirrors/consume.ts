import { messageOf } from '../core/errors.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { Context, Deadline } from '../ledger/context.js';
import {
  decodeMirrorRequest,
  backoffSeconds,
  giveBack,
  logFailure,
  type Consumer,
  type MessageOutcome,
} from '../ledger/messages.js';
import { syncMirrors } from './sync.js';

type Result = 'done' | 'unfinished' | 'later';

/** Each table is synced once for all its requests, and side by side with the others, so that a slow one starves none. */
export const consumeMirrorRequests: Consumer = (ctx, messages, deadline) => {
  const runs = new Map<string, Promise<Result>>();
  return Promise.all(
    messages.map(async (message) => {
      const run = runs.get(message.body) ?? serve(ctx, message, deadline);
      runs.set(message.body, run);
      return settle(ctx, message, await run);
    }),
  );
};

async function serve(ctx: Context, message: QueueMessage, deadline: Deadline): Promise<Result> {
  let dataset: string;
  try {
    dataset = decodeMirrorRequest(message.body);
  } catch (error) {
    ctx.log.error('A mirror request could not be read, and is dropped', {
      messageId: message.id,
      error: messageOf(error),
    });
    return 'done';
  }
  try {
    const states = (await syncMirrors(ctx, dataset, deadline, { takesTurns: true })).map(({ state }) => state);
    if (states.includes('unfinished')) return 'unfinished';
    return states.includes('failed') || states.includes('busy') ? 'later' : 'done';
  } catch (error) {
    logFailure(ctx, 'The mirrors could not be synced, or the events sent', message, error);
    return 'later';
  }
}

/** A request carries no data, so after its last try it is dropped, and the sweep's next one takes over. */
async function settle(ctx: Context, message: QueueMessage, result: Result): Promise<MessageOutcome> {
  const { queues, retry } = ctx.settings;
  if (result === 'done' || message.receiveCount >= retry.maxReceives) return 'done';
  return giveBack(ctx, queues.mirror, message, result === 'unfinished' ? 0 : backoffSeconds(ctx, message));
}
