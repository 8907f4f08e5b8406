// A dead letter is a message in the dead-letter queue, or a failed delivery that has none there: SQS drops a message
// after 14 days, and the ledger never forgets.
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Skipped } from '../../core/delivery-actions.js';
import { arrivalOf, deliveryIdOf, newDelivery, type Delivery, type Operator } from '../../core/delivery.js';
import { messageOf, UsageError, InfraError } from '../../core/errors.js';
import { decodeEvent, encodeArrival, type ReportedArrival } from '../../core/events.js';
import { messageCount, type QueueMessage } from '../../core/ports/queues.js';
import { clip, plural } from '../../core/wording.js';
import { withTrueKey } from '../../ingest/consume.js';
import { routeArrival } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { queryBodies, putItem } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { isRebuildEvent } from '../../ledger/rebuild/messages.js';
import { HiddenMessages } from './hidden-messages.js';
import { close, isIn, reopen } from './quarantine.js';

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

/**
 * A list holds ids or prefixes, of messages or of deliveries, and each must name a dead letter. `seen` holds the whole
 * ids of those that an operator looked at, and any that have gone since are skipped.
 */
export type Selection = 'all' | readonly string[] | { seen: readonly string[] };

export interface ResolveOptions extends Operator {
  dryRun?: boolean;
  /** The most dead letters to act on in a second. */
  ratePerSecond?: number;
  onProgress?: (done: number, total: number) => void;
  /** Called while it waits for messages that another command has hidden. */
  onWait?: (hidden: number) => void;
  onSkip?: (skipped: Skipped) => void;
}

const REPLAYED = { code: 'replayed', message: 'It was replayed from the dead letters.' } as const;

export interface DeadLetterPage {
  /** Oldest first. */
  letters: DeadLetter[];
  /** Pass it back for the next page. */
  cursor?: string;
  /** How many messages another command is hiding. */
  hidden: number;
}

/** What stays of a dead letter that was discarded. */
export interface DiscardedLetter extends DeadLetter, Operator {
  discardedAt: number;
}

const DISCARDED = 'discarded-letters';
const MAX_KEPT_BODY = 10_000;

/** How long a list waits for messages that another reader has hidden. */
const SURVEY_WAIT_MS = 8000;

const GONE = 'It was replayed or discarded in the meantime.';
const NO_FILE = 'It names no file, so there is nothing to replay. Discard it.';
const OTHER_FILES = 'Its message names other files too. Discard the dead letter, if that is meant for them all.';

export async function listDeadLetters(ctx: Context, selection: Selection = 'all'): Promise<DeadLetter[]> {
  return select((await pageDeadLetters(ctx)).letters, selection);
}

/** A queue has no order of its own, so each page reads all of it. */
export async function pageDeadLetters(ctx: Context, limit = Infinity, cursor?: string): Promise<DeadLetterPage> {
  if (cursor !== undefined && !/^\d{15}-./.test(cursor)) {
    throw new UsageError('bad_cursor', 'The cursor is not one that this list gave. Start again without it.');
  }
  const hidden = new HiddenMessages(ctx, ctx.settings.queues.deadLetter);
  try {
    await hidden.receive();
    const rest = (await describe(ctx, hidden.messages())).filter((letter) => placeOf(letter) > (cursor ?? ''));
    const next = rest.length > limit ? placeOf(rest[limit - 1]) : undefined;
    return { letters: rest.slice(0, limit), cursor: next, hidden: await hidden.countOthers() };
  } finally {
    await hidden.release();
  }
}

function placeOf({ sentAt, id }: DeadLetter): string {
  return `${String(sentAt).padStart(15, '0')}-${id}`;
}

/** The latest `limit`, oldest first. */
export async function listDiscardedLetters(ctx: Context, limit?: number): Promise<DiscardedLetter[]> {
  return (await queryBodies<DiscardedLetter>(ctx, { hash: DISCARDED, descending: true, limit })).reverse();
}

