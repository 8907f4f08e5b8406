import { stepOf } from '../../../shared/core/delivery-actions.js';
import {
  DELIVERY_STATES,
  type Delivery,
  type DeliveryState,
  type TimelineEntry,
} from '../../../shared/core/delivery.js';
import { clip, formatCount, shortId } from '../../../shared/core/wording.js';
import { formatBytes, formatTime, type Style } from './output.js';
import { formatDetails, formatTable, type Cell } from './table.js';

const STATE_STYLES: Partial<Record<DeliveryState, Style>> = {
  validating: 'cyan',
  staged: 'cyan',
  waiting: 'cyan',
  loaded: 'green',
  duplicate: 'yellow',
  quarantined: 'red',
  failed: 'red',
};

const KEY_LENGTH = 80;

/** A delivery as --json prints it. Snapshot ids are text, as they are in every other command. */
export function deliveryJson(delivery: Delivery): object {
  const { id, key, dataset = null, state, rows, timeline } = delivery;
  return {
    id,
    key,
    dataset,
    state,
    reason: delivery.reason,
    rules: delivery.state === 'quarantined' ? delivery.rules : undefined,
    business_date: delivery.businessDate,
    source: delivery.source,
    fields: delivery.fields,
    batch: delivery.batch?.name,
    arrived_at: new Date(delivery.eventTime).toISOString(),
    bucket: delivery.bucket,
    version_id: delivery.versionId,
    size: delivery.size,
    sha256: delivery.sha256,
    rows_read: rows?.read,
    rows_accepted: rows?.accepted,
    rows_rejected: rows?.rejected,
    ...(rows?.skipped && { rows_skipped: rows.skipped }),
    ...(rows?.erased && { rows_erased: rows.erased }),
    snapshot_id: delivery.snapshotId?.toString(),
    attempts: delivery.attempts,
    last_error: delivery.lastError,
    report_location: delivery.report,
    rejected_rows_location: delivery.rejectedRows,
    timeline: timeline.map((entry) => ({ ...entry, at: new Date(entry.at).toISOString() })),
  };
}

export function formatDeliveries(deliveries: Delivery[]): string {
  return formatTable(
    ['ID', 'ARRIVED', 'KEY', 'STATE', 'LOADED', 'REJECTED', 'NOTE'],
    deliveries.map((delivery) => [
      shortId(delivery.id),
      { text: formatTime(delivery.eventTime), style: 'dim' },
      clip(delivery.key, KEY_LENGTH),
      stateCell(delivery.state),
      delivery.state === 'loaded' ? delivery.rows?.accepted : undefined,
      rejectedCell(delivery),
      noteOn(delivery),
    ]),
  );
}

export function formatDelivery(delivery: Delivery): string {
  const { rows } = delivery;
  return formatDetails({
    Delivery: delivery.id,
    State: stateCell(delivery.state),
    Reason: delivery.reason?.message,
    Key: delivery.key,
    Dataset: delivery.dataset,
    'Business date': delivery.businessDate,
    Source: delivery.source,
    Fields:
      delivery.fields &&
      Object.entries(delivery.fields)
        .map(([name, value]) => `${name}=${value}`)
        .join(', '),
    Batch: delivery.batch?.name,
    Arrived: formatTime(delivery.eventTime),
    Size: formatBytes(delivery.size),
    'SHA-256': delivery.sha256,
    Rows:
      rows &&
      `${formatCount(rows.read)} read, ${formatCount(rows.accepted)} valid, ${formatCount(rows.rejected)} rejected` +
        (rows.erased ? `, ${formatCount(rows.erased)} erased` : '') +
        (rows.skipped ? `, ${formatCount(rows.skipped)} more skipped` : ''),
    Snapshot: delivery.snapshotId?.toString(),
    'Last error': delivery.lastError,
    'Rejected rows': delivery.rejectedRows,
  });
}

export function formatTimeline(timeline: TimelineEntry[]): string {
  return formatTable(
    ['WHEN', 'STATE', 'BY', 'WHY'],
    timeline.map((entry) => [
      formatTime(entry.at),
      { text: stepOf(entry), style: STATE_STYLES[entry.state] },
      entry.actor,
      entry.note ?? entry.reason?.code,
    ]),
  );
}

function stateCell(state: DeliveryState): Cell {
  return { text: state, style: STATE_STYLES[state] };
}

function rejectedCell({ rows }: Delivery): Cell {
  return rows && { text: formatCount(rows.rejected), alignRight: true, style: rows.rejected > 0 ? 'yellow' : 'dim' };
}

function noteOn({ state, reason, rows }: Delivery): string | undefined {
  if (reason?.delivery) return `${state === 'duplicate' ? 'same bytes as' : 'see'} ${shortId(reason.delivery)}`;
  return reason?.code ?? (rows?.rejected ? 'rows rejected' : undefined);
}

/** As in "950 loaded, 50 quarantined". */
export function formatStateCounts(counts: Partial<Record<DeliveryState, number>>): string {
  return DELIVERY_STATES.flatMap((state) => (counts[state] ? `${formatCount(counts[state])} ${state}` : [])).join(', ');
}
