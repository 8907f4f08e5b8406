import type { Statistics } from 'hyparquet';
import type { Field, Value } from '../../core/column-type.js';
import type { ColumnStats } from '../../core/data-file.js';
import { isLineageColumn } from '../../core/lineage.js';
import { mergeExtremes, type Extremes } from './extremes.js';

/** What is known of some values of a column: a chunk's, or a file's. */
export interface Summary {
  bytes: number;
  /** Rows, but for a leaf in a list or a map. */
  entryCount: number;
  nullCount: number;
  nanCount: number;
  extremes: Extremes | undefined;
}

/** Enough to tell keys such as UUIDs and most paths apart, and short enough for a manifest. */
const TEXT_BOUND_BYTES = 64;
const MAX_CODE_POINT = 0x10ffff;

export function emptySummary(): Summary {
  return { bytes: 0, entryCount: 0, nullCount: 0, nanCount: 0, extremes: undefined };
}

export function mergeSummaries(a: Summary, b: Summary): Summary {
  return {
    bytes: a.bytes + b.bytes,
    entryCount: a.entryCount + b.entryCount,
    nullCount: a.nullCount + b.nullCount,
    nanCount: a.nanCount + b.nanCount,
    extremes: mergeExtremes(a.extremes, b.extremes),
  };
}

/** Lineage bounds stay whole: they decide whether a file holds one delivery alone. */
export function textLimitOf(field: Field): number {
  return isLineageColumn(field.name) ? Infinity : TEXT_BOUND_BYTES;
}

export function columnStatsOf(field: Field, { bytes, nullCount, nanCount, extremes }: Summary): ColumnStats {
  const stats: ColumnStats = { fieldId: field.id, bytes, nullCount };
  if (field.type.kind === 'float' || field.type.kind === 'double') stats.nanCount = nanCount;
  if (!extremes) return stats;
  const limit = textLimitOf(field);
  stats.lower = isTooLong(extremes.min, limit) ? prefixOf(extremes.min, limit) : extremes.min;
  const successor = field.type.kind === 'binary' ? hexSuccessorOf : successorOf;
  const upper = isTooLong(extremes.max, limit) ? successor(prefixOf(extremes.max, limit)) : extremes.max;
  if (upper !== undefined) stats.upper = upper;
  return stats;
}

export function footerStatisticsOf(field: Field, summary: Summary): Statistics {
  const { nullCount, nanCount, lower, upper } = columnStatsOf(field, summary);
  const counts = { null_count: BigInt(nullCount), nan_count: nanCount === undefined ? undefined : BigInt(nanCount) };
  // Engines that sort NaN last would skip it by a maximum that leaves it out, so such a chunk gets no bounds.
  if (upper === undefined || nanCount) return counts;
  const stored = (bound: typeof lower): Statistics['min_value'] =>
    field.type.kind === 'binary' ? Buffer.from(String(bound), 'hex') : bound;
  return {
    ...counts,
    min_value: stored(lower),
    max_value: stored(upper),
    is_min_value_exact: lower === summary.extremes?.min,
    is_max_value_exact: upper === summary.extremes?.max && !isTooLong(summary.extremes.max, textLimitOf(field)),
  };
}

function isTooLong(value: Value, limit: number): value is string {
  return typeof value === 'string' && Buffer.byteLength(value) > limit;
}

function prefixOf(text: string, limit: number): string {
  const bytes = Buffer.from(text);
  let end = limit;
  while ((bytes[end] & 0xc0) === 0x80) end--;
  return bytes.toString('utf8', 0, end);
}

/** Text that follows everything that starts with `prefix`, if there is any. */
function successorOf(prefix: string): string | undefined {
  const codePoints = Array.from(prefix, (character) => character.codePointAt(0) ?? 0);
  const last = codePoints.findLastIndex((codePoint) => codePoint < MAX_CODE_POINT);
  if (last < 0) return undefined;
  // U+D800 to U+DFFF are surrogates, which UTF-8 cannot hold.
  const next = codePoints[last] === 0xd7ff ? 0xe000 : codePoints[last] + 1;
  return String.fromCodePoint(...codePoints.slice(0, last), next);
}

/** The same for bytes in hex. */
function hexSuccessorOf(prefix: string): string | undefined {
  const bytes = Buffer.from(prefix, 'hex');
  const last = bytes.findLastIndex((byte) => byte < 0xff);
  if (last < 0) return undefined;
  bytes[last]++;
  return bytes.toString('hex', 0, last + 1);
}
