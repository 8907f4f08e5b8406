import { groupBy } from '../core/group-by.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { Context } from '../ledger/context.js';
import {
  giveBack,
  logFailure,
  backoffSeconds,
  decodeWakeUp,
  type Consumer,
  type MessageOutcome,
  type WakeUp,
} from '../ledger/messages.js';
import { commitWakeUps } from './commit.js';
import type { ColumnCheck } from './modes/decide.js';

const MAX_BUSY_SECONDS = 5;

/** Tables are served side by side, and each one's wake-ups go back as soon as it ends, so a slow one delays no other. */
export function wakeUpConsumer(checkColumns: ColumnCheck): Consumer {
  return async (ctx, messages, deadline) => {
    const outcomes = new Map<QueueMessage, MessageOutcome>();
    const serve = async (ofTable: QueueMessage[]): Promise<void> => {
      const bodies = ofTable.map((message) => message.body);
      const results: unknown[] = await commitWakeUps(ctx, bodies, deadline, checkColumns).catch((error: unknown) =>
        bodies.map(() => error),
      );
      await Promise.all(
        ofTable.map(async (message, index) => outcomes.set(message, await settle(ctx, message, results[index]))),
      );
    };
    await Promise.all([...groupBy(messages, (message) => subjectOf(message).dataset).values()].map(serve));
    return messages.map((message) => outcomes.get(message) ?? 'returned');
  };
}

async function settle(ctx: Context, message: QueueMessage, result: unknown): Promise<MessageOutcome> {
  const queue = ctx.settings.queues.wakeUp;
  if (result === 'done') return 'done';
  if (result === 'busy') return giveBack(ctx, queue, message, Math.min(message.receiveCount, MAX_BUSY_SECONDS));
  if (typeof result === 'number')
    return giveBack(ctx, queue, message, Math.max(0, Math.ceil((result - ctx.clock.now()) / 1000)));
  logFailure(ctx, 'A commit failed', message, result, { ...subjectOf(message) });
  return giveBack(ctx, queue, message, Math.max(1, backoffSeconds(ctx, message)));
}

function subjectOf({ body }: QueueMessage): Partial<WakeUp> {
  try {
    return decodeWakeUp(body);
  } catch {
    return {};
  }
}