export interface DeadLetterSurvey {
  /** Oldest first. */
  letters: DeadLetter[];
  /** There are more than the limit. Where the queue has that many, `letters` come from the ledger alone. */
  more: boolean;
  /** How many messages another command is hiding. */
  hidden: number;
}

/**
 * The same list each time, at a cost that `limit` bounds. A queue answers in no order, so it is read to its end or not
 * at all: when it is too long, the ledger's latest failed deliveries stand in.
 */
export async function surveyDeadLetters(ctx: Context, limit: number): Promise<DeadLetterSurvey> {
  const { deadLetter } = ctx.settings.queues;
  const queue = new HiddenMessages(ctx, deadLetter);
  try {
    const looksShort = messageCount(await ctx.queues.depth(deadLetter)) <= limit;
    const hidden = looksShort ? await queue.receiveAll({ limit: limit + 1, maxWaitMs: SURVEY_WAIT_MS }) : 0;
    const isWhole = looksShort && queue.messages().length <= limit;
    const letters = await describe(ctx, isWhole ? queue.messages() : [], limit + 1);
    return { letters: letters.slice(-limit), more: !isWhole || letters.length > limit, hidden };
  } finally {
    await queue.release();
  }
}

/**
 * Each is sent before it is deleted, so an interrupted replay loses none. One sent twice still loads once. A message that
 * cannot be decoded would only come back, so it is skipped unless it is in a list of ids.
 */
export function replayDeadLetters(ctx: Context, selection: Selection, options: ResolveOptions): Promise<DeadLetter[]> {
  const replay = async (letter: DeadLetter, operator: Operator): Promise<void> => {
    for (const { delivery } of knownFiles(letter)) await reopen(ctx, delivery, isIn('failed'), operator, REPLAYED);
    await ctx.queues.send(ctx.settings.queues.ingest, [letter.body]);
  };
  return resolve(ctx, selection, options, replay, ({ files, body }) =>
    files.length === 0 && !isRebuildEvent(body) && !Array.isArray(selection) ? NO_FILE : undefined,
  );
}

/** A file that never reached the ledger gets its delivery now, or the sweep would take its event for lost and load it. */
export function discardDeadLetters(ctx: Context, selection: Selection, options: ResolveOptions): Promise<DeadLetter[]> {
  const discard = async (letter: DeadLetter, operator: Operator): Promise<void> => {
    for (const { delivery, state } of knownFiles(letter)) {
      // One that had failed and is now validating has just been replayed by someone else.
      await close(ctx, delivery, state === 'failed' ? isIn('failed') : isIn('failed', 'validating'), operator);
    }
    for (const unseen of await unseenDeliveries(ctx, letter)) {
      await close(ctx, unseen.id, isIn('failed', 'validating'), operator, unseen);
    }
    const discardedAt = ctx.clock.now();
    const record: DiscardedLetter = { ...letter, body: clip(letter.body, MAX_KEPT_BODY), ...operator, discardedAt };
    await ctx.items.write(putItem({ pk: DISCARDED, sk: placeOf({ ...letter, sentAt: discardedAt }) }, record));
  };
  // Whoever chose a file by its delivery has not seen the others that its message names.
  const seen = seenIn(selection);
  return resolve(ctx, selection, options, discard, ({ id, files }) =>
    seen && !seen.has(id) && files.some(({ delivery }) => !seen.has(delivery)) ? OTHER_FILES : undefined,
  );
}

function seenIn(selection: Selection): Set<string> | undefined {
  return selection !== 'all' && 'seen' in selection ? new Set(selection.seen) : undefined;
}

function knownFiles({ files }: DeadLetter): DeadLetter['files'] {
  return files.filter(({ state }) => state !== undefined);
}

