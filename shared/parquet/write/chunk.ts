import type { Field } from '../../core/column-type.js';
import { kernels, memory, type Address } from '../../core/kernels.js';
import { bytesAt, inWorkspace, reserve, wordsAt } from '../../core/workspace.js';
import { schemaElementOf, type ColumnElement, type Levels } from '../schema.js';
import type { Region } from './compressor.js';
import { tryDictionary, type Dictionary } from './dictionary.js';
import { extremesOf, mergeExtremes } from './extremes.js';
import { ChunkPages } from './pages.js';
import { loadValues, plainBytesOf, valueSizeOf, type Piece } from './piece.js';
import { emptySummary, textLimitOf, type Summary } from './statistics.js';

export interface Column {
  field: Field;
  element: ColumnElement;
  /** See `valueSizeOf`. */
  valueSize: number;
  /** Of the open row group. */
  pieces: Piece[];
  /** For a leaf of a struct, list or map. */
  nesting: { path: string[]; levels: Levels } | undefined;
}

export function columnOf(field: Field, nesting?: Column['nesting']): Column {
  const element = schemaElementOf(field);
  return { field, element, valueSize: valueSizeOf(element), pieces: [], nesting };
}

/** A trial on less than this says nothing about the rest of the column. */
const TELLING_BYTES = 16 * 1024;

/**
 * Encodes one column of a row group: with a dictionary for as long as one pays, then in PLAIN pages. A whole chunk at
 * a time keeps the dictionary in the processor's cache, however many columns there are. The delta encodings are
 * smaller for sorted numbers, but Spark's vectorised Iceberg reader long refused them.
 */
export class Chunk {
  readonly pages = new ChunkPages();
  readonly summary: Summary = emptySummary();
  /** Nulls and indices take little room in a page, but a reader gives each a full slot. */
  private readonly pageRows: number;

  constructor(
    readonly column: Column,
    private readonly pageBytes: number,
    private readonly failedDictionaries: Set<number>,
  ) {
    this.pageRows = Math.ceil(pageBytes / 8);
  }

  /** The bytes of the pages. Each part lies in the workspace, so it must be copied before anything else is done. */
  *encode(): Iterable<Uint8Array> {
    const { pieces } = this.column;
    const { pieceCount, parts } = inWorkspace(() => this.encodeWithDictionary());
    yield* parts;
    for (const page of this.paginate(pieces.slice(pieceCount), plainBytesOf))
      yield inWorkspace(() => this.plainPage(page));
    this.summary.nullCount = pieces.reduce((sum, { rowCount, valueCount }) => sum + rowCount - valueCount, 0);
    this.summary.entryCount = totalOf(pieces, ({ rowCount }) => rowCount);
    this.summary.bytes = this.pages.compressedBytes;
  }

  private encodeWithDictionary(): { pieceCount: number; parts: Uint8Array[] } {
    const { field, element, valueSize, pieces } = this.column;
    const { failedDictionaries } = this;
    const dictionary = element.type !== 'BOOLEAN' && tryDictionary(pieces, valueSize, failedDictionaries.has(field.id));
    if (!dictionary) {
      if (totalOf(pieces, plainBytesOf) >= TELLING_BYTES) failedDictionaries.add(field.id);
      return { pieceCount: 0, parts: [] };
    }
    failedDictionaries.delete(field.id);
    return { pieceCount: dictionary.pieceCount, parts: this.dictionaryPages(dictionary) };
  }

  private dictionaryPages({ pieceCount, size, entries, entriesEnd, indices, bitWidth }: Dictionary): Uint8Array[] {
    const pieces = this.column.pieces.slice(0, pieceCount);
    const values = { start: entries, end: entriesEnd };
    this.observe(values);
    if (this.countNaNs(values) > 0) {
      for (const piece of pieces) this.summary.nanCount += inWorkspace(() => this.countNaNs(loadAll([piece])));
    }
    const parts = [inWorkspace(() => this.pages.addDictionary(size, values).slice())];
    let first = indices;
    for (const page of this.paginate(pieces, () => 0)) {
      const count = totalOf(page, ({ valueCount }) => valueCount);
      parts.push(
        inWorkspace(() => this.dataPage(page, 'RLE_DICTIONARY', encodeIndices(first, count, bitWidth)).slice()),
      );
      first += 2 * count;
    }
    return parts;
  }

