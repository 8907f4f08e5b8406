// Single cells of a record batch: their text, and why one is refused. These make strings, so hot loops avoid them.
import { CellKind, type CellColumn, type RecordBatch } from '../../readers/records.js';

const views = new WeakMap<Uint8Array, Buffer>();

function asBuffer(bytes: Uint8Array): Buffer {
  if (Buffer.isBuffer(bytes)) return bytes;
  const view = views.get(bytes) ?? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  views.set(bytes, view);
  return view;
}

export function textBetween(bytes: Uint8Array, start: number, end: number): string {
  return asBuffer(bytes).toString(undefined, start, end);
}

/** Empty for a null cell. */
export function cellText({ bytes, starts, ends, kinds, binary }: CellColumn, row: number): string {
  if (kinds?.[row] === CellKind.Null) return '';
  return binary ? binary.spell(bytes, starts[row]) : textBetween(bytes, starts[row], ends[row]);
}

export function fieldsOf(batch: RecordBatch, row: number): string[] {
  return batch.columns.map((column) => cellText(column, row));
}

export function withoutRows(batch: RecordBatch, dropped: ReadonlySet<number>): RecordBatch {
  if (dropped.size === 0) return batch;
  const keep = (_: number, row: number): boolean => row < batch.rowCount && !dropped.has(row);
  const columns = batch.columns.map((column) => ({
    ...column,
    starts: column.starts.filter(keep),
    ends: column.ends.filter(keep),
    kinds: column.kinds?.filter(keep),
  }));
  return { ...batch, rowCount: batch.rowCount - dropped.size, lines: batch.lines.filter(keep), columns };
}

/** Rows [from, to), with the misshapen records that come before row `to`, and not before an earlier cut. */
export function cutRecords(batch: RecordBatch, from: number, to: number): RecordBatch {
  const { rowCount, lines } = batch;
  if (to - from === rowCount) return batch;
  const [first, end] = [from === 0 ? -Infinity : lines[from], to === rowCount ? Infinity : lines[to]];
  const columns = batch.columns.map((column) => ({
    ...column,
    starts: column.starts.subarray(from, to),
    ends: column.ends.subarray(from, to),
    kinds: column.kinds?.subarray(from, to),
  }));
  const misshapen = batch.misshapen.filter(({ problem: { line } }) => line >= first && line < end);
  return { ...batch, rowCount: to - from, lines: lines.subarray(from, to), columns, misshapen };
}

/** Why a cell is refused. `reason` follows the quoted value in a message, and ends with the remedy. */
export class Fault {
  constructor(
    readonly reason: string,
    readonly code = 'invalid_value',
    /** True when dropping the row is not enough, and the whole file must be quarantined. */
    readonly quarantinesFile = false,
    /** For a part of a nested value: the way to it from the column, such as `[2].sku`, and its text. */
    readonly part?: { path: string; text: string },
  ) {}
}

/** A fault whose last remedy is `map` or `scale`, which a nested column cannot have. */
export class FlatFault extends Fault {
  readonly inLeaf: Fault;

  constructor(reason: string, lastRemedy: string) {
    super(`${reason}${lastRemedy}.`);
    this.inLeaf = new Fault(`${reason}.`);
  }
}

const BROKEN_CELLS = {
  marked: new Fault(
    "is marked as an error by the file itself. Repair the cell or its formula, or list it in the column's nulls.",
  ),
  no_text: new Fault(
    'cannot be read as text. If it is bytes, give it the type binary in the contract. Otherwise ask for another type.',
  ),
  path: new Fault(
    "is not an object, so the column's path cannot go on inside it. A path has no *: in a list it takes one item by " +
      'its number, as in items.0.sku. For all the items, give the column a list type, or make each a row with format.rows.',
  ),
};

/** For a column's cells of the kind Error. */
export function brokenCellFault({ errorCause }: CellColumn): Fault {
  return BROKEN_CELLS[errorCause ?? 'marked'];
}
