// The WebAssembly built from kernels/, where each function is described. Addresses come from workspace.ts.
import binary from '#kernels';

interface Memory {
  /** Replaced when the memory grows. */
  readonly buffer: ArrayBuffer;
  grow(pages: number): number;
}

/** Node has this global, but TypeScript describes it only together with the DOM. */
declare const WebAssembly: {
  Memory: new (size: { initial: number }) => Memory;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

export type Address = number;

/** Comes back as 0 or 1. */
type Flag = number;

interface Variable {
  value: number;
}

interface CellKernels {
  setCells(text: Address, starts: Address, ends: Address, valid: Address, count: number): void;
  markFilledCells(): void;
  unmarkCells(kinds: Address, kind: number): void;
  measureCells(): number;
  spanStart: Variable;
  spanEnd: Variable;
  packCells(out: Address, offset: number): Address;
  greatestIndex(order: Address, count: number): number;
  takeSlots(slots: Address, size: number, order: Address, count: number, out: Address): void;
  packSlots(slots: Address, kind: number, flags: Address, rows: number, out: Address): Address;
  unpackSlots(at: Address, kind: number, flags: Address, rows: number, slots: Address): Address;
  packRanges(starts: Address, ends: Address, flags: Address, rows: number, out: Address): Address;
  unpackRanges(at: Address, flags: Address, rows: number, starts: Address, ends: Address): Address;
}

interface CsvKernels {
  attachText(origin: Address, end: number): void;
  setDialect(delimiter: Address, length: number, quote: number, escape: number): void;
  setRowRules(comment: Address, commentBytes: number, footer: Address, footerBytes: number, pads: boolean): void;
  skipComment(from: number): number;
  startsFooter(from: number): Flag;
  unescapeField(start: Address, end: Address): Address;
  scanRecord(from: number, slot: Address, step: number, width: number): number;
  nextRecord: Variable;
  lineCount: Variable;
  extent: Variable;
  hasStrayQuote: Variable;
  hasRunawayQuote: Variable;
  scanRows(table: Address, stride: number, width: number, rowWidth: number, lines: Address, maxBytes: number): Flag;
  lengthOfRecord(): number;
  position: Variable;
  line: Variable;
  tableRow: Variable;
  hasUnescaped: Variable;
}

interface JsonKernels {
  setKeys(origin: Address, columns: Address, successors: Address): void;
  setTable(starts: Address, ends: Address, kinds: Address, rows: number, rewrites: Address): void;
  scanObjects(lines: Address, mostRows: number, isInArray: boolean, maxBytes: number, maxDepth: number): number;
  finishCells(count: number): void;
  runEnd: Variable;
  runLine: Variable;
  rewriteCount: Variable;
}

interface ValueKernels {
  setDecimalMark(mark: number, readsAmbiguous: boolean, kinds: Address): void;
  readExactNumbers(values: Address, left: Address, slotBytes: number, scale: number, limit: number): number;
  setRounding(mode: number, negativesToo: boolean): void;
  setSigns(strips: Address, negatives: Address, isOverpunched: boolean, trimsSpaces: boolean): void;
  unwrapAmounts(out: Address): void;
  readFloats(values: Address, left: Address, slotBytes: number, implied: number): number;
  readBinaryIntegers(
    values: Address,
    left: Address,
    slotBytes: number,
    isBigEndian: boolean,
    shift: number,
    limit: number,
  ): number;
  readBinaryFloats(values: Address, left: Address, slotBytes: number): number;
  setDateOrder(dayFirst: boolean, dottedDayFirst: boolean, readsAmbiguous: boolean): void;
  readDates(values: Address, left: Address): number;
  readTimestamps(values: Address, left: Address, isZoned: boolean, localTimes: Address): number;
  subtractOffsets(values: Address, offsets: Address): void;
  microsToDays(micros: Address, days: Address, left: Address, leftCount: number): number;
  findWords(indexes: Address): void;
  readWords(values: Address, left: Address, firstCount: number): number;
  dropWords(left: Address, count: number): number;
  checkDocuments(left: Address): number;
  evidence: Variable;
  guesses: Variable;
  guessedAtComma: Variable;
}

interface DictionaryKernels {
  startDictionary(table: Address, bits: number, entries: Address): void;
  addFixed(plain: Address, count: number, size: number, indices: Address): Address;
  addText(plain: Address, count: number, indices: Address): Address;
  dictionarySize: Variable;
  dictionaryBytes: Variable;
}

interface ParquetKernels {
  gatherFixed(slots: Address, stride: number, size: number, flags: Address, count: number, out: Address): Address;
  gatherCells(out: Address): Address;
  countOnes(flags: Address, count: number): number;
  findIntegerExtremes(start: Address, end: Address, size: number): void;
  findFloatExtremes(start: Address, end: Address, size: number): void;
  findDecimalExtremes(start: Address, end: Address, size: number): void;
  findTextExtremes(start: Address, end: Address): void;
  leastAt: Variable;
  greatestAt: Variable;
  countNaNs(start: Address, end: Address, size: number): number;
  encodeLevels(flags: Address, count: number, out: Address): Address;
  encodeIndices(indices: Address, count: number, bitWidth: number, out: Address): Address;
  packFlags(flags: Address, count: number, out: Address): Address;
  writeVarint(value: number, out: Address): Address;
  compressBlock(block: Address, size: number, out: Address): Address;
  compressCounter(block: Address, size: number, out: Address): Address;
  storeBlock(block: Address, size: number, out: Address): Address;
  uncompress(start: Address, end: Address, out: Address, outEnd: Address): Flag;
}

interface Kernels extends CellKernels, CsvKernels, JsonKernels, ValueKernels, DictionaryKernels, ParquetKernels {
  workspaceStart(): Address;
}

export const PAGE_BYTES = 64 * 1024;

/**
 * Only pages that are touched take up memory. This many suffice for all but huge records, which matters because once
 * any memory has grown, V8 checks every access to any typed array for a detached buffer.
 */
const INITIAL_PAGES = 768;

export const memory = new WebAssembly.Memory({ initial: INITIAL_PAGES });

export const kernels = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } }).exports as Kernels;
