import { MB, type Limits } from '../../core/limits.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { checkRecordSize, CellKind, type Archive } from '../records.js';
import { reformatNumber, GENERAL, type NumberFormat } from './cell-number.js';
import { StringItem, trimFrom, writeText } from './cell-text.js';
import type { SharedStrings } from './shared-strings.js';
import type { Sheet, Workbook } from './workbook.js';
import { damagedWorkbook, nameCode, Token, XmlScanner } from './xml-scanner.js';

export interface OpenWorkbook extends Workbook {
  zip: Archive;
  strings: SharedStrings;
  limits: Limits;
}

/** Rows of a sheet, with neither its blank rows nor its blank cells. Valid until the next block is asked for. */
export interface RowBlock {
  text: TextBuffer;
  lines: number[];
  /** Row i has the cells from `firstCells[i]` to `firstCells[i + 1]`. */
  firstCells: number[];
  /** By cell. Each cell's text starts where the last one's ends. */
  columns: number[];
  kinds: number[];
  offsets: number[];
}

export const BLOCK_ROWS = 2048;
const BLOCK_BYTES = MB;
/** The most memory for blocks that wait for their shared strings. */
const WAITING_BYTES = 32 * MB;
const CELL_BYTES = 32;
const SHEET_COLUMNS = 16_384;
const [ROW, CELL, VALUE, FORMULA, INLINE, SHEET_DATA] = ['row', 'c', 'v', 'f', 'is', 'sheetData'].map(nameCode);
const [REFERENCE, STYLE, TYPE] = ['r', 's', 't'].map(nameCode);
const CELL_TYPES = ['n', 's', 'str', 'inlineStr', 'b', 'e', 'd'] as const;

/** Full blocks wait for each other while their shared strings lie scattered on disk. Smaller ones never read ahead. */
export async function* readRowBlocks(book: OpenWorkbook, sheet: Sheet, blockRows: number): AsyncGenerator<RowBlock> {
  const { strings } = book;
  const chunks = book.zip.stream(sheet.part)[Symbol.asyncIterator]();
  const xml = new XmlScanner(chunks, `the sheet "${sheet.name}"`, book.limits);
  const reader = new RowReader(xml, book, blockRows);
  const blocks: RowBlock[] = [];
  try {
    for (let hasMore = true; hasMore;) {
      let [count, bytes] = [0, 0];
      do {
        const block = (blocks[count++] ??= emptyBlock());
        reader.startBlock(block);
        while (hasMore && !reader.fill()) hasMore = await xml.refill();
        bytes += block.text.bytes.length + CELL_BYTES * block.columns.length;
      } while (
        hasMore &&
        blockRows === BLOCK_ROWS &&
        strings.isScattered &&
        bytes + strings.memoryBytes < WAITING_BYTES
      );
      await strings.settle();
      blocks.length = count;
      yield* blocks.filter(({ lines }) => lines.length > 0);
    }
  } finally {
    await chunks.return?.();
  }
}

function emptyBlock(): RowBlock {
  return { text: new TextBuffer(), lines: [], firstCells: [0], columns: [], kinds: [], offsets: [0] };
}

export function fieldsOf({ text, firstCells, columns, offsets }: RowBlock, row: number): string[] {
  const fields = new Array<string>(columns[firstCells[row + 1] - 1] + 1).fill('');
  for (let cell = firstCells[row]; cell < firstCells[row + 1]; cell++) {
    fields[columns[cell]] = text.bytes.toString('utf8', offsets[cell], offsets[cell + 1]);
  }
  return fields;
}

class RowReader {
  private block = emptyBlock();
  private cellCount = 0;
  private readonly inlineString = new StringItem();
  /** The innermost of the elements that matter. Others have the same names outside the sheet's data. */
  private inside = 0;
  private line = 0;
  private isLineGuessed = false;
  private column = -1;
  private type: (typeof CELL_TYPES)[number] = 'n';
  private format: NumberFormat = GENERAL;
  private hasFormula = false;
  private hasValue = false;

  constructor(
    private readonly xml: XmlScanner,
    private readonly book: OpenWorkbook,
    private readonly blockRows: number,
  ) {}

  startBlock(block: RowBlock): void {
    this.block = block;
    block.text.length = block.lines.length = this.cellCount = 0;
  }

  /** True when the block is full, false when the scanner needs more. */
  fill(): boolean {
    const { xml, block } = this;
    for (let token = xml.next(); token !== Token.More; token = xml.next()) {
      if (this.inside === INLINE && (token !== Token.Close || xml.name !== INLINE)) {
        this.inlineString.take(token, xml, block.text);
      } else if (token === Token.Open) this.open(xml.name);
      else if (token === Token.Text) {
        if (this.inside === VALUE) writeText(xml, block.text);
      } else if (xml.name === this.inside && this.close()) return true;
    }
    this.checkRowSize();
    return false;
  }

