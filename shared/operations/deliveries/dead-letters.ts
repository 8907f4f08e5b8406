// A dead letter is a message in the dead-letter queue, or a failed delivery that has none there: SQS drops a message
// after 14 days, and the ledger never forgets.
import { mapConcurrent } from '../../core/concurrent.js';
import { arrivalOf, deliveryIdOf, type Delivery, type Operator } from '../../core/delivery.js';
import { messageOf, UsageError } from '../../core/errors.js';
import { decodeEvent, encodeArrival, type ReportedArrival } from '../../core/events.js';
import type { QueueMessage } from '../../core/ports/queues.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { HiddenMessages } from './hidden-messages.js';
import { close, reopen } from './quarantine.js';

export interface DeadLetter {
  /** The message's id, or the delivery's when there is no message. */
  id: string;
  inQueue: boolean;
  /** Epoch milliseconds. */
  sentAt: number;
  body: string;
  /** The objects that it tells of. One has no state if every attempt failed before the ledger was reached. */
  files: { delivery: string; key: string; state?: Delivery['state'] }[];
  lastError?: string;
}

/** Ids or prefixes, of messages or of deliveries. */
export type Selection = 'all' | readonly string[];

export interface ResolveOptions extends Operator {
  dryRun?: boolean;
  /** The most dead letters to act on in a second. */
  ratePerSecond?: number;
  onProgress?: (done: number, total: number) => void;
}

const REPLAYED = { code: 'replayed', message: 'It was replayed from the dead letters.' } as const;

export function listDeadLetters(ctx: Context, selection: Selection = 'all'): Promise<DeadLetter[]> {
  return withDeadLetters(ctx, selection, () => Promise.resolve(false));
}

/** About `limit` of them, at a cost that does not depend on how many there are. A queue has no order to resume in. */
export async function sampleDeadLetters(
  ctx: Context,
  limit: number,
): Promise<{ letters: DeadLetter[]; more: boolean }> {
  const hidden = new HiddenMessages(ctx, ctx.settings.queues.deadLetter);
  try {
    await hidden.receive(limit + 1);
    // Only a queue that was read to its end shows which failed deliveries have no message.
    const letters = await describe(ctx, hidden.messages(), hidden.messages().length > limit ? 0 : limit + 1);
    return { letters: letters.slice(0, limit), more: letters.length > limit };
  } finally {
    await hidden.release();
  }
}

/** Each is sent before it is deleted, so an interrupted replay loses none. One sent twice still loads once. */
export function replayDeadLetters(ctx: Context, selection: Selection, options: ResolveOptions): Promise<DeadLetter[]> {
  return resolve(ctx, selection, options, async (letter, operator) => {
    for (const id of knownDeliveries(letter)) await reopen(ctx, id, ['failed'], operator, REPLAYED);
    await ctx.queues.send(ctx.settings.queues.ingest, [letter.body]);
  });
}

export function discardDeadLetters(ctx: Context, selection: Selection, options: ResolveOptions): Promise<DeadLetter[]> {
  return resolve(ctx, selection, options, async (letter, operator) => {
    for (const id of knownDeliveries(letter)) await close(ctx, id, ['failed', 'validating'], operator);
  });
}

function knownDeliveries({ files }: DeadLetter): string[] {
  return files.filter(({ state }) => state !== undefined).map(({ delivery }) => delivery);
}

function resolve(
  ctx: Context,
  selection: Selection,
  { dryRun, ratePerSecond, onProgress, ...operator }: ResolveOptions,
  act: (letter: DeadLetter, operator: Operator) => Promise<void>,
): Promise<DeadLetter[]> {
  return withDeadLetters(ctx, selection, async (letter, index, total) => {
    if (dryRun) return false;
    await act(letter, operator);
    onProgress?.(index + 1, total);
    if (ratePerSecond !== undefined) await ctx.clock.sleep(1000 / ratePerSecond);
    return true;
  });
}

