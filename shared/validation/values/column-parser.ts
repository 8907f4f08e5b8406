import { spellingOfLeaf, type Spelling } from '../../contract/spelling.js';
import { storageOf, type Storage, type Vector } from '../../core/batch.js';
import { isNestedType, type ColumnType, type Value } from '../../core/column-type.js';
import { hasByte, hasNulls } from '../../core/kernel-cells.js';
import type { NewColumn } from '../../core/layout.js';
import { DEFAULT_LIMITS, type Limits } from '../../core/limits.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { inWorkspace } from '../../core/workspace.js';
import { CellKind, type CellColumn } from '../../readers/records.js';
import { brokenCellFault, cellText, Fault } from './cells.js';
import type { Dialect } from './dialect.js';
import { markFilled, readBinaryCells, readTextCells, type BatchCells } from './fast-path.js';
import type { UnknownKey } from './nested-cells.js';
import { NestedParser } from './nested-parser.js';
import { parseText } from './parse-text.js';
import { storeValue, ValueMap } from './value-map.js';
import { WordSet } from './word-set.js';

export interface ParsedColumn {
  /** A refused cell is null here. */
  vector: Vector;
  faults: Map<number, Fault>;
  /** In a nested column: the keys that its structs lack. */
  unknownKeys?: UnknownKey[];
}

/** One column of a batch, as it was read and as it was parsed. */
export interface CheckedColumn extends ParsedColumn {
  name: string;
  /** Undefined when the batch lacks the column. */
  cells: CellColumn | undefined;
}

export const DEFAULT_NULLS = ['NULL', 'null', 'N/A', 'NA', '\\N'];
const DEFAULT_NULL_SET = new WordSet(DEFAULT_NULLS);

const NESTED_CELL = new Fault(
  'is a nested object or array. Give it a struct, list, map or json type, or reach one value inside it with path in the contract.',
);

const WIDTHS: Record<Storage, number> = {
  boolean: 1,
  int32: 4,
  int64: 8,
  int128: 16,
  float32: 4,
  float64: 8,
  bytes: 0,
};

/** Turns one column's cells into a vector, batch after batch. A vector is valid until the next call. */
export class ColumnParser {
  private readonly storage: Storage;
  private readonly declaredNullSet: WordSet | undefined;
  private readonly spelling: Spelling;
  private readonly map: ValueMap | undefined;
  private valid = new Uint8Array(0);
  private buffer = new ArrayBuffer(0);

  /** Declared null words hold in every column. The default ones do not apply to strings, where "NA" may be a value. */
  constructor(
    private readonly type: ColumnType,
    private readonly dialect: Dialect,
    formatNulls?: string[],
    spelling: Spelling = {},
  ) {
    this.storage = storageOf(type);
    this.spelling = { ...spelling, nulls: spelling.nulls ?? formatNulls };
    const words = this.spelling.nulls?.filter((word) => word !== '') ?? [];
    this.declaredNullSet = words.length > 0 ? new WordSet(words) : undefined;
    this.map = spelling.map && new ValueMap(type, spelling.map, dialect);
  }

  parse(cells: CellColumn, rowCount: number): ParsedColumn {
    this.reserve(rowCount);
    const { type, dialect, spelling } = this;
    const { bytes: data, starts, ends, kinds, binary } = cells;
    const column: BatchCells = { data, starts, ends, kinds, rowCount, valid: this.valid.subarray(0, rowCount) };
    const faults = new Map<number, Fault>();
    markFilled(column);
    // Before parsing, because a declared word can look like a value: -999, or 1900-01-01.
    const mapped = this.map?.claim(column);
    if (this.declaredNullSet && !binary) markNulls(column.valid, this.declaredNullSet.flagsOf(column, rowCount));
    if (kinds) refuseKinds(column, kinds, type.kind === 'json', brokenCellFault(cells), faults);
    if (type.kind === 'binary') return { vector: this.decodeBinary(cells, column, faults), faults };
    let vector = this.vectorFor(column);
    const left = binary
      ? readBinaryCells(type, column, vector, binary)
      : readTextCells(type, column, vector, dialect, spelling);
    // A column can be mostly null words, and this spares making a string of each.
    const mayHaveNullWords = left.length > 0 && !spelling.nulls && !binary;
    for (const row of mayHaveNullWords ? DEFAULT_NULL_SET.dropFrom(column, left) : left) {
      const value = this.parseCell(cells, row);
      if (value instanceof Fault) faults.set(row, value);
      if (value instanceof Fault || value === null) column.valid[row] = 0;
      else storeValue(vector, row, value);
    }
    if (mapped) vector = this.map!.fill(vector, column.valid, mapped);
    if (hasNulls(column.valid)) vector.valid = column.valid;
    return { vector, faults };
  }

  private decodeBinary(cells: CellColumn, { rowCount, valid }: BatchCells, faults: Map<number, Fault>): Vector {
    // A file that has a type for bytes gives them in hex, whatever the column says of text.
    const spelling = cells.declaredType?.kind === 'binary' ? { nulls: [] } : this.spelling;
    const out = new TextBuffer();
    const offsets = new Int32Array(rowCount + 1);
    for (let row = 0; row < rowCount; row++) {
      const value = valid[row] === 1 ? this.parseCell(cells, row, spelling) : null;
      if (value instanceof Fault) faults.set(row, value);
      if (typeof value === 'string') {
        out.reserve(value.length);
        out.length += out.bytes.write(value, out.length, 'hex');
      } else valid[row] = 0;
      offsets[row + 1] = out.length;
    }
    const ranges = { starts: offsets.subarray(0, rowCount), ends: offsets.subarray(1) };
    return { storage: 'bytes', isBinary: true, valid: hasNulls(valid) ? valid : undefined, data: out.bytes, ...ranges };
  }

