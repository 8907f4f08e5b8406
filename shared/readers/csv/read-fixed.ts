// Reads fixed-width text, in which each column has the same characters of every line.
import { isAscii } from 'node:buffer';
import type { Position } from '../../core/format-options.js';
import { MB } from '../../core/limits.js';
import { findHeader } from '../header.js';
import { LF, CR } from '../json/scanner.js';
import { rowTooLarge, type ReadOptions, type RecordBatch, type MisshapenRecord } from '../records.js';
import { TextWindow } from './window.js';

const BATCH_CELLS = 256 * 1024;
const MAX_BATCH_ROWS = 16 * 1024;
const MAX_BATCH_MISSHAPEN = 1000;
const SPACE = 0x20;
const FORM_FEED = 0x0c;

interface Field {
  /** Offsets in characters, from 0. */
  start: number;
  end: number;
  isText: boolean;
}

type Objection = { code: string; message: string };

/** A line that is no row, such as the trailer, is a misshapen record whose one field is the whole line. */
export async function* readFixed(
  utf8: AsyncIterable<Uint8Array>,
  options: ReadOptions,
  windowBytes: number = MB,
): AsyncIterable<RecordBatch> {
  const window = new TextWindow(utf8, windowBytes);
  const cutter = new LineCutter(window, options);
  try {
    while (!window.isLast) {
      if (window.end - window.start > options.limits.maxRecordBytes + 1) throw rowTooLarge(options.limits, window.line);
      await window.advance();
      for (cutter.needsText = false; window.start < window.limit && !cutter.needsText;) {
        const batch = cutter.nextBatch();
        yield batch;
        if (!cutter.isAtFooter) continue;
        yield { ...batch, rowCount: 0, misshapen: [], skipped: await window.skipRest() };
        return;
      }
    }
  } finally {
    await window.close();
  }
}

class LineCutter {
  isAtFooter = false;
  needsText = false;
  private readonly fields: Field[];
  /** Where the last field ends. */
  private readonly width: number;
  private readonly lines: Float64Array;
  private readonly starts: Int32Array[];
  private readonly ends: Int32Array[];
  private readonly marks: { comment?: Buffer; footer?: Buffer; trailer?: Buffer; kept?: Buffer[] };
  private headerRows: number | undefined;
  /** The first row shows whether the lines go on past the contract's last column. */
  private firstLength: number | undefined;
  private hasWarned = false;
  private text: Buffer = Buffer.alloc(0);
  /** For a line that is not ASCII, where each character starts, and then where the line ends. */
  private offsets: number[] | undefined;

  constructor(
    private readonly window: TextWindow,
    private readonly options: ReadOptions,
  ) {
    const { wanted, format } = options;
    this.fields = wanted.map(({ position, isText = false }) => ({ ...spanOf(position), isText }));
    this.width = Math.max(0, ...this.fields.map(({ end }) => end));
    const maxRows = Math.min(MAX_BATCH_ROWS, Math.ceil(BATCH_CELLS / (wanted.length + 1)));
    this.lines = new Float64Array(maxRows);
    this.starts = wanted.map(() => new Int32Array(maxRows));
    this.ends = wanted.map(() => new Int32Array(maxRows));
    const bytesOf = (text?: string): Buffer | undefined => (text === undefined ? undefined : Buffer.from(text));
    const [comment, footer, trailer] = [format.comment, format.footer, format.trailer?.startsWith].map(bytesOf);
    this.marks = { comment, footer, trailer, kept: format.records?.keep.map((type) => Buffer.from(type)) };
    this.headerRows = format.headerRows;
  }

