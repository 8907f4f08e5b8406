// Finds work that has stopped moving, for `status`, the alerts and the alarm. It only reads.
import { readLastLook } from '../../commit/batches/look.js';
import { compareText } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { isInFlight, deliveryIdOf, type Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import { plural, shortId } from '../../core/wording.js';
import { routesOf } from '../../ingest/route.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { getDeliveries, getDelivery } from '../../ledger/deliveries.js';
import { unfinishedErasure } from '../../ledger/erasures.js';
import { readInbox, readWaiting, type InboxRow } from '../../ledger/inbox.js';
import { queryBodies } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { rebuildStates, type RebuildState } from '../../ledger/rebuild/state.js';
import { readUnfinished } from '../../ledger/undo-log.js';
import { readPointer } from '../../table/catalog.js';
import { readUnpauseFault } from './nudges.js';
import { readSweepPosition } from './position.js';

export interface Stall {
  kind: 'validating' | 'staged' | 'batch' | 'paused' | 'rebuild' | 'erasure';
  /** Undefined for a file that has not been routed to one. */
  dataset?: string;
  /** The file that holds the others up or, for a batch, one of its parts. */
  delivery?: string;
  /** That file's key, or the batch's name. */
  key?: string;
  businessDate?: string;
  /** Epoch milliseconds. It stays the same for as long as this stall lasts. */
  since: number;
  ageMs: number;
  lastError?: string;
  /** Set when that error was a service's. The text of any other may quote a file. */
  lastErrorCode?: string;
  /** One sentence, without the error. It may hold a vendor's key. */
  summary: string;
  /** The arguments of the next `lakegate` command. */
  command: string;
}

export interface StalledWork {
  /** At most one of each kind for a dataset, oldest first. */
  stalls: Stall[];
  /** How long the oldest file that is `validating` or `staged` has been under way. 0 when there is none. */
  oldestInFlightMs: number;
}

/** Longer than any function runs, and than the sweep takes to send a lost message again. */
export const STALLED_AFTER_MS = 25 * 60_000;

/** This many failures in a row are a stall at once. */
export const STALLED_AFTER_FAILURES = 3;

/** How many of the earliest arrivals in each state are looked at, and how many of each inbox's first rows. */
const OLDEST_FILES = 200;
const INBOX_ROWS = 10;

type Found = Omit<Stall, 'ageMs'>;

/** What a caller has read already. */
interface Known {
  datasets?: Dataset[];
  rebuilds?: RebuildState[];
}

/** Its cost grows with the number of datasets, and not with the number of files. */
export async function stalledWork(ctx: Context, dataset?: string, known: Known = {}): Promise<StalledWork> {
  const datasets = known.datasets ?? (await listDatasets(ctx));
  const names = dataset === undefined ? datasets.map(({ name }) => name) : [dataset];
  const inboxes = await mapConcurrent(names, REQUEST_CONCURRENCY, (name) => readInbox(ctx, name, INBOX_ROWS));
  const firsts = inboxes.map((rows) => rows.at(0)?.delivery);
  const inFlight = (await oldestInFlight(ctx, inboxes.flat())).filter(
    (file) => dataset === undefined || file.dataset === dataset,
  );
  const tables = await mapConcurrent(names, REQUEST_CONCURRENCY, async (name) => [
    await batchStall(ctx, name),
    await pauseStall(ctx, name),
    datasets.some((each) => each.name === name && each.erasureRound) ? await erasureStall(ctx, name) : undefined,
  ]);
  const now = ctx.clock.now();
  const late = inFlight.filter((file) => isStalled(inFlightSince(file), file.commitFailures, now));
  const files = [...groupBy(late, (file) => `${file.state} ${file.dataset}`).values()].map((group) =>
    // The others wait behind the inbox's first file, so that is the one to look at.
    fileStall(group.find((file) => file.commitFailures && firsts.includes(file.id)) ?? group[0], now),
  );
  const rebuilds = known.rebuilds ?? (await rebuildStates(ctx, dataset));
  const stalls = [
    ...files,
    ...tables.flat(),
    ...rebuilds.map((rebuild) => rebuildStall(rebuild, now)),
    await unheardStall(ctx, dataset),
  ]
    .filter((stall) => stall !== undefined)
    .map((stall) => ({ ...stall, ageMs: Math.max(0, now - stall.since) }))
    .sort((a, b) => a.since - b.since);
  return {
    stalls,
    oldestInFlightMs: inFlight.length === 0 ? 0 : Math.max(0, now - inFlightSince(inFlight[0])),
  };
}

/** Longest under way first. The index lags, so what it names is read again. */
async function oldestInFlight(ctx: Context, rows: InboxRow[]): Promise<Delivery[]> {
  const indexed = await mapConcurrent(['validating', 'staged'], 2, (hash) =>
    queryBodies<Delivery>(ctx, { index: 'by-state', hash, limit: OLDEST_FILES }),
  );
  const ids = [...indexed.flat().map(({ id }) => id), ...rows.map((row) => row.delivery)];
  return [...(await getDeliveries(ctx, ids)).values()]
    .filter(({ state }) => isInFlight(state))
    .sort((a, b) => inFlightSince(a) - inFlightSince(b) || compareText(a.id, b.id));
}

/** Not its arrival: a file that is backfilled or retried may have come long before. */
function inFlightSince({ timeline }: Delivery): number {
  return timeline[timeline.findLastIndex(({ state }) => !isInFlight(state)) + 1].at;
}

function isStalled(since: number, failures = 0, now: number): boolean {
  return failures >= STALLED_AFTER_FAILURES || now - since >= STALLED_AFTER_MS;
}

function minutesSince(since: number, now: number): string {
  return plural(Math.floor((now - since) / 60_000), 'minute');
}

function fileStall(file: Delivery, now: number): Found {
  const { id, dataset, key, businessDate, commitFailures, lastError, lastErrorCode } = file;
  const kind = file.state === 'staged' ? 'staged' : 'validating';
  const since = inFlightSince(file);
  const summary = commitFailures
    ? `${key} cannot be committed: ${plural(commitFailures, 'attempt')} failed.`
    : `${key} is still ${kind} after ${minutesSince(since, now)}.`;
  const command = `deliveries show ${shortId(id)}`;
  return { kind, dataset, delivery: id, key, businessDate, since, lastError, lastErrorCode, summary, command };
}

/** While no validator runs, files get no delivery at all, so only the sweep's listing shows them. */
async function unheardStall(ctx: Context, only?: string): Promise<Found | undefined> {
  const { unheard } = (await readSweepPosition(ctx)) ?? {};
  const now = ctx.clock.now();
  if (!unheard || !isStalled(unheard.since, 0, now) || (await getDelivery(ctx, deliveryIdOf(unheard.arrival))))
    return undefined;
  const {
    arrival: { key },
    since,
  } = unheard;
  const names = routesOf(await listDatasets(ctx), key).map(({ dataset }) => dataset?.name);
  if (only !== undefined && !names.includes(only)) return undefined;
  const summary = `No validator has taken ${key} in ${minutesSince(since, now)}. See that the validate function runs.`;
  return { kind: 'validating', dataset: only ?? names[0], key, since, summary, command: 'reconcile' };
}

/** The sweep asks for a look at any table with waiting parts, so a long time without one is a stall too. */
async function batchStall(ctx: Context, dataset: string): Promise<Found | undefined> {
  const [row] = await readWaiting(ctx, dataset, 1);
  if (!row) return undefined;
  const look = await readLastLook(ctx, dataset);
  const now = ctx.clock.now();
  const about = { kind: 'batch', dataset, command: 'batch list' } as const;
  if (look?.fault && isStalled(look.fault.since, look.fault.failures, now)) {
    const { batch, delivery, failures, ...fault } = look.fault;
    const summary = `${batch === undefined ? 'Its batches' : `The batch ${batch}`} cannot be loaded: ${plural(failures, 'attempt')} failed.`;
    return { ...about, ...fault, delivery, key: batch, summary };
  }
  const since = Math.max(look?.at ?? 0, (await getDelivery(ctx, row.delivery))?.timeline.at(-1)?.at ?? now);
  if (!isStalled(since, 0, now)) return undefined;
  const summary = `No committer has looked at its waiting parts for ${minutesSince(since, now)}.`;
  return { ...about, delivery: row.delivery, key: row.key, since, summary };
}

/** Each step of the unfinished change swaps the pointer, so the pointer's time is that of the last progress. */
async function pauseStall(ctx: Context, dataset: string): Promise<Found | undefined> {
  const unfinished = await readUnfinished(ctx, dataset);
  if (!unfinished) return undefined;
  const now = ctx.clock.now();
  const since = (await readPointer(ctx, dataset))?.updatedAt ?? now;
  const { failures, lastError, lastErrorCode } = (await readUnpauseFault(ctx, dataset, unfinished)) ?? {};
  if (!isStalled(since, failures, now)) return undefined;
  const summary = 'The table is paused: its last commit is not fully recorded, and it takes no other until then.';
  return { kind: 'paused', dataset, since, lastError, lastErrorCode, summary, command: 'reconcile' };
}

/** One that waits for a person counts too, after as long, so that an alert tells of it. A dry run does not. */
function rebuildStall({ dataset, state, since, fault, dryRun }: RebuildState, now: number): Found | undefined {
  if (!isStalled(since, fault?.failures, now) || (state === 'ready' && dryRun)) return undefined;
  const summary =
    state === 'ready'
      ? `Its rebuild has waited for ${minutesSince(since, now)} to be swapped in or cancelled.`
      : fault
        ? `Its rebuild cannot go on: ${plural(fault.failures, 'attempt')} failed.`
        : `Its rebuild has not moved for ${minutesSince(since, now)}.`;
  const { lastError, lastErrorCode } = fault ?? {};
  return { kind: 'rebuild', dataset, since, lastError, lastErrorCode, summary, command: `table rebuild ${dataset}` };
}

/** It counts from its first moment, since nothing tells a command that is still running from one that was killed. */
async function erasureStall(ctx: Context, dataset: string): Promise<Found | undefined> {
  const erasure = await unfinishedErasure(ctx, dataset);
  if (!erasure) return undefined;
  const summary = `Erasure ${erasure.number}, which ${erasure.actor} began, is unfinished, so its rows may still be stored.`;
  return { kind: 'erasure', dataset, since: erasure.at, summary, command: `table erase ${dataset}` };
}
