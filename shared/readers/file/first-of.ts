// `first_of`, for every format that nests: each of a column's paths is read as a column, and they are then merged.
import { isNestedType } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { RECORD } from '../json/row-plan.js';
import { CellKind, type CellColumn, type ReadOptions, type RecordBatch, type WantedColumn } from '../records.js';

type Read = (options: ReadOptions) => AsyncIterable<RecordBatch>;

const UTF8 = new TextDecoder();

export async function* withFirstOf(options: ReadOptions, read: Read): AsyncGenerator<RecordBatch, void> {
  const paths = options.wanted.map((column) => pathsOf(column, options));
  if (paths.every(({ length }) => length === 0)) {
    yield* read(options);
    return;
  }
  const wanted = options.wanted.map((column, at) => ({ ...column, path: paths[at].at(0) ?? column.path }));
  // Cells that are to be merged must be text.
  const types = options.types?.map((type, at) =>
    paths[at].length === 0 || type.kind === 'binary' || isNestedType(type) ? type : { kind: 'string' as const },
  );
  const groups = paths.flatMap(([, ...others], at) => {
    const added = others.map((path) => {
      types?.push(types[at]);
      return wanted.push({ ...wanted[at], names: [path.join('.')], path }) - 1;
    });
    return paths[at].length > 0 ? [[at, ...added]] : [];
  });
  const isChangeFeed = options.wanted.some(({ firstOf }) => firstOf);
  const startsAtRecord = paths.flat().some(([first]) => first === RECORD);
  for await (const batch of read({ ...options, wanted, types })) {
    if (startsAtRecord && batch.guessedList !== undefined) throw rowsUndeclared(batch.guessedList);
    const merged = {
      ...batch,
      columns: groups.reduce((all, group) => merge(all, group, batch.rowCount, wanted[group[0]].nulls), batch.columns),
    };
    yield isChangeFeed ? withoutTombstones(merged) : merged;
  }
}

/** With no `format.rows`, the record is the row. A key that is named $, as in JSON that was made from XML, comes first. */
function pathsOf({ path, firstOf }: WantedColumn, { format }: ReadOptions): string[][] {
  const all = (firstOf ?? (path ? [path] : [])).flatMap((each) =>
    !format.rows && each[0] === RECORD && each.length > 1 ? [each, each.slice(1)] : [each],
  );
  return firstOf || all.length > 1 ? all : [];
}

function rowsUndeclared(list: string): BadFileError {
  const message = `The file holds its rows under "${list}", and a path starts with $. Set format.rows to "${list}".`;
  return new BadFileError('json_envelope', message);
}

function merge(columns: CellColumn[], group: number[], rowCount: number, nulls: string[] = []): CellColumn[] {
  const found = group.flatMap((index) => columns.find(({ wanted }) => wanted === index) ?? []);
  if (found.length === 0) return columns;
  const text = new TextBuffer();
  const [starts, ends] = [new Int32Array(rowCount), new Int32Array(rowCount)];
  const kinds = new Uint8Array(rowCount).fill(CellKind.Null);
  const isNullWord = ({ bytes, starts, ends }: CellColumn, row: number): boolean =>
    nulls.length > 0 && nulls.includes(UTF8.decode(bytes.subarray(starts[row], ends[row])).trim());
  for (let row = 0; row < rowCount; row++) {
    const filled = found.filter((each) => hasValue(each, row));
    const cells = filled.find((each, at) => at === filled.length - 1 || !isNullWord(each, row));
    if (!cells) continue;
    starts[row] = text.length;
    text.copy(cells.bytes, cells.starts[row], cells.ends[row]);
    ends[row] = text.length;
    kinds[row] = cells.kinds?.[row] ?? CellKind.Text;
  }
  const merged = { ...found[0], wanted: group[0], bytes: text.bytes, starts, ends, kinds };
  return columns.flatMap((cells) => (cells === found[0] ? merged : found.includes(cells) ? [] : cells));
}

function hasValue({ starts, ends, kinds }: CellColumn, row: number): boolean {
  return kinds?.[row] !== CellKind.Null && starts[row] < ends[row];
}

/** After a delete, Kafka carries a record with no value. Connect writes it as null, or as a null schema and payload. */
function withoutTombstones(batch: RecordBatch): RecordBatch {
  const { rowCount, columns, lines, skipped = 0 } = batch;
  const misshapen = batch.misshapen.filter(({ fields }) => fields[0] !== 'null');
  const has = (key: RegExp): boolean => columns.some(({ name }) => key.test(name));
  const hasEnvelope = has(/^schema$/) && has(/^payload(\.|$)/) && !columns.some(({ binary }) => binary);
  const keep = (_: number, row: number): boolean => row < rowCount && columns.some((cells) => hasValue(cells, row));
  const kept = hasEnvelope ? lines.filter(keep) : lines.subarray(0, rowCount);
  const dropped = rowCount - kept.length + batch.misshapen.length - misshapen.length;
  if (dropped === 0) return batch;
  const cut = (cells: CellColumn): CellColumn =>
    kept.length === rowCount
      ? cells
      : {
          ...cells,
          starts: cells.starts.filter(keep),
          ends: cells.ends.filter(keep),
          kinds: cells.kinds?.filter(keep),
        };
  return {
    ...batch,
    rowCount: kept.length,
    lines: kept,
    columns: columns.map(cut),
    misshapen,
    skipped: skipped + dropped,
  };
}