  private parseCell(cells: CellColumn, row: number, spelling = this.spelling): Value | Fault {
    const { type, dialect } = this;
    const kind = cells.kinds?.[row] ?? CellKind.Text;
    const original = cellText(cells, row);
    if (kind !== CellKind.Text) return parseText(type, original, dialect, kind, spelling);
    const text = original.trim();
    const meaning = this.map?.valueOf(text);
    if (meaning !== undefined) return meaning;
    if (text === '' || (spelling.nulls ?? DEFAULT_NULLS).includes(text)) return null;
    // JSON is stored as it came, so it is checked as it came.
    return parseText(type, type.kind === 'json' ? original : text, dialect, kind, spelling);
  }

  private reserve(rowCount: number): void {
    if (rowCount <= this.valid.length) return;
    const capacity = Math.ceil(rowCount * 1.25);
    this.valid = new Uint8Array(capacity);
    this.buffer = new ArrayBuffer(capacity * WIDTHS[this.storage]);
  }

  private vectorFor({ data, starts, ends, rowCount }: BatchCells): Vector {
    const { storage, buffer } = this;
    const valid = undefined;
    switch (storage) {
      case 'bytes':
        return { storage, valid, data, starts, ends };
      case 'boolean':
        return { storage, valid, values: new Uint8Array(buffer, 0, rowCount) };
      case 'int32':
        return { storage, valid, values: new Int32Array(buffer, 0, rowCount) };
      case 'int64':
        return { storage, valid, values: new BigInt64Array(buffer, 0, rowCount) };
      case 'int128':
        return { storage, valid, values: new Uint8Array(buffer, 0, rowCount * 16) };
      case 'float32':
        return { storage, valid, values: new Float32Array(buffer, 0, rowCount) };
      case 'float64':
        return { storage, valid, values: new Float64Array(buffer, 0, rowCount) };
    }
  }
}

function markNulls(valid: Uint8Array, isNull: Uint8Array): void {
  for (let row = 0; row < valid.length; row++) valid[row] &= ~isNull[row];
}

/** Refuses the cells that the file marks as broken, unless they are declared words, and nested ones where they do not belong. */
function refuseKinds(
  column: BatchCells,
  kinds: Uint8Array,
  takesNested: boolean,
  broken: Fault,
  faults: Map<number, Fault>,
): void {
  const { rowCount, valid, starts, ends } = column;
  if (!hasByte(kinds, CellKind.Error) && (takesNested || !hasByte(kinds, CellKind.Nested))) return;
  for (let row = 0; row < rowCount; row++) {
    const kind = kinds[row];
    const isDeclared = valid[row] === 0 && starts[row] < ends[row];
    if (kind === CellKind.Error && !isDeclared) faults.set(row, broken);
    else if (kind === CellKind.Nested && !takesNested && valid[row] === 1) faults.set(row, NESTED_CELL);
    else continue;
    valid[row] = 0;
  }
}

/** Parses all the columns of a batch in one dialect. */
export class BatchParser {
  private readonly parsers = new WeakMap<NewColumn, ColumnParser | NestedParser>();

  constructor(
    private readonly dialect: Dialect,
    private readonly nulls: string[] | undefined,
    private readonly limits: Limits = DEFAULT_LIMITS,
  ) {}

  /** If later values in the batch disprove the first guess at the dialect, only this batch is parsed again. */
  parse(
    columns: NewColumn[],
    cells: (CellColumn | undefined)[],
    rowCount: number,
    lines?: Float64Array,
  ): CheckedColumn[] {
    const parseAll = (): CheckedColumn[] =>
      columns.map((column, index) => ({
        name: column.name,
        cells: cells[index],
        ...this.parserOf(column).parse(cells[index] ?? emptyCells(rowCount), rowCount, lines),
      }));
    // One workspace for all columns, which then share a copy of the text.
    const parsed = inWorkspace(parseAll);
    const overturned = [this.dialect.decimal.reconsider(), this.dialect.dateOrder.reconsider()];
    return overturned.includes(true) ? inWorkspace(parseAll) : parsed;
  }

  private parserOf(column: NewColumn & Spelling): ColumnParser | NestedParser {
    const parser = this.parsers.get(column) ?? this.createParser(column);
    this.parsers.set(column, parser);
    return parser;
  }

  private createParser(column: NewColumn & Spelling): ColumnParser | NestedParser {
    const { dialect, nulls, limits } = this;
    if (!isNestedType(column.type)) return new ColumnParser(column.type, dialect, nulls, column);
    const parserOf = (type: ColumnType): ColumnParser =>
      new ColumnParser(type, dialect, nulls, spellingOfLeaf(column, type));
    return new NestedParser(column, { parserOf, nulls: column.nulls ?? nulls ?? DEFAULT_NULLS, limits });
  }
}

function emptyCells(rowCount: number): CellColumn {
  const offsets = new Int32Array(rowCount);
  return {
    name: '',
    wanted: -1,
    firstLine: 0,
    bytes: Buffer.alloc(0),
    starts: offsets,
    ends: offsets,
    kinds: undefined,
  };
}
