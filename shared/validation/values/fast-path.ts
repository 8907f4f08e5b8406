// The fast path. The kernels read a column's common spellings with no string, BigInt or object per value. They never refuse a cell:
// whatever they are not sure of is left to the general parser.
import { EPOCH_PLACES, type Spelling } from '../../contract/spelling.js';
import type { Vector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import { loadCells, loadRanges, plainTexts, type Cells } from '../../core/kernel-cells.js';
import { kernels, memory, type Address } from '../../core/kernels.js';
import { copyIn, copyOut, inWorkspace, reserve, reserveFilled, wordsAt } from '../../core/workspace.js';
import { SLOT_BYTES, slotsOf, type FixedWidthVector } from '../../parquet/slots.js';
import { CellKind, type BinaryForm } from '../../readers/records.js';
import type { Convention, Dialect } from './dialect.js';
import { FALSE_WORDS, TRUE_WORDS } from './parse-text.js';
import { WordSet } from './word-set.js';

/** One column of one batch. */
export interface BatchCells extends Cells {
  kinds: Uint8Array | undefined;
  rowCount: number;
  valid: Uint8Array;
}

/** Where a kernel puts the values that it reads, and the rows that it leaves. */
interface Outputs {
  values: Address;
  left: Address;
  /** The size of the cells' text. */
  textBytes: number;
}

/** Longer than any number or time that the kernels read. */
const LONGEST_CELL = 80;
/** In the kernels' numbering. */
const ROUNDINGS = [undefined, 'down', 'half_up', 'half_even'];
/** An epoch further from 1970 than this is left for the general parser, which checks its year. */
const MICROS_SINCE_YEAR_1 = 62_135_596_800e6;
const NO_ROWS = new Int32Array(0);

const casings = (word: string): string[] => [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
const TRUE_SPELLINGS = new Set(TRUE_WORDS.flatMap(casings));
const BOOLEANS = new WordSet([...TRUE_SPELLINGS, ...FALSE_WORDS.flatMap(casings)]);

/** Makes valid the cells that are neither empty nor null. */
export function markFilled(column: BatchCells): void {
  inWorkspace(() => {
    const { valid } = loadRanges(column, 0, column.rowCount);
    kernels.markFilledCells();
    if (column.kinds) kernels.unmarkCells(copyIn(column.kinds.subarray(0, column.rowCount)), CellKind.Null);
    copyOut(valid, column.valid);
  });
}

/** Fills a vector from the valid cells, and returns the rows that are left to the general parser. */
export function readTextCells(
  type: ColumnType,
  column: BatchCells,
  vector: Vector,
  dialect: Dialect,
  spelling: Spelling,
): Int32Array {
  const { rowCount } = column;
  if (vector.storage === 'bytes') return type.kind === 'json' ? uncheckedJson(column) : NO_ROWS;
  if (vector.storage === 'boolean') {
    return BOOLEANS.rowsOutside(column, rowCount, { flags: vector.values, count: TRUE_SPELLINGS.size });
  }
  const isTime = type.kind === 'date' || type.kind === 'timestamp' || type.kind === 'timestamptz';
  const { parse } = spelling;
  if (isTime && parse !== undefined && !EPOCH_PLACES.has(parse)) return validRows(column);
  return fill(vector, column, (outputs, slotBytes) => {
    if (!isTime) return readNumbers(type, column, outputs, slotBytes, dialect, spelling);
    return parse ? readEpochs(type, column, outputs, spelling) : readTimes(type, column, outputs, dialect);
  });
}

function validRows({ valid }: BatchCells): Int32Array {
  const rows: number[] = [];
  for (let row = 0; row < valid.length; row++) if (valid[row] === 1) rows.push(row);
  return Int32Array.from(rows);
}

/** The same for binary cells. Those that are left go to the general parser as text, so that they get the same messages. */
export function readBinaryCells(type: ColumnType, column: BatchCells, vector: Vector, form: BinaryForm): Int32Array {
  const { layout, width, shift } = form;
  if (vector.storage === 'bytes') throw new Error('Binary cells were given to a column of text');
  const takesAll = type.kind !== 'decimal' && type.kind !== 'date';
  if (takesAll && layout === 'little-endian' && shift === 0 && width === SLOT_BYTES[vector.storage]) {
    slotsOf(vector, 0, column.rowCount).set(column.data.subarray(column.starts[0], column.ends[column.rowCount - 1]));
    return NO_ROWS;
  }
  return fill(vector, column, ({ values, left }, slotBytes) =>
    layout === 'float'
      ? kernels.readBinaryFloats(values, left, slotBytes)
      : kernels.readBinaryIntegers(values, left, slotBytes, layout === 'big-endian', shift, limitOf(type, slotBytes)),
  );
}

/** `read` returns how many rows it left. */
function fill(
  vector: FixedWidthVector,
  column: BatchCells,
  read: (outputs: Outputs, slotBytes: number) => number,
): Int32Array {
  return inWorkspace(() => {
    const slotBytes = SLOT_BYTES[vector.storage];
    const outputs = { values: reserve(slotBytes * column.rowCount), left: reserve(4 * column.rowCount) };
    const { size } = loadCells(column, 0, column.rowCount, LONGEST_CELL);
    const leftCount = read({ ...outputs, textBytes: size }, slotBytes);
    copyOut(outputs.values, vector.values);
    return leftCount === 0 ? NO_ROWS : wordsAt(outputs.left, leftCount).slice();
  });
}

/** The stored integer must be smaller in size. */
function limitOf(type: ColumnType, slotBytes: number): number {
  return type.kind === 'decimal' ? 10 ** type.precision : 2 ** (8 * slotBytes - 1);
}

function readNumbers(
  type: ColumnType,
  { kinds, rowCount }: BatchCells,
  { values, left, textBytes }: Outputs,
  slotBytes: number,
  { decimal }: Dialect,
  spelling: Spelling,
): number {
  const { strip, negative, parse, scale: implied = 0, round } = spelling;
  if (strip ?? negative ?? parse) {
    // A padded cell may be a null word or a key of the map, which only the general parser would notice.
    kernels.setSigns(loadSigns(strip), loadSigns(negative), parse === 'overpunch', !spelling.nulls && !spelling.map);
    kernels.unwrapAmounts(reserve(Math.min(textBytes, rowCount * LONGEST_CELL) + rowCount));
  }
  kernels.setRounding(ROUNDINGS.indexOf(round), true);
  const mark = decimal.current;
  kernels.setDecimalMark(mark.charCodeAt(0), decimal.readsAmbiguous, kinds ? copyIn(kinds.subarray(0, rowCount)) : 0);
  const scale = type.kind === 'decimal' ? type.scale - implied : -implied;
  const leftCount =
    type.kind === 'float' || type.kind === 'double'
      ? kernels.readFloats(values, left, slotBytes, implied)
      : kernels.readExactNumbers(values, left, slotBytes, scale, limitOf(type, slotBytes));
  if (kernels.guessedAtComma.value) decimal.dropPresumption();
  report(decimal, mark);
  return leftCount;
}

function loadSigns(signs: string[] = []): Address {
  const texts = signs.map((sign) => Buffer.from(sign)).sort((a, b) => b.length - a.length);
  return copyIn(plainTexts([...texts, Buffer.alloc(0)]));
}

/** An epoch is a number of microseconds with its decimal point moved. It is read as a typed number, in no dialect. */
function readEpochs({ kind }: ColumnType, { rowCount }: BatchCells, outputs: Outputs, spelling: Spelling): number {
  const { values, left } = outputs;
  const micros = kind === 'date' ? reserve(8 * rowCount) : values;
  kernels.setDecimalMark(0, true, reserveFilled(rowCount, CellKind.Number));
  kernels.setRounding(ROUNDINGS.indexOf(spelling.round), false);
  const leftCount = kernels.readExactNumbers(
    micros,
    left,
    8,
    6 - EPOCH_PLACES.get(spelling.parse!)!,
    MICROS_SINCE_YEAR_1,
  );
  return kind === 'date' ? kernels.microsToDays(micros, values, left, leftCount) : leftCount;
}

function readTimes({ kind }: ColumnType, { rowCount }: BatchCells, outputs: Outputs, dialect: Dialect): number {
  const { dateOrder, dottedOrder, zone } = dialect;
  const { values, left } = outputs;
  const order = dateOrder.current;
  kernels.setDateOrder(order === 'dmy', dottedOrder === 'dmy', dateOrder.readsAmbiguous);
  let leftCount: number;
  if (kind === 'date') leftCount = kernels.readDates(values, left);
  else if (kind === 'timestamptz' && zone) leftCount = readInZone(rowCount, outputs, zone);
  else leftCount = kernels.readTimestamps(values, left, kind === 'timestamptz', 0);
  report(dateOrder, order);
  return leftCount;
}

function readInZone(rowCount: number, { values, left }: Outputs, zone: NonNullable<Dialect['zone']>): number {
  const at = reserve(8 * rowCount);
  const seconds = new Float64Array(memory.buffer, at, rowCount).fill(NaN);
  const leftCount = kernels.readTimestamps(values, left, true, at);
  for (let row = 0; row < rowCount; row++) seconds[row] = Number.isNaN(seconds[row]) ? 0 : zone.offsetOf(seconds[row]);
  kernels.subtractOffsets(values, at);
  return leftCount;
}

/** Tells the convention how many cells proved the choice, and whether any was read by guessing. */
function report<T>(convention: Convention<T>, choice: T): void {
  if (kernels.guesses.value > 0) convention.resolve();
  convention.admit(choice, kernels.evidence.value);
}

/** A reader has already checked the JSON of nested cells. */
function uncheckedJson(column: BatchCells): Int32Array {
  return inWorkspace(() => {
    const { kinds, rowCount } = column;
    const left = reserve(4 * rowCount);
    loadCells(column, 0, rowCount);
    if (kinds) kernels.unmarkCells(copyIn(kinds.subarray(0, rowCount)), CellKind.Nested);
    return wordsAt(left, kernels.checkDocuments(left)).slice();
  });
}
