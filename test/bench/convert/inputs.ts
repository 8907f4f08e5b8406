import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { stringify } from 'yaml';
import { xlsxOf, type XlsxCell } from '../../support/xlsx.js';
import { literal, query, scanSql } from './duckdb.js';
import { writeAvro, writeLineItems, writeXml } from './nested-inputs.js';
import { csvLine, type Shape } from './shapes.js';
import { TABLES } from './tables.js';
import { seededRandom, type Column } from './values.js';

export const BENCH_DIR = join(import.meta.dirname, '../../../.bench');

const SEED = 20_260_901;
const ROWS_PER_WRITE = 1000;

/** Named after the generator's source, so that a change to it is never measured on old data. */
const DATA_DIR = join(BENCH_DIR, `data-${digestOfSources('values.ts', 'tables.ts')}`);

export function columnsOf({ table }: Shape) {
  return TABLES[table](seededRandom(SEED));
}

export function plainShapeOf(shape: Shape): Shape {
  return { ...shape, variant: undefined, moreRules: undefined };
}

export function contractOf(shape: Shape) {
  const { table, moreRules, partitionByDay } = shape;
  const columns = columnsOf(shape).map(({ name, type, rules }) => ({ name, type, ...rules, ...moreRules?.[name] }));
  const hasItems = shape.format === 'xml' || shape.format === 'items.jsonl';
  if (hasItems) columns.push({ name: 'source', type: 'string', path: '$.source' });
  const write = partitionByDay && { partition_by: [`day(${partitionByDay})`] };
  return stringify(
    { dataset: table, format: hasItems ? { rows: 'order' } : shape.variant?.layout?.format, columns, write },
    { aliasDuplicateObjects: false },
  );
}

/** The path of the shape's file, which is made on first use. */
export async function inputOf(shape: Shape) {
  const path = join(
    DATA_DIR,
    `${shape.table}-${shape.rows}${shape.variant ? `-${shape.variant.name}` : ''}.${shape.format}`,
  );
  if (existsSync(path)) return path;
  mkdirSync(DATA_DIR, { recursive: true });
  const draft = `${path}.${process.pid}`;
  await writeInput(shape, draft);
  await rename(draft, path);
  return path;
}

async function writeInput(shape: Shape, path: string) {
  const columns = columnsOf(shape);
  if (shape.copies && ['csv', 'jsonl'].includes(shape.format)) {
    const text = readFileSync(await inputOf({ ...shape, rows: shape.rows / shape.copies, copies: undefined }));
    const rows = text.subarray(shape.format === 'csv' ? text.indexOf('\n') + 1 : 0);
    return writeFile(path, [text, ...Array(shape.copies - 1).fill(rows)]);
  }
  if (shape.format === 'csv') return pipeline(csvText(columns, shape), createWriteStream(path));
  if (shape.format === 'xml') return writeXml(columns, shape.rows, path);
  if (shape.format === 'avro') return writeAvro(columns, shape.rows, path);
  if (shape.format === 'items.jsonl') return writeLineItems(columns, shape.rows, path);
  const csv = await inputOf({ ...shape, format: 'csv' });
  if (shape.format === 'csv.gz') return pipeline(createReadStream(csv), createGzip(), createWriteStream(path));
  if (shape.format === 'xlsx') return writeFile(path, workbookOf(csv, columns));
  const format = shape.format === 'jsonl' ? 'json' : 'parquet';
  // In the CSV file, a nested value is JSON text.
  const read = columns.map((column) => (column.type.includes('<') ? { ...column, type: 'json' } : column));
  const terms = columns.map(({ name, type }) => (type.includes('<') ? `${name}::JSON AS ${name}` : name));
  await query(
    `SET TimeZone = 'UTC'; COPY (SELECT ${terms} FROM ${scanSql(csv, read)}) TO ${literal(path)} (FORMAT ${format})`,
  );
}

function* csvText(columns: Column[], { rows, variant }: Shape) {
  const spelt = (name: string, plain: string) => (plain && variant?.cells[name]?.(plain)) ?? plain;
  const join = variant?.layout?.line ?? csvLine;
  const line = (row: number) => `${join(columns.map(({ name, cell }) => spelt(name, cell(row))))}\n`;
  if (!variant?.layout) yield `${columns.map(({ name }) => name).join(',')}\n`;
  for (let from = 0; from < rows; from += ROWS_PER_WRITE) {
    yield Array.from({ length: Math.min(ROWS_PER_WRITE, rows - from) }, (_, index) => line(from + index)).join('');
  }
}

function workbookOf(csv: string, columns: Column[]) {
  const typed = (text: string, index: number): XlsxCell => {
    const { type } = columns[index];
    if (text === '') return null;
    if (type === 'string') return text;
    if (type === 'boolean') return text === 'true';
    return /^(date|timestamp)/.test(type) ? new Date(text) : Number(text);
  };
  const [header, ...rows]: string[][] = parse(readFileSync(csv));
  return xlsxOf([header, ...rows.map((row) => row.map(typed))]);
}

function digestOfSources(...names: string[]) {
  const sources = names.map((name) => readFileSync(join(import.meta.dirname, name), 'utf8'));
  return createHash('sha256').update(sources.join()).digest('hex').slice(0, 8);
}