async function unseenDeliveries(ctx: Context, { files, body }: DeadLetter): Promise<Delivery[]> {
  if (files.every(({ state }) => state !== undefined)) return [];
  const datasets = await listDatasets(ctx);
  const reported = decodeEvent(body).filter((_, index) => files[index].state === undefined);
  const deliveries = await mapConcurrent(reported, REQUEST_CONCURRENCY, async (event) => {
    const arrival = await withTrueKey(ctx, event);
    const { route, unseenShares = [] } = await routeArrival(ctx, datasets, arrival);
    const facts = route.kind === 'ignore' ? undefined : route.facts;
    const shares = unseenShares.map((share) => ({ ...newDelivery(share, ctx.clock.now()), dataset: share.sharedWith }));
    return [...shares, { ...newDelivery(arrival, ctx.clock.now()), dataset: route.dataset?.name, ...facts }];
  });
  return deliveries.flat();
}

/** Every message that is not dealt with is shown again, whatever happens. */
async function resolve(
  ctx: Context,
  selection: Selection,
  { dryRun, ratePerSecond, onProgress, onWait, onSkip, ...operator }: ResolveOptions,
  act: (letter: DeadLetter, operator: Operator) => Promise<void>,
  obstacleTo: (letter: DeadLetter) => string | undefined,
): Promise<DeadLetter[]> {
  const hidden = new HiddenMessages(ctx, ctx.settings.queues.deadLetter);
  try {
    const unseen = await hidden.receiveAll({ onWait });
    if (unseen > 0) {
      const message = `Another command is hiding ${plural(unseen, 'dead letter')}, so nothing was done. Try again once it has ended.`;
      throw new InfraError('dead_letters_hidden', message);
    }
    const seen = seenIn(selection);
    const letters = select(await describe(ctx, hidden.messages()), selection, onSkip).filter((letter) => {
      const why = obstacleTo(letter);
      const chosenAs = seen ? idsOf(letter).filter((id) => seen.has(id)) : [letter.id];
      if (why) for (const id of new Set(chosenAs)) onSkip?.({ id, why });
      return !why;
    });
    for (const [index, letter] of dryRun ? [] : letters.entries()) {
      await hidden.keep();
      await act(letter, operator);
      await hidden.delete(letter.id);
      onProgress?.(index + 1, letters.length);
      if (ratePerSecond !== undefined) await ctx.clock.sleep(1000 / ratePerSecond);
    }
    return letters;
  } finally {
    await hidden.release();
  }
}

async function describe(ctx: Context, messages: QueueMessage[], maxFailed = Infinity): Promise<DeadLetter[]> {
  const queued = await mapConcurrent(messages, REQUEST_CONCURRENCY, (message) => letterOfMessage(ctx, message));
  const ids = new Set(queued.flatMap(({ files }) => files.map(({ delivery }) => delivery)));
  const listed = await listDeliveries(ctx, { states: ['failed'], limit: maxFailed });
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
    .sort((a, b) => compareText(placeOf(a), placeOf(b)));
}

async function letterOfMessage(ctx: Context, { id, sentAt, body }: QueueMessage): Promise<DeadLetter> {
  const letter = { id, inQueue: true, sentAt, body };
  if (isRebuildEvent(body)) {
    return {
      ...letter,
      files: [],
      lastError: 'It is of a rebuild, which sends its files again by itself. Discard it.',
    };
  }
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

function idsOf({ id, files }: DeadLetter): string[] {
  return [id, ...files.map(({ delivery }) => delivery)];
}

function select(letters: DeadLetter[], selection: Selection, onSkip?: ResolveOptions['onSkip']): DeadLetter[] {
  if (selection === 'all') return letters;
  if ('seen' in selection) {
    const [seen, present] = [new Set(selection.seen), new Set(letters.flatMap(idsOf))];
    for (const id of seen) if (!present.has(id)) onSkip?.({ id, why: GONE });
    return letters.filter((letter) => idsOf(letter).some((id) => seen.has(id)));
  }
  const chosen = selection.flatMap((prefix) => {
    const idOf = (letter: DeadLetter): string | undefined => idsOf(letter).find((id) => id.startsWith(prefix));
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
