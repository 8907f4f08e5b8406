// Under `format.rows`, a Parquet file's rows are records whose lists hold the table's rows.
import type { ColumnType } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { RECORD } from '../json/row-plan.js';
import { readTypedRecords } from '../json/typed-records.js';
import { nameMatcher } from '../names.js';
import { CellKind, type CellColumn, type ReadOptions, type RecordBatch } from '../records.js';
import { nestedTypeOf } from './declared-type.js';
import type { SchemaNode } from './schema-tree.js';

type ReadColumns = (columns: SchemaNode[], options: ReadOptions) => AsyncIterable<RecordBatch>;

const CHUNK_BYTES = 256 * 1024;

/** Reads only the columns in which the rows, their names or a `$.` path start. */
export function readRowsInside(all: SchemaNode[], options: ReadOptions, read: ReadColumns): AsyncIterable<RecordBatch> {
  const { rows = [], names = [] } = options.format;
  const starts = [rows, names, ...options.wanted.map(({ path = [] }) => (path[0] === RECORD ? path.slice(1) : []))];
  const matchers = starts.map((path) => nameMatcher([{ names: path.slice(0, 1) }]));
  const isUsed = ({ element }: SchemaNode): boolean => matchers.some((match) => match([element.name]).wanted[0] === 0);
  const used = all.filter(isUsed);
  const columns = options.wanted.length === 0 || used.length === 0 ? all : used;
  const fields = columns.map((node) => ({ name: node.element.name, type: nestedTypeOf(node) }));
  const wanted = fields.map(({ name, type }) => ({ names: [name], type }));
  // Numbers and times are needed as text.
  const types = fields.map(({ type }): ColumnType =>
    /^(binary|struct|list|map)$/.test(type.kind) ? type : { kind: 'string' },
  );
  const lines = jsonLines(read(columns, { ...options, wanted, types }));
  return readTypedRecords(lines, () => ({ kind: 'struct', fields }), options);
}

async function* jsonLines(batches: AsyncIterable<RecordBatch>): AsyncGenerator<Uint8Array> {
  const out = new TextBuffer();
  for await (const { columns, rowCount, lines } of batches) {
    const openings = columns.map(({ name }, at) => Buffer.from(`${at === 0 ? '{' : ','}${JSON.stringify(name)}:`));
    for (let row = 0; row < rowCount; row++) {
      columns.forEach((cells, at) => {
        out.copy(openings[at], 0, openings[at].length);
        writeCell(out, cells, row, lines[row]);
      });
      out.byte(0x7d);
      out.byte(0x0a);
      if (out.length < CHUNK_BYTES) continue;
      // The reader of JSON copies a chunk before it asks for the next.
      yield out.bytes.subarray(0, out.length);
      out.length = 0;
    }
  }
  yield out.bytes.subarray(0, out.length);
}

function writeCell(out: TextBuffer, cells: CellColumn, row: number, line: number): void {
  const { name, bytes, starts, ends, kinds } = cells;
  const kind = kinds?.[row] ?? CellKind.Text;
  if (kind === CellKind.Null) return out.text('null');
  if (kind === CellKind.Number || kind === CellKind.Boolean || kind === CellKind.Nested)
    return out.copy(bytes, starts[row], ends[row]);
  const text = Buffer.from(bytes.subarray(starts[row], ends[row])).toString();
  if (kind !== CellKind.Error) return out.text(JSON.stringify(text));
  const message = `The record's rows cannot be read, because ${name} holds ${text}. Ask for the file without that.`;
  throw new BadFileError('invalid_value', message, { line, column: name });
}
