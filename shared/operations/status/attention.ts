import type { Delivery } from '../../core/delivery.js';
import { messageCount, type QueueDepth } from '../../core/ports/queues.js';
import { formatCount, plural, shortId } from '../../core/wording.js';
import type { ChannelFault } from '../../ledger/alert-queues.js';
import type { DeliveryPage } from '../../ledger/delivery-lists.js';
import { fillableDays, type DayStatus } from './days.js';
import type { DatasetStatus } from './status.js';

/** Something that needs a person. */
export interface Attention {
  kind: 'quarantined' | 'failed' | 'dead_letters' | 'late' | 'missing' | 'mirror_stopped' | 'mirror_behind' | 'alerts';
  dataset?: string;
  date?: string;
  delivery?: string;
  /** It may hold a vendor's text. */
  summary: string;
  /** The arguments of the next `lakegate` command. */
  command: string;
}

interface Facts {
  datasets: DatasetStatus[];
  quarantined: DeliveryPage;
  failed: DeliveryPage;
  deadLetters: QueueDepth;
  stuckAlerts: ChannelFault[];
}

/** Past this many in one dataset, they are told of together. */
const LISTED = 3;

/** By then the sweep has asked for the mirror again, more than once. */
const MAX_MIRROR_LAG_MS = 15 * 60_000;

export function attentionOf({ datasets, quarantined, failed, deadLetters, stuckAlerts }: Facts): Attention[] {
  return [
    ...fileItems('quarantined', quarantined),
    ...fileItems('failed', failed),
    ...strayDeadLetters(deadLetters, failed),
    ...datasets.flatMap(overdueDays),
    ...datasets.flatMap(troubledMirrors),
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

function overdueDays({ name, datedBy, earlier, days }: DatasetStatus): Attention[] {
  const open = fillableDays([...earlier, ...days], datedBy === 'business_date');
  return open.flatMap(({ date, state, deadline = 0 }: DayStatus): Attention[] => {
    if (state !== 'late' && state !== 'missing') return [];
    const summary = overdueSummary(date, deadline);
    return [{ kind: state, dataset: name, date, summary, command: overdueCommand(name) }];
  });
}

export function overdueSummary(date: string, deadline: number): string {
  const due = new Date(deadline).toISOString();
  return `No file is loaded for ${date}. It was due on ${due.slice(0, 10)} at ${due.slice(11, 16)} UTC.`;
}

/** Not only that date's: the file may have come under a wrong one. */
export function overdueCommand(dataset: string): string {
  return `deliveries list --dataset ${dataset}`;
}

function troubledMirrors({ name, mirrors }: DatasetStatus): Attention[] {
  const about = { dataset: name, command: mirrorCommand(name) };
  return mirrors.flatMap(({ mirror, state, stopped, lagMs, lastError }): Attention[] => {
    if (state === 'stopped') {
      return [{ kind: 'mirror_stopped', ...about, summary: `The ${mirror} mirror has stopped. ${stopped}` }];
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
