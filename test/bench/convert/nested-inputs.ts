// The same rows as XML, as Avro, and as the line items of JSON records.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import avro from 'avsc';
import { parseColumnType } from '../../../shared/core/column-type.js';
import type { Column } from './values.js';

const ROWS_PER_WRITE = 1000;
const LINES_PER_ORDER = 5;

function* textOf(rows: number, opening: string, rowText: (row: number) => string, closing: string) {
  yield opening;
  for (let from = 0; from < rows; from += ROWS_PER_WRITE)
    yield Array.from({ length: Math.min(ROWS_PER_WRITE, rows - from) }, (_, at) => rowText(from + at)).join('');
  yield closing;
}

/** The root's `Source` comes last, so that every row has to wait for it. */
export function writeXml(columns: Column[], rows: number, path: string) {
  const element = (name: string, text: string) =>
    text && `<${name}>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</${name}>`;
  const rowText = (row: number) =>
    `<Order>${columns.map(({ name, cell }) => element(name, cell(row))).join('')}</Order>\n`;
  return pipeline(
    textOf(rows, '<?xml version="1.0"?>\n<Orders>\n', rowText, '<Source>bench</Source></Orders>\n'),
    createWriteStream(path),
  );
}

export function writeLineItems(columns: Column[], rows: number, path: string) {
  const rowText = (row: number) => {
    const item = JSON.stringify(Object.fromEntries(columns.map(({ name, cell }) => [name, cell(row) || null])));
    const isLast = (row + 1) % LINES_PER_ORDER === 0 || row + 1 === rows;
    return `${row % LINES_PER_ORDER === 0 ? '{"order":[' : ','}${item}${isLast ? '],"source":"bench"}\n' : ''}`;
  };
  return pipeline(textOf(rows, '', rowText, ''), createWriteStream(path));
}

function avroFormOf(typeName: string): [type: unknown, convert: (text: string) => unknown] {
  const type = parseColumnType(typeName);
  if (type.kind === 'decimal') {
    const bytes = (text: string) =>
      Buffer.from(BigInt64Array.of(BigInt(Math.round(Number(text) * 10 ** type.scale))).buffer).reverse();
    return [{ type: 'bytes', logicalType: 'decimal', precision: type.precision, scale: type.scale }, bytes];
  }
  if (type.kind === 'date') return [{ type: 'int', logicalType: 'date' }, (text) => Date.parse(text) / 86_400_000];
  if (type.kind === 'timestamptz') return [{ type: 'long', logicalType: 'timestamp-millis' }, Date.parse];
  if (type.kind === 'boolean') return ['boolean', (text) => text === 'true'];
  return [type.kind, type.kind === 'string' ? String : Number];
}

export function writeAvro(columns: Column[], rows: number, path: string) {
  const forms = columns.map(({ type }) => avroFormOf(type));
  const fields = columns.map(({ name }, at) => ({ name, type: ['null', forms[at][0]] }));
  function* records() {
    for (let row = 0; row < rows; row++) {
      const texts = columns.map(({ cell }) => cell(row));
      yield Object.fromEntries(
        columns.map(({ name }, at) => [name, texts[at] === '' ? null : forms[at][1](texts[at])]),
      );
    }
  }
  const encoder = new avro.streams.BlockEncoder({ type: 'record', name: 'Row', fields } as avro.Schema);
  return pipeline(records(), encoder, createWriteStream(path));
}
