import { absentText, type Absent } from '../../core/absent.js';
import type { Delivery } from '../../core/delivery.js';
import { messageCount, type QueueDepth } from '../../core/ports/queues.js';
import { formatCount, plural, shortId } from '../../core/wording.js';
import type { ChannelFault } from '../../ledger/alert-queues.js';
import type { DeliveryPage } from '../../ledger/delivery-lists.js';
import type { Lateness } from '../../ledger/notices.js';
import type { RebuildState } from '../../ledger/rebuild/state.js';
import type { BatchSummary } from '../deliveries/batches.js';
import type { Stall } from '../sweep/stalled.js';
import type { DatasetStatus } from './status.js';

/** Something that needs a person. */
export interface Attention {
  kind:
    | 'quarantined'
    | 'failed'
    | 'dead_letters'
    | 'stalled'
    | 'rebuild'
    | 'batch_overdue'
    | 'late'
    | 'missing'
    | 'mirror_stopped'
    | 'mirror_behind'
    | 'events'
    | 'alerts';
  dataset?: string;
  date?: string;
  delivery?: string;
  /** The id of an overdue batch. */
  batch?: string;
  absent?: Absent;
  /** It may hold a vendor's text. */
  summary: string;
  /** The arguments of the next `lakegate` command. */
  command: string;
}

interface Facts {
  at: number;
  stalls: Stall[];
  rebuilds: RebuildState[];
  datasets: DatasetStatus[];
  quarantined: DeliveryPage;
  failed: DeliveryPage;
  deadLetters: QueueDepth;
  stuckAlerts: ChannelFault[];
}

/** Past this many in one dataset, they are told of together. */
const LISTED = 3;
const LISTED_BATCHES = 10;

/** By then the sweep has asked for the mirror again, more than once. */
const MAX_MIRROR_LAG_MS = 15 * 60_000;

export function attentionOf({
  at,
  stalls,
  rebuilds,
  datasets,
  quarantined,
  failed,
  deadLetters,
  stuckAlerts,
}: Facts): Attention[] {
  return [
    ...fileItems('quarantined', quarantined),
    ...fileItems('failed', failed),
    ...strayDeadLetters(deadLetters, failed),
    ...stalls.map(stallItem),
    ...rebuilds.flatMap((rebuild) => readyRebuild(rebuild, stalls)),
    ...datasets.flatMap((dataset) => overdueBatches(dataset, at)),
    ...datasets.flatMap(overdueDays),
    ...datasets.flatMap(troubledMirrors),
    ...datasets.flatMap((dataset) => stuckEvents(dataset, at)),
    ...stuckAlerts.map(stuckChannel),
  ];
}

function fileItems(kind: 'quarantined' | 'failed', { deliveries, cursor }: DeliveryPage): Attention[] {
  const datasets = new Set(deliveries.map(({ dataset }) => dataset));
  const list = (dataset?: string): string =>
    kind === 'failed' ? 'dlq list' : `quarantine list${dataset === undefined ? '' : ` --dataset ${dataset}`}`;
  const items = [...datasets].flatMap((dataset): Attention[] => {
    const held = deliveries.filter((delivery) => delivery.dataset === dataset);
    if (held.length <= LISTED) return held.map((delivery) => fileItem(kind, delivery));
    const count = `${formatCount(held.length)}${cursor === undefined ? '' : ' or more'}`;
    const summary = `${count} files ${kind === 'failed' ? 'have failed' : 'are quarantined'}.`;
    return [{ kind, dataset, summary, command: list(dataset) }];
  });
  if (cursor === undefined) return items;
  return [...items, { kind, summary: `Older ${kind} files were not counted.`, command: list() }];
}

function fileItem(kind: 'quarantined' | 'failed', { id, key, dataset, businessDate, reason }: Delivery): Attention {
  const command = `${kind === 'failed' ? 'dlq' : 'quarantine'} show ${shortId(id)}`;
  return { kind, dataset, date: businessDate, delivery: id, summary: `${key}: ${reason?.message}`, command };
}

/** Most dead letters are those of failed deliveries, which have their own entries. */
function strayDeadLetters(depth: QueueDepth, failed: DeliveryPage): Attention[] {
  const count = messageCount(depth);
  if (count <= failed.deliveries.length) return [];
  const summary = `The dead-letter queue holds ${plural(count, 'message')}.`;
  return [{ kind: 'dead_letters', summary, command: 'dlq list' }];
}

function overdueDays({ name, gaps: { days, earlier, isUnchecked } }: DatasetStatus): Attention[] {
  const items = days.flatMap(({ date, state, delivered, absent, deadline = 0 }): Attention[] => {
    // A held file has its own entry, which is enough unless more is absent.
    if (state === 'held' && !absent) return [];
    const summary = overdueSummary({ date, deadline, delivered, absent: absent && absentText(absent) });
    const kind = state === 'missing' ? state : 'late';
    return [{ kind, dataset: name, date, absent, summary, command: overdueCommand(name) }];
  });
  const unlisted = (summary: string, flags = ''): Attention => {
    return { kind: 'missing', dataset: name, summary, command: `status --dataset ${name}${flags}` };
  };
  if (earlier.length > 0) {
    const summary = `${plural(earlier.length, 'earlier date')} from ${earlier[0]} on were not complete when last checked.`;
    items.unshift(unlisted(summary, ` --to ${earlier.at(-1)} --days 92`));
  }
  if (isUnchecked) items.push(unlisted('Not every past date has been checked yet. The alert function is catching up.'));
  return items;
}

