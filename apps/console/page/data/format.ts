import { messageCount } from '../../../../shared/core/ports/queues.js';
import { formatTally } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';

// Times are in UTC, as they are in alerts and in the ledger.

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'short' });
const BYTE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];
const SPANS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

export function formatTime(at: number): string {
  return `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

export function formatClock(at: number): string {
  return formatTime(at).slice('yyyy-mm-dd '.length);
}

export function formatAgo(at: number): string {
  const elapsed = Date.now() - at;
  const unit = (['day', 'hour', 'minute'] as const).find((name) => elapsed >= SPANS[name]);
  return unit ? RELATIVE.format(-Math.floor(elapsed / SPANS[unit]), unit) : 'just now';
}

export function formatDate(date: string, parts: Intl.DateTimeFormatOptions): string {
  return new Date(date).toLocaleDateString('en-GB', { ...parts, timeZone: 'UTC' });
}

export function shiftDate(date: string, days: number): string {
  return new Date(Date.parse(date) + days * SPANS.day).toISOString().slice(0, 10);
}

export function formatCompact(count: number): string {
  return COMPACT.format(count);
}

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${BYTE_UNITS[power]}`;
}

/** Most messages in the queue are those of failed deliveries, so the two are not added. */
export function deadLetterCount({ failed, queues: { deadLetter } }: Status): string {
  return formatTally({ ...failed, count: Math.max(failed.count, messageCount(deadLetter)) });
}