  private plainPage(pieces: Piece[]): Uint8Array {
    const values = loadAll(pieces);
    this.observe(values);
    this.summary.nanCount += this.countNaNs(values);
    return this.dataPage(pieces, 'PLAIN', this.column.element.type === 'BOOLEAN' ? packBooleans(values) : values);
  }

  private dataPage(pieces: Piece[], encoding: 'PLAIN' | 'RLE_DICTIONARY', values: Region): Uint8Array {
    const rowCount = totalOf(pieces, (piece) => piece.rowCount);
    const { field, nesting } = this.column;
    if (nesting)
      return this.pages.addData(rowCount, encoding, encodeNestedLevels(pieces, rowCount, nesting.levels), values);
    const levels = field.required ? undefined : encodeLevels(pieces, rowCount);
    return this.pages.addData(rowCount, encoding, levels, values);
  }

  private paginate(pieces: Piece[], bytesOf: (piece: Piece) => number): Piece[][] {
    const pages: Piece[][] = [];
    let [rows, bytes] = [Infinity, 0];
    for (const piece of pieces) {
      if (rows >= this.pageRows || bytes >= this.pageBytes) {
        pages.push([]);
        rows = bytes = 0;
      }
      pages[pages.length - 1].push(piece);
      rows += piece.rowCount;
      bytes += bytesOf(piece);
    }
    return pages;
  }

  private observe(values: Region): void {
    const { summary, column } = this;
    const extremes = extremesOf(column.element, values, textLimitOf(column.field));
    summary.extremes = mergeExtremes(summary.extremes, extremes);
  }

  private countNaNs({ start, end }: Region): number {
    const { element, valueSize } = this.column;
    return element.type === 'FLOAT' || element.type === 'DOUBLE' ? kernels.countNaNs(start, end, valueSize) : 0;
  }
}

function totalOf(pieces: Piece[], measure: (piece: Piece) => number): number {
  return pieces.reduce((sum, piece) => sum + measure(piece), 0);
}

function loadAll(pieces: Piece[]): Region {
  const start = reserve(totalOf(pieces, plainBytesOf));
  return { start, end: pieces.reduce((at, piece) => loadValues(piece, at), start) };
}

function packBooleans({ start, end }: Region): Region {
  const out = reserve(end - start);
  return { start: out, end: kernels.packFlags(start, end - start, out) };
}

/** After their bit width. Runs are used only where they save space, so three bytes a value are enough. */
function encodeIndices(indices: Address, count: number, bitWidth: number): Region {
  const start = reserve(3 * count + 32);
  bytesAt(start, start + 1)[0] = bitWidth;
  return { start, end: kernels.encodeIndices(indices, count, bitWidth, start + 1) };
}

/** Definition levels as a page starts with them: after their length. */
function encodeLevels(pieces: Piece[], rowCount: number): Region {
  const flags = reserve(rowCount);
  const start = reserve(rowCount + 8);
  const target = bytesAt(flags, flags + rowCount).fill(1);
  let row = 0;
  for (const { valid, rowCount: count } of pieces) {
    if (valid) target.set(valid, row);
    row += count;
  }
  const end = kernels.encodeLevels(flags, rowCount, start + 4);
  wordsAt(start, 1)[0] = end - start - 4;
  return { start, end };
}

/** Repetition levels, if there are any, then definition levels: each after its length. */
function encodeNestedLevels(pieces: Piece[], count: number, { definition, repetition }: Levels): Region {
  const input = reserve(2 * count);
  const start = reserve(2 * (3 * count + 36));
  const levels = new Uint16Array(memory.buffer, input, count);
  let end = start;
  for (const [kind, greatest] of [['repetitions', repetition] as const, ['definitions', definition] as const]) {
    if (greatest === 0) continue;
    let entry = 0;
    for (const piece of pieces) {
      levels.set(piece[kind] ?? [], entry);
      entry += piece.rowCount;
    }
    const lengthAt = end;
    end = kernels.encodeIndices(input, count, 32 - Math.clz32(greatest), lengthAt + 4);
    new DataView(memory.buffer).setInt32(lengthAt, end - lengthAt - 4, true);
  }
  return { start, end };
}