/** `visit` says whether a letter is dealt with. Every other message is shown again, whatever happens. */
async function withDeadLetters(
  ctx: Context,
  selection: Selection,
  visit: (letter: DeadLetter, index: number, total: number) => Promise<boolean>,
): Promise<DeadLetter[]> {
  const hidden = new HiddenMessages(ctx, ctx.settings.queues.deadLetter);
  try {
    await hidden.receive();
    const letters = select(await describe(ctx, hidden.messages()), selection);
    for (const [index, letter] of letters.entries()) {
      await hidden.keep();
      if (await visit(letter, index, letters.length)) await hidden.delete(letter.id);
    }
    return letters;
  } finally {
    await hidden.release();
  }
}

async function describe(ctx: Context, messages: QueueMessage[], maxFailed = Infinity): Promise<DeadLetter[]> {
  const queued = await mapConcurrent(messages, REQUEST_CONCURRENCY, (message) => letterOfMessage(ctx, message));
  const ids = new Set(queued.flatMap(({ files }) => files.map(({ delivery }) => delivery)));
  const listed = maxFailed === 0 ? [] : await listDeliveries(ctx, { states: ['failed'], limit: maxFailed });
  const failed = listed.filter(({ id }) => !ids.has(id));
  const deliveries = await getDeliveries(ctx, [...ids, ...failed.map(({ id }) => id)]);
  const letters = [...queued, ...failed.map(letterOfDelivery)].map((letter) => {
    const known = letter.files.map(({ delivery }) => deliveries.get(delivery));
    const errors = known.map((delivery) =>
      delivery?.state === 'failed' ? delivery.reason?.message : delivery?.lastError,
    );
    const files = letter.files.map((file, index) => ({ ...file, state: known[index]?.state }));
    return { ...letter, files, lastError: letter.lastError ?? errors.find(Boolean) };
  });
  // The index may still list a delivery that has just been replayed.
  return letters
    .filter(({ inQueue, files }) => inQueue || files[0].state === 'failed')
    .sort((a, b) => a.sentAt - b.sentAt);
}

async function letterOfMessage(ctx: Context, { id, sentAt, body }: QueueMessage): Promise<DeadLetter> {
  const letter = { id, inQueue: true, sentAt, body };
  let arrivals: ReportedArrival[];
  try {
    arrivals = decodeEvent(body);
  } catch (error) {
    return { ...letter, files: [], lastError: messageOf(error) };
  }
  return { ...letter, files: await Promise.all(arrivals.map((arrival) => fileOf(ctx, arrival))) };
}

/** Where a key can be read in two ways, the ledger tells which was meant. The bucket may be the very thing that fails. */
async function fileOf(ctx: Context, { decodedKey, ...arrival }: ReportedArrival): Promise<DeadLetter['files'][number]> {
  const asSent = { delivery: deliveryIdOf(arrival), key: arrival.key };
  if (decodedKey === undefined) return asSent;
  const decoded = { delivery: deliveryIdOf({ ...arrival, key: decodedKey }), key: decodedKey };
  const known = await getDeliveries(ctx, [asSent.delivery, decoded.delivery]);
  return known.has(decoded.delivery) && !known.has(asSent.delivery) ? decoded : asSent;
}

function letterOfDelivery(delivery: Delivery): DeadLetter {
  const { id, key, eventTime } = delivery;
  return {
    id,
    inQueue: false,
    sentAt: eventTime,
    body: encodeArrival(arrivalOf(delivery)),
    files: [{ delivery: id, key }],
  };
}

function select(letters: DeadLetter[], selection: Selection): DeadLetter[] {
  if (selection === 'all') return letters;
  const chosen = selection.flatMap((prefix) => {
    const idOf = ({ id, files }: DeadLetter): string | undefined =>
      [id, ...files.map(({ delivery }) => delivery)].find((candidate) => candidate.startsWith(prefix));
    const named = new Set(letters.map(idOf).filter((id) => id !== undefined));
    if (named.size === 1) return letters.filter((letter) => idOf(letter) !== undefined);
    throw named.size === 0
      ? new UsageError('unknown_dead_letter', `No dead letter has the id "${prefix}". See: lakegate dlq list`)
      : new UsageError(
          'ambiguous_id',
          `Several dead letters have ids that start with "${prefix}". Give more of the id.`,
        );
  });
  return [...new Set(chosen)];
}
