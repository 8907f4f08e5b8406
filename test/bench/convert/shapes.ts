import { TABLES } from './tables.js';
import { seededRandom, type Column } from './values.js';

export interface Shape {
  table: keyof typeof TABLES;
  rows: number;
  format: 'csv' | 'csv.gz' | 'jsonl' | 'parquet' | 'xlsx' | 'xml' | 'avro' | 'items.jsonl';
  /** The most CPU allowed, as a multiple of DuckDB's. */
  target?: number;
  /** The same at 1 GB, where DuckDB's start-up is left out. */
  largeTarget?: number;
  /** Set for a 1 GB run. Rows repeat so many times, where making new ones would take longer than the benchmark. */
  copies?: number;
  /** Holds it to the limit on memory, although it has no target for CPU. */
  boundsMemory?: boolean;
  partitionByDay?: string;
  /** By column, on top of the table's own. */
  moreRules?: Record<string, Record<string, unknown>>;
  variant?: Variant;
}

/** The same rows, written as CSV in another way. Its CPU per byte is compared with that of the plain file. */
export interface Variant {
  /** Names its file, so change it with the variant. */
  name: string;
  /** By column, how a cell that is not empty is spelt. */
  cells: Record<string, (plain: string) => string>;
  /** For a layout with no header: its `format`, and how it writes a row. */
  layout?: { format: Record<string, unknown>; line(cells: string[]): string };
}

/** The most CPU per byte that a variant may cost, as a multiple of the plain file's. */
export const VARIANT_TARGET = 1.3;

/** The mixed table, with some columns spelt in another way and given the settings that read it. */
function respelt(name: string, columns: Record<string, [Record<string, unknown>, (plain: string) => string]>): Shape {
  const part = (index: 0 | 1) => Object.fromEntries(Object.entries(columns).map(([key, pair]) => [key, pair[index]]));
  return { ...mixed, target: undefined, moreRules: part(0), variant: { name, cells: part(1) } } as Shape;
}

function laidOut(name: string, layout: Variant['layout'], moreRules?: Shape['moreRules']): Shape {
  return { ...mixed, target: undefined, moreRules, variant: { name, cells: {}, layout } };
}

/** DuckDB's readers of these are downloads, or do other work, so it is given the same rows as plain CSV. */
export function peerReadsCsv({ format, variant }: Shape) {
  return variant !== undefined || ['xlsx', 'xml', 'avro', 'items.jsonl'].includes(format);
}

export function csvLine(cells: string[]) {
  return cells.map((text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join(',');
}

function dumpLine(cells: string[]) {
  return cells.map((text) => text.replace(/[\\,]/g, '\\$&') || '\\N').join(',');
}

/** Each column is as wide as its longest value among the first rows, and a third more for the rarer long ones. */
function fixedWidth(): Shape {
  const columns = TABLES[mixed.table](seededRandom(1));
  const lengthsOf = ({ cell }: Column) => Array.from({ length: 5000 }, (_, row) => cell(row).length);
  const widths = columns.map((column) => Math.ceil((Math.max(...lengthsOf(column)) * 4) / 3));
  let end = 0;
  const positions = columns.map(({ name }, at) => [name, { position: [end + 1, (end += widths[at])] }]);
  const line = (cells: string[]) => cells.map((text, at) => text.padEnd(widths[at])).join('');
  return laidOut('fixed', { format: { type: 'fixed' }, line }, Object.fromEntries(positions));
}

const MILLION = 1_000_000;
const mixed: Shape = { table: 'orders', rows: MILLION, format: 'csv', target: 0.8 };
const numeric: Shape = { table: 'readings', rows: MILLION, format: 'csv', target: 1 };
const text: Shape = { table: 'reviews', rows: 280_000, format: 'csv', target: 1 };

/** Each shape with a target is about 100 MB as CSV. */
export const SHAPES: Record<string, Shape> = {
  mixed: { ...mixed, largeTarget: 0.65 },
  numeric,
  text,
  wide: { table: 'attributes', rows: 85_000, format: 'csv', target: 1 },
  gzip: { ...mixed, format: 'csv.gz', target: 1 },
  partitioned: { ...mixed, partitionByDay: 'order_ts', target: 1 },
  jsonl: { ...mixed, format: 'jsonl', target: 1.5, largeTarget: 1 },
  'text-jsonl': { ...text, format: 'jsonl', target: 1.5 },
  'nested-jsonl': { table: 'events', rows: 250_000, format: 'jsonl', target: 2 },
  parquet: { ...mixed, format: 'parquet', target: 2, largeTarget: 1 },
  'numeric-parquet': { ...numeric, format: 'parquet', target: 2 },
  xlsx: { table: 'orders', rows: 100_000, format: 'xlsx' },
  xml: { table: 'orders', rows: 340_000, format: 'xml', boundsMemory: true },
  avro: { table: 'orders', rows: 1_300_000, format: 'avro', boundsMemory: true },
  'line-items': { table: 'orders', rows: 400_000, format: 'items.jsonl', boundsMemory: true },
  'unique-and-pattern': {
    ...mixed,
    target: undefined,
    moreRules: { order_id: { unique: true }, customer_id: { pattern: '^C[0-9]+$' } },
  },
  strip: respelt('strip', {
    amount: [{ strip: ['$', 'USD'] }, (plain) => `$${plain}`],
    weight_kg: [{ strip: ['kg'] }, (plain) => `${plain} kg`],
  }),
  scale: respelt('scale', {
    amount: [{ scale: 2 }, (plain) => plain.replace('.', '')],
    weight_kg: [{ scale: 3 }, (plain) => plain.replace('.', '')],
  }),
  epoch: respelt('epoch', {
    order_ts: [{ parse: 'epoch_ms' }, (plain) => String(Date.parse(plain))],
    ship_date: [{ parse: 'epoch_s' }, (plain) => String(Date.parse(plain) / 1000)],
  }),
  headerless: laidOut('headerless', { format: { header: false }, line: csvLine }),
  escaped: laidOut('escaped', { format: { header: false, quote: 'none', escape: '\\' }, line: dumpLine }),
  fixed: fixedWidth(),
  'start-up': { table: 'orders', rows: 100, format: 'csv' },
};
