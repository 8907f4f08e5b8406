import { groupBy } from '../core/group-by.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { Context, Deadline } from '../ledger/context.js';
import {
  giveBack,
  logFailure,
  backoffSeconds,
  decodeWakeUp,
  type Consumer,
  type MessageOutcome,
  type WakeUp,
} from '../ledger/messages.js';
import { rebuildOfWakeUp } from '../ledger/rebuild/messages.js';
import { commitOptions, commitWakeUps } from './commit.js';
import type { ColumnCheck } from './modes/decide.js';
import { playRebuild } from './rebuild.js';

const MAX_BUSY_SECONDS = 5;

/** Tables are served side by side, and each one's wake-ups go back as soon as it ends, so a slow one delays no other. */
export function wakeUpConsumer(checkColumns: ColumnCheck): Consumer {
  return async (ctx, messages, deadline) => {
    const outcomes = new Map<QueueMessage, MessageOutcome>();
    const serve = async (ofTable: QueueMessage[]): Promise<void> => {
      const bodies = ofTable.map((message) => message.body);
      const work = rebuildOfWakeUp(subjectOf(ofTable[0])) ? serveRebuild : commitWakeUps;
      const results: unknown[] = await work(ctx, bodies, deadline, checkColumns).catch((error: unknown) =>
        bodies.map(() => error),
      );
      await Promise.all(
        ofTable.map(async (message, index) => outcomes.set(message, await settle(ctx, message, results[index]))),
      );
    };
    await Promise.all([...groupBy(messages, groupOf).values()].map(serve));
    return messages.map((message) => outcomes.get(message) ?? 'returned');
  };
}

/** A table may have a rebuild that is open and another that is being tidied. */
function groupOf(message: QueueMessage): string | undefined {
  const subject = subjectOf(message);
  return rebuildOfWakeUp(subject)?.id ?? subject.dataset;
}

/** One run answers all of a rebuild's wake-ups, and one of them is enough to bring the next. */
async function serveRebuild(
  ctx: Context,
  bodies: string[],
  deadline: Deadline,
  checkColumns: ColumnCheck,
): Promise<unknown[]> {
  const wakeUps = bodies.map(decodeWakeUp);
  const kept = wakeUps.find(({ at }) => at !== undefined) ?? wakeUps[0];
  const options = { ...commitOptions(ctx, deadline, checkColumns), resend: kept.at !== undefined };
  const outcome = await playRebuild(ctx, rebuildOfWakeUp(kept)!, options).catch((error: unknown) => error);
  return wakeUps.map((wakeUp) => (wakeUp === kept ? outcome : 'done'));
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
