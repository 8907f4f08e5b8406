// The messages that the functions send each other, and what their consumers share.
import type { Arrival } from '../core/arrival.js';
import { InfraError, messageOf, UsageError } from '../core/errors.js';
import { encodeArrival } from '../core/events.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { LogFields } from '../core/ports/system.js';
import type { Context, Deadline } from './context.js';
import { listDatasets } from './datasets.js';
import { assertReadable, STORED_FORMAT_VERSION } from './stored-json.js';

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

/** Sends objects to the validators, as their events would. */
export function enqueue(ctx: Context, arrivals: readonly Arrival[]): Promise<void> {
  return ctx.queues.send(ctx.settings.queues.ingest, arrivals.map(encodeArrival));
}

/** Asks a committer to see one staged delivery out of its table's inbox, or to look at the table's batches. */
export interface WakeUp {
  dataset: string;
  delivery: string;
  /** Only for batches: when it was sent. A look that began later has seen whatever it tells of. */
  at?: number;
}

/** Each table is a message group, so that one's backlog of wake-ups does not keep another's waiting. */
export function sendWakeUp(ctx: Context, wakeUp: WakeUp): Promise<void> {
  const body = JSON.stringify({ format_version: STORED_FORMAT_VERSION, ...wakeUp });
  return ctx.queues.send(ctx.settings.queues.wakeUp, [body], wakeUp.dataset);
}

export function decodeWakeUp(body: string): WakeUp {
  const { format_version: format, dataset, delivery, at } = JSON.parse(body) as Record<string, unknown>;
  if (typeof dataset !== 'string' || typeof delivery !== 'string') throw new Error('The message is not a wake-up.');
  assertReadable(format, 'A wake-up');
  return typeof at === 'number' ? { dataset, delivery, at } : { dataset, delivery };
}

/** Asks for a look at a table's batches, after something has happened to this part, marker or manifest. */
export function wakeBatches(ctx: Context, dataset: string, delivery: string): Promise<void> {
  return sendWakeUp(ctx, { dataset, delivery, at: ctx.clock.now() });
}

/** Asks for a table's mirrors to be brought up to date. It never throws: the sweep asks again. */
export async function requestMirrors(ctx: Context, dataset: string): Promise<void> {
  await sendMirrorRequests(ctx, [dataset]).catch((error: unknown) => {
    ctx.log.warn('The mirrors will wait for the next sweep', { dataset, error: messageOf(error) });
  });
}

/** Mirrors that are current are asked for too: that is how another writer is noticed, and how an idle one is cleaned. */
export async function requestAllMirrors(ctx: Context): Promise<void> {
  const names = (await listDatasets(ctx)).map(({ name }) => name);
  await sendMirrorRequests(ctx, names);
}

function sendMirrorRequests(ctx: Context, datasets: string[]): Promise<void> {
  const bodies = datasets.map((dataset) => JSON.stringify({ format_version: STORED_FORMAT_VERSION, dataset }));
  return ctx.queues.send(ctx.settings.queues.mirror, bodies);
}

/** Gives the dataset. */
export function decodeMirrorRequest(body: string): string {
  const { format_version: format, dataset } = JSON.parse(body) as Record<string, unknown>;
  if (typeof dataset !== 'string') throw new Error('The message is not a mirror request.');
  assertReadable(format, 'A mirror request');
  return dataset;
}