  private open(name: number): void {
    const { inside } = this;
    if (inside === CELL) {
      if (name === FORMULA) this.hasFormula = true;
      if (name !== VALUE && name !== INLINE) return;
      // A cell may give its inline text as a value too.
      this.block.text.length = this.block.offsets[this.cellCount];
      if (name === INLINE) this.type = 'inlineStr';
      this.hasValue = true;
    } else if (name === CELL && inside === ROW) this.openCell();
    else if (name === ROW && inside === SHEET_DATA) this.openRow();
    else if (inside !== 0 && (name === CELL || name === ROW)) this.fail('a row or cell is out of place');
    else if (name !== SHEET_DATA) return;
    this.inside = name;
  }

  private close(): boolean {
    const { inside, block } = this;
    this.inside = inside === CELL ? ROW : inside === ROW ? SHEET_DATA : inside === SHEET_DATA ? 0 : CELL;
    if (inside === CELL) this.closeCell();
    if (inside !== ROW || this.cellCount === block.firstCells[block.lines.length]) return false;
    block.firstCells[block.lines.push(this.line)] = this.cellCount;
    return block.lines.length >= this.blockRows || block.text.length >= BLOCK_BYTES;
  }

  private openRow(): void {
    const { xml } = this;
    this.isLineGuessed = !xml.find(REFERENCE);
    const line = this.isLineGuessed ? this.line + 1 : integerAt(xml.bytes, xml.start, xml.end);
    if (line <= this.line) this.fail('its rows are out of order');
    this.line = line;
    this.column = -1;
  }

  private openCell(): void {
    const { xml } = this;
    const column = xml.find(REFERENCE) ? this.readReference() : this.column + 1;
    if (column <= this.column || column >= SHEET_COLUMNS) this.fail('its cells are out of order');
    this.column = column;
    this.type = xml.find(TYPE) ? this.readType() : 'n';
    this.format = this.book.formats[xml.find(STYLE) ? integerAt(xml.bytes, xml.start, xml.end) : 0] ?? GENERAL;
    this.hasFormula = this.hasValue = false;
  }

  private readReference(): number {
    const { bytes, start, end } = this.xml;
    let column = 0;
    let at = start;
    for (; at < end && bytes[at] > 0x40; at++) column = column * 26 + (bytes[at] & 0x1f);
    if (this.isLineGuessed) this.line = Math.max(this.line, integerAt(bytes, at, end));
    return column - 1;
  }

  private readType(): (typeof CELL_TYPES)[number] {
    const { bytes, start, end } = this.xml;
    for (const type of CELL_TYPES) if (type.length === end - start && type.charCodeAt(0) === bytes[start]) return type;
    return this.fail('a cell has an unknown type');
  }

  private closeCell(): void {
    const { text, offsets, columns, kinds } = this.block;
    const start = offsets[this.cellCount];
    trimFrom(text, start);
    const kind = this.isUncomputed(start) ? this.markUncomputed(start) : this.reformat(start);
    if (text.length === start) return;
    columns[this.cellCount] = this.column;
    kinds[this.cellCount] = kind;
    offsets[++this.cellCount] = text.length;
    this.checkRowSize();
  }

  /** Libraries that cannot compute a formula store nothing for it, or a zero that Excel is asked to replace. */
  private isUncomputed(start: number): boolean {
    if (!this.hasFormula) return false;
    const { bytes, length } = this.block.text;
    if (length === start) return !this.hasValue || (this.type !== 'str' && this.type !== 'inlineStr');
    return this.book.awaitsCalculation && this.type === 'n' && length === start + 1 && bytes[start] === 0x30;
  }

  private markUncomputed(start: number): number {
    this.block.text.length = start;
    this.block.text.text('a formula with no saved result (open the workbook in Excel and save it)');
    return CellKind.Error;
  }

  private reformat(start: number): number {
    const { text } = this.block;
    if (text.length === start) return CellKind.Null;
    switch (this.type) {
      case 'n':
        return reformatNumber(text, start, this.format, this.book.dateSystem);
      case 's': {
        const index = integerAt(text.bytes, start, text.length);
        text.length = start;
        return this.book.strings.write(index, text) ? CellKind.Text : this.fail('the text of a cell is missing');
      }
      case 'b':
        return reformatBoolean(text, start);
      case 'd':
        return CellKind.Temporal;
      case 'e':
        return CellKind.Error;
      default:
        return CellKind.Text;
    }
  }

  private checkRowSize(): void {
    const { text, offsets, firstCells, lines } = this.block;
    checkRecordSize(text.length - offsets[firstCells[lines.length]], this.book.limits, this.line);
  }

  private fail(reason: string): never {
    throw damagedWorkbook(reason, this.line || undefined);
  }
}

function reformatBoolean(text: TextBuffer, start: number): number {
  const stored = text.bytes.toString('latin1', start, text.length).toLowerCase();
  if (!['0', '1', 'false', 'true'].includes(stored)) return CellKind.Error;
  text.length = start;
  text.text(String(stored === '1' || stored === 'true'));
  return CellKind.Boolean;
}

/** -1 unless the bytes are one to nine digits. */
function integerAt(bytes: Uint8Array, start: number, end: number): number {
  if (end === start || end - start > 9) return -1;
  let value = 0;
  for (let at = start; at < end; at++) {
    if (bytes[at] < 0x30 || bytes[at] > 0x39) return -1;
    value = value * 10 + bytes[at] - 0x30;
  }
  return value;
}