  nextBatch(): RecordBatch {
    const { window, lines, marks } = this;
    const { limits, wanted } = this.options;
    const text = (this.text = Buffer.from(window.bytes.buffer, window.bytes.byteOffset, window.limit));
    const isAllAscii = isAscii(text.subarray(window.start));
    const misshapen: MisshapenRecord[] = [];
    const firstLine = window.line;
    let [rowCount, nextLf, nextCr] = [0, -1, -1];
    while (window.start < text.length && rowCount < lines.length && misshapen.length < MAX_BATCH_MISSHAPEN) {
      const { line } = window;
      // A printed report starts each page with a form feed, which takes no place in the line.
      const start = window.start + Number(text[window.start] === FORM_FEED);
      if (nextLf < start) nextLf = indexOrEnd(text, LF, start);
      if (nextCr < start) nextCr = indexOrEnd(text, CR, start);
      const end = Math.min(nextLf, nextCr);
      if (end - start > limits.maxRecordBytes) throw rowTooLarge(limits, line);
      const first = skipSpaces(text, start, end);
      if ((this.isAtFooter = hasAt(text, start, marks.footer) || hasAt(text, first, marks.footer))) break;
      const isTrailer = !marks.kept && hasAt(text, start, marks.trailer) && this.endsTable(end);
      if (this.needsText) break;
      window.start = end + (text[end] === CR && text[end + 1] === LF ? 2 : 1);
      window.line++;
      if (first === end || hasAt(text, start, marks.comment)) continue;
      this.offsets = isAllAscii ? undefined : characterOffsets(text, start, end);
      this.cut(start, end, rowCount);
      if (this.isHeader(rowCount)) continue;
      const objection = isTrailer ? TRAILER : this.objectionTo(start, end, line, rowCount);
      if (objection) misshapen.push({ problem: { ...objection, line }, fields: [text.toString('utf8', start, end)] });
      else lines[rowCount++] = line;
    }
    const columns = wanted.map(({ names: [name] }, index) => {
      return {
        name,
        wanted: index,
        firstLine,
        bytes: text,
        starts: this.starts[index],
        ends: this.ends[index],
        kinds: undefined,
      };
    });
    return { isGrid: true, rowCount, lines, columns, misshapen };
  }

  /** Whether no record follows the line that ends here. A row may start like the trailer, so only that tells them apart. */
  private endsTable(at: number): boolean {
    const { text, marks } = this;
    for (let isComment = false; at < text.length; at++) {
      const isLineEnd = text[at] === LF || text[at] === CR;
      isComment = !isLineEnd && (isComment || hasAt(text, at, marks.comment));
      if (!isLineEnd && !isComment && text[at] !== SPACE) return hasAt(text, at, marks.footer);
    }
    this.needsText = !this.window.isLast;
    return true;
  }

  /** This sees every value, so it only finds offsets. */
  private cut(start: number, end: number, row: number): void {
    const { text, fields, starts, ends } = this;
    for (let index = 0; index < fields.length; index++) {
      let last = this.offsetOf(fields[index].end, start, end);
      const first = skipSpaces(text, this.offsetOf(fields[index].start, start, end), last);
      while (last > first && text[last - 1] === SPACE) last--;
      starts[index][row] = first;
      ends[index][row] = last;
    }
  }

  private offsetOf(character: number, start: number, end: number): number {
    const { offsets } = this;
    return offsets ? offsets[Math.min(character, offsets.length - 1)] : Math.min(start + character, end);
  }

  /** Unless the contract says, only a first line that names most of the columns is a header. */
  private isHeader(row: number): boolean {
    if (this.headerRows === undefined) {
      const { wanted } = this.options;
      const fields = wanted.map((_, at) => this.text.toString('utf8', this.starts[at][row], this.ends[at][row]));
      this.headerRows = Number(2 * findHeader([{ line: 1, fields }], { wanted, format: {} }).matches > wanted.length);
    }
    return this.headerRows > 0 && this.headerRows-- > 0;
  }

