// What every queue's consumer shares: its shape, and how it returns a message that it could not finish.
import { InfraError, messageOf, UsageError } from '../core/errors.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { LogFields } from '../core/ports/system.js';
import type { Context, Deadline } from './context.js';

/** `done`: the message may be deleted. `returned`: it stays on its queue and will be received again. */
export type MessageOutcome = 'done' | 'returned';

/** Gives one outcome per message, in order. One message's failure never decides another's. */
export type Consumer = (ctx: Context, messages: QueueMessage[], deadline: Deadline) => Promise<MessageOutcome[]>;

const MAX_DOUBLINGS = 5;
/** SQS refuses to hide a message past 12 hours from its receive, and the function has used some of those. */
const MAX_BACKOFF_SECONDS = 11 * 3600;

/** Left alone, a message would stay hidden for six function timeouts. */
export async function giveBack(
  ctx: Context,
  queue: string,
  message: QueueMessage,
  seconds: number,
): Promise<'returned'> {
  try {
    await ctx.queues.setVisibility(queue, message.receipt, seconds);
  } catch (error) {
    ctx.log.warn('A message will wait out its visibility timeout', { messageId: message.id, error: messageOf(error) });
  }
  return 'returned';
}

export function backoffSeconds(ctx: Context, { receiveCount }: QueueMessage): number {
  const seconds = Math.round(ctx.settings.retry.baseSeconds * 2 ** Math.min(receiveCount - 1, MAX_DOUBLINGS));
  return Math.min(seconds, MAX_BACKOFF_SECONDS);
}

export function logFailure(
  ctx: Context,
  summary: string,
  { id, receiveCount }: QueueMessage,
  error: unknown,
  about?: LogFields,
): void {
  const expected = error instanceof InfraError || error instanceof UsageError;
  const detail = expected ? { code: error.code } : { stack: error instanceof Error ? error.stack : undefined };
  ctx.log.error(summary, { ...about, messageId: id, receiveCount, error: messageOf(error), ...detail });
}
