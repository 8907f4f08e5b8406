// The files that vendors send, each with the truth about it that the audits hold the tables to.
import { gzipSync } from 'node:zlib';
import type { ObjectInfo } from '../../shared/core/ports/objects.js';
import { encodeAvro } from '../../shared/iceberg/manifests/avro.js';
import type { Random } from './engine/random.js';
import type { Place } from './feeds.js';
import type { DatasetPlan } from './scenario.js';

export interface Row {
  id: number;
  region: string;
  /** Text makes it a bad row. */
  amount: number | string;
  seq?: number;
  op?: string;
  /** No contract names this column. */
  note?: string;
}

export interface VendorFile {
  bytes: Buffer;
  /** The good rows, by the line that each is on. */
  rows: Map<number, Row>;
  badRows: number;
  unreadable: boolean;
  hasNewColumn: boolean;
}

export interface Upload extends ObjectInfo {
  at: number;
  file: VendorFile;
  /** Undefined for a key that belongs to no dataset. */
  dataset?: DatasetPlan;
  businessDate?: string;
  /** In a feed: its folder, and which of the runs there sent it. */
  place?: Place;
  run?: number;
  isDeleted?: boolean;
}

const REGIONS = ['north', 'south', 'east'];
const IDS = 6;
const WIDE_ROWS = 101;
const FLAWS = ['bad row', 'bad row', 'too short', 'error page', 'new column'] as const;

/** `serial` goes into every amount, so that no two files share a row. */
export function makeFile(random: Random, dataset: DatasetPlan, serial: number, wide = false): VendorFile {
  const flaw = !wide && random.chance(0.25) ? random.pick(FLAWS) : undefined;
  if (flaw === 'error page') return unreadableFile(`<html><body>Error ${serial}</body></html>`);
  // Keys that lie apart take only some of a file's rows, as a delete file needs.
  const stride = dataset.mergesOnRead && serial % 2 === 0 ? 2 : 1;
  const ids = dataset.mergesOnRead ? IDS + 3 : IDS;
  const firstId = random.between(0, ids - 1);
  const regions = [random.pick(REGIONS), random.pick(REGIONS)];
  const length = wide ? WIDE_ROWS : flaw === 'too short' ? 1 : random.between(flaw ? 3 : 2, 4);
  const rows = Array.from({ length }, (_, index): Row => ({
    id: (firstId + index * stride) % ids,
    region: wide ? (REGIONS[index] ?? `zone ${index}`) : random.pick(regions),
    amount: flaw === 'bad row' && index === 1 ? 'twelve' : serial * 1000 + index,
    ...(dataset.mode === 'upsert' && { seq: random.between(1, 3), op: random.chance(0.25) ? 'D' : 'U' }),
    ...(flaw === 'new column' && { note: `note ${serial}` }),
  }));
  const { bytes, firstLine } = encode(random, rows);
  const good = rows.map((row, index) => [firstLine + index, row] as const).filter(([, row]) => row.amount !== 'twelve');
  return {
    bytes,
    rows: new Map(good),
    badRows: length - good.length,
    unreadable: false,
    hasNewColumn: flaw === 'new column',
  };
}

/** A part of a batch, or a feed's whole file, with one row for each region. */
export function makePart(
  serial: number,
  firstId: number,
  regions: string[],
  flaw?: 'error page' | 'new column',
): VendorFile {
  if (flaw === 'error page') return unreadableFile(`<html><body>Error ${serial}</body></html>`);
  const note = flaw && { note: `note ${serial}` };
  const rows = regions.map((region, index): Row => ({
    id: firstId + index,
    region,
    amount: serial * 1000 + index,
    ...note,
  }));
  const bytes = Buffer.from([Object.keys(rows[0]), ...rows.map(Object.values), ''].join('\n'));
  const byLine = new Map(rows.map((row, index) => [index + 2, row]));
  return { bytes, rows: byLine, badRows: 0, unreadable: false, hasNewColumn: flaw !== undefined };
}

/** What Spark writes for a partition with no rows. */
export function emptyFile(): VendorFile {
  return { ...unreadableFile(''), unreadable: false };
}

export function unreadableFile(text: string): VendorFile {
  return { bytes: Buffer.from(text), rows: new Map(), badRows: 0, unreadable: true, hasNewColumn: false };
}

function avroOf(rows: Row[]) {
  const fields = Object.keys(rows[0]).map((name) => ({ name, type: ['long', 'string'] }));
  return encodeAvro(JSON.stringify({ type: 'record', name: 'Row', fields }), {}, rows);
}

function encode(random: Random, rows: Row[]) {
  const json = random.chance(0.1);
  const lines = json ? rows.map((row) => JSON.stringify(row)) : [Object.keys(rows[0]), ...rows.map(Object.values)];
  const text = json && rows[0].id % 2 === 0 ? avroOf(rows) : Buffer.from(`${lines.join('\n')}\n`);
  return { bytes: random.chance(0.1) ? gzipSync(text) : text, firstLine: json ? 1 : 2 };
}