  private objectionTo(start: number, end: number, line: number, row: number): Objection | undefined {
    const { text, width } = this;
    const { records } = this.options.format;
    if (records && !this.isKept(spanOf(records.position), start, end)) return OTHER_TYPE;
    const length = this.offsets ? this.offsets.length - 1 : end - start;
    if (length < width && !this.mayEndAt(length, start, end, row)) {
      const remedy = this.options.format.padsShortRows
        ? 'It ends inside a value, so it may have been cut short.'
        : 'If its last fields are left out, set format.short_rows to pad. If it is not data, declare it in ' +
          'format.trailer, format.footer, format.comment or format.records.';
      return {
        code: 'wrong_line_length',
        message: `The line has ${length} characters, but the columns need ${width}. ${remedy}`,
      };
    }
    const goesOn = length > width && skipSpaces(text, this.offsetOf(width, start, end), end) < end;
    this.firstLength ??= length;
    if (!goesOn) return undefined;
    const cause = `The line goes on past character ${width}, where the last column ends`;
    // The window ends the last line itself.
    const isWholeFile = line === 1 && this.window.isLast && end + 1 === text.length;
    if (isWholeFile && length >= 2 * width && !this.options.allowsOtherColumns) {
      const remedy =
        'If it holds several records, they need a line end each. If it is one record, set new_columns to ignore.';
      return { code: 'wrong_line_length', message: `${cause}, and the file has no line end. ${remedy}` };
    }
    if (this.firstLength <= width && !this.options.allowsOtherColumns) {
      const remedy = 'Add a column for the rest, or set new_columns to ignore.';
      return {
        code: 'wrong_line_length',
        message: `${cause}, and the first row does not. Its values may have shifted. ${remedy}`,
      };
    }
    if (!this.hasWarned)
      this.options.warn({ code: 'text_ignored', line, message: `${cause}. The rest is not loaded.` });
    this.hasWarned = true;
    return undefined;
  }

  private isKept({ start: from, end: to }: Omit<Field, 'isText'>, start: number, end: number): boolean {
    const { text } = this;
    const last = this.offsetOf(to, start, end);
    const first = skipSpaces(text, this.offsetOf(from, start, end), last);
    for (const type of this.marks.kept ?? []) {
      if (hasAt(text, first, type) && skipSpaces(text, first + type.length, last) === last) return true;
    }
    return false;
  }

  /** Editors and exports drop a line's trailing spaces, so it may end inside a text. A number that was cut would be misread. */
  private mayEndAt(length: number, start: number, end: number, row: number): boolean {
    const { padsShortRows = false } = this.options.format;
    return this.fields.every((field, index) => {
      if (field.end <= length || (field.isText && field.start < length)) return true;
      const part = this.text.toString('latin1', this.offsetOf(field.start, start, end), end);
      return padsShortRows && (this.starts[index][row] === this.ends[index][row] || !/^( |0\d)/.test(part));
    });
  }
}

/** Validation skips such lines, takes one for the trailer, and rejects the others with their types. */
const OTHER_TYPE = { code: 'unknown_record_type', message: 'The record is of a type that is not kept.' };
const TRAILER = { code: 'repeated_trailer', message: 'This line starts like the trailer.' };

function spanOf(position: Position = 1): Omit<Field, 'isText'> {
  const [first, last] = typeof position === 'number' ? [position, position] : position;
  return { start: first - 1, end: last };
}

function indexOrEnd(text: Buffer, byte: number, from: number): number {
  const at = text.indexOf(byte, from);
  return at < 0 ? text.length : at;
}

function skipSpaces(text: Buffer, at: number, end: number): number {
  while (at < end && text[at] === SPACE) at++;
  return at;
}

function hasAt(text: Buffer, at: number, mark: Buffer | undefined): boolean {
  if (!mark) return false;
  for (let index = 0; index < mark.length; index++) if (text[at + index] !== mark[index]) return false;
  return true;
}

/** Undefined when each byte is a character. */
function characterOffsets(text: Buffer, start: number, end: number): number[] | undefined {
  let at = start;
  while (at < end && text[at] < 0x80) at++;
  if (at === end) return undefined;
  const offsets: number[] = [];
  for (at = start; at <= end; at++) if (text[at] >> 6 !== 2) offsets.push(at);
  return offsets;
}