export function overdueSummary({ date, deadline, delivered, absent }: Lateness): string {
  const due = new Date(deadline).toISOString();
  const state = delivered ? `${date} is not complete.` : `No file is loaded for ${date}.`;
  return `${state} It was due on ${due.slice(0, 10)} at ${due.slice(11, 16)} UTC.${absent ? ` Absent: ${absent}.` : ''}`;
}

function overdueBatches({ name, batches }: DatasetStatus, now: number): Attention[] {
  const overdue = batches.filter(({ overdueAt }) => overdueAt <= now);
  const about = { kind: 'batch_overdue', dataset: name } as const;
  const listed = overdue.slice(0, LISTED_BATCHES).map((batch) => {
    const { id, businessDate: date } = batch;
    return {
      ...about,
      date,
      batch: id,
      delivery: batch.part,
      summary: overdueBatchSummary(batch),
      command: batchCommand(id),
    };
  });
  const summary = `${plural(overdue.length - listed.length, 'more batch is', 'more batches are')} overdue.`;
  return overdue.length > listed.length
    ? [...listed, { ...about, summary, command: `batch list --dataset ${name}` }]
    : listed;
}

export function overdueBatchSummary({
  name,
  waiting,
  since,
}: Pick<BatchSummary, 'name' | 'waiting' | 'since'>): string {
  const start = new Date(since).toISOString();
  const time = `${start.slice(0, 10)} at ${start.slice(11, 16)} UTC`;
  return `The batch ${name} has been incomplete since ${time}, with ${plural(waiting, 'file')} waiting.`;
}

export function batchCommand(id: string): string {
  return `batch show ${shortId(id)}`;
}

function stallItem({ dataset, businessDate: date, delivery, summary, lastError, command }: Stall): Attention {
  return {
    kind: 'stalled',
    dataset,
    date,
    delivery,
    summary: lastError ? `${summary} ${lastError}` : summary,
    command,
  };
}

/** Only a command swaps a rebuild in, and the one that began it may have stopped. A dry run waits for nobody. */
function readyRebuild({ dataset, state, dryRun }: RebuildState, stalls: Stall[]): Attention[] {
  if (state !== 'ready' || dryRun || stalls.some((stall) => stall.kind === 'rebuild' && stall.dataset === dataset))
    return [];
  const summary = 'Its rebuild has read every file, and waits to be swapped in or cancelled.';
  return [{ kind: 'rebuild', dataset, summary, command: `table rebuild ${dataset}` }];
}

/** Events that only wait for a mirror are that mirror's entry. */
function stuckEvents(dataset: DatasetStatus, now: number): Attention[] {
  const { since = now, lastError } = dataset.unsentEvents ?? {};
  const isMirrorBehind = dataset.mirrors.some(({ state }) => state === 'lagging' || state === 'failing');
  if (!lastError && (now - since < MAX_MIRROR_LAG_MS || isMirrorBehind)) return [];
  return [
    {
      kind: 'events',
      dataset: dataset.name,
      summary: unsentSummary(lastError),
      command: `status --dataset ${dataset.name}`,
    },
  ];
}

export function unsentSummary(lastError = "The mirror function's log says why."): string {
  return `Events could not be sent. They are kept, and tried again. ${lastError}`;
}

/** Not only that date's: the file may have come under a wrong one. */
export function overdueCommand(dataset: string): string {
  return `deliveries list --dataset ${dataset}`;
}

function troubledMirrors({ name, mirrors }: DatasetStatus): Attention[] {
  const about = { dataset: name, command: mirrorCommand(name) };
  return mirrors.flatMap(({ mirror, state, head, stopped, lagMs, lastError }): Attention[] => {
    if (state === 'stopped') {
      return [{ kind: 'mirror_stopped', ...about, summary: `The ${mirror} mirror has stopped. ${stopped}` }];
    }
    // Its readers go on seeing the version that it had.
    if (state === 'unavailable' && head && lagMs >= MAX_MIRROR_LAG_MS) {
      const summary = `The ${mirror} mirror is left behind, since the stack has lost its service. Deploy with it again, or take ${mirror} out of publish.`;
      return [{ kind: 'mirror_behind', ...about, summary }];
    }
    if ((state !== 'lagging' && state !== 'failing') || lagMs < MAX_MIRROR_LAG_MS) return [];
    const summary = `The ${mirror} mirror is ${plural(Math.floor(lagMs / 60_000), 'minute')} behind.`;
    return [{ kind: 'mirror_behind', ...about, summary: lastError ? `${summary} ${lastError.message}` : summary }];
  });
}

export function mirrorCommand(dataset: string): string {
  return `table mirror ${dataset}`;
}

function stuckChannel({ channel, message }: ChannelFault): Attention {
  const summary = `Alerts are waiting for the ${channel} channel, and go out once it is mended. ${message}`;
  return { kind: 'alerts', summary, command: 'status' };
}
