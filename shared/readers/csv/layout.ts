import type { FormatOptions } from '../../core/format-options.js';
import { kernels } from '../../core/kernels.js';
import { MB } from '../../core/limits.js';
import { inWorkspace } from '../../core/workspace.js';
import { emptyFile } from '../detect.js';
import {
  bindHeader,
  commonest,
  findHeader,
  HEADER_SEARCH_LINES,
  isDoubtful,
  LONGEST_PREAMBLE,
  dataRows,
  picksFields,
  type HeaderColumn,
  type TopRow,
  type Header,
} from '../header.js';
import { CR } from '../json/scanner.js';
import { LF } from '../lines.js';
import type { ReadOptions } from '../records.js';
import { recordTooLarge, unclosedQuote, Scanner } from './scanner.js';
import type { TextWindow } from './window.js';

/** In order of preference. */
const DELIMITERS = [',', ';', '\t', '|'];
/** Excel's hint. It pads the line with delimiters when it saves such a file again. */
// eslint-disable-next-line no-control-regex -- Any ASCII character but a quote or a line end can be a delimiter.
const SEP_LINE = /^"?sep=([\x01-\x09\x0b\x0c\x0e-!#-\x7f])"?[,;\t ]*(\r\n|\r|\n)/i;
/** A blank row of another delimiter, which is no header. */
const BARE_DELIMITERS = /^[,;\t|" ]*$/;
const SEP_LINE_BYTES = 4096;
/** A run of signs that could be a delimiter, such as ~|~ or ||. Those that names and values often have are left out. */
const SIGN_RUN = /[|~^¦§#@*:;,\t!$&+<=>{}[\]]{2,8}|[~^¦]/g;
const RUN_SEARCH_BYTES = 16 * 1024;
/** Rows below the lowest possible header show the table's shape. */
const ROWS_BELOW = 10;
/** The sample is held as strings, once for each delimiter, so it ends early when its rows are huge. */
const SAMPLE_BYTES = 2 * MB;

export interface CsvLayout {
  delimiter: string;
  hasHeader: boolean;
  columns: HeaderColumn[];
  /** The field count of a row. It differs from the header's when only one of the two ends in delimiters. */
  rowWidth: number;
}

/** Where a record starts, and its line. */
interface Place {
  next: number;
  nextLine: number;
}

interface SampleRow extends TopRow, Place {
  startsFooter: boolean;
}

/** The top of the file, as one delimiter splits it. */
interface Sample {
  delimiter: string;
  /** Below Excel's hint, if there is one. */
  top: Place;
  rows: SampleRow[];
  /** Whether more text would add rows. */
  wantsMore: boolean;
  /** The line after the rows, and whether an unclosed quote on it ended the sample. */
  endLine: number;
  isBroken: boolean;
}

interface RatedSample extends Sample {
  header: Header;
  /** Compared in order; the greater is the better. */
  merits: number[];
}

/** Finds the delimiter and the header, and leaves the window at the first row below it. */
export async function readLayout(window: TextWindow, options: ReadOptions): Promise<CsvLayout> {
  let best = await chooseDelimiter(window, options, HEADER_SEARCH_LINES);
  if (isDoubtful(best.header, options) && best.endLine > HEADER_SEARCH_LINES) {
    best = await chooseDelimiter(window, options, LONGEST_PREAMBLE);
  }
  const { delimiter, header, top } = best;
  const footer = best.rows.findIndex((row, index) => index >= header.end && row.startsFooter);
  const rows = best.rows.slice(0, footer < 0 ? undefined : Math.max(1, footer));
  const last = header.end > 0 ? rows[header.end - 1] : top;
  if (header.end > 0 && last.next - (rows[header.end - 2]?.next ?? 0) > options.limits.maxRecordBytes + 2) {
    throw recordTooLarge(rows[header.start].line, options.limits);
  }
  const columns = bindHeader(rows, header, options);
  window.start = last.next;
  window.line = last.nextLine;
  const rowWidth = rowWidthOf(columns, dataRows(rows, header, options.format));
  return { delimiter, hasHeader: header.end > 0, columns, rowWidth };
}

async function chooseDelimiter(window: TextWindow, options: ReadOptions, lines: number): Promise<RatedSample> {
  const samples = await sampleTop(window, options, lines + ROWS_BELOW);
  const rated = samples.filter(({ rows }) => rows.length > 0).map((sample) => rate(sample, options));
  if (rated.length === 0) throw noRows(samples[0], options);
  const best = rated.reduce((best, next) => (isBetter(next, best) ? next : best));
  const brokenAtTop = samples.find((sample) => sample.isBroken && sample.rows.length === 0);
  if (brokenAtTop && best.merits[0] === 0 && best.merits[1] === 0) throw unclosedQuote(brokenAtTop.endLine);
  return best;
}

async function sampleTop(window: TextWindow, options: ReadOptions, lines: number): Promise<Sample[]> {
  const { format, limits } = options;
  for (let isFilled = window.end > 0; ; isFilled = false) {
    if (!isFilled) await window.advance();
    const text = Buffer.from(window.bytes.buffer, window.bytes.byteOffset, window.limit);
    const hint = SEP_LINE.exec(text.toString('latin1', 0, SEP_LINE_BYTES));
    const top = { next: hint?.[0].length ?? 0, nextLine: hint ? 2 : 1 };
    const stated = format.delimiter ?? hint?.[1];
    // With decimal commas, a file of one column must not fall back on the comma.
    const usual = format.decimal === ',' ? [...DELIMITERS.slice(1), ','] : DELIMITERS;
    const candidates = stated === undefined ? [...usual, ...unusualDelimiters(text, format)] : [stated];
    const samples = candidates.map((delimiter) => inWorkspace(() => sample(window, delimiter, top, lines, options)));
    const isTooShort = ({ wantsMore, rows }: Sample): boolean =>
      wantsMore && (rows.length === 0 || window.end < SAMPLE_BYTES);
    if (window.end > limits.maxRecordBytes + 2 || !samples.some(isTooShort)) return samples;
  }
}

/** The two runs of signs that stand between words in the most lines. */
function unusualDelimiters(text: Buffer, { quote = '"', escape = '"' }: FormatOptions): string[] {
  const lineCounts = new Map<string, number>();
  for (const line of text.toString('utf8', 0, RUN_SEARCH_BYTES).split(/[\r\n]/)) {
    for (const run of new Set(line.match(SIGN_RUN))) {
      // In ~a~|~b~ the tildes are quotes.
      const isQuoting = line.startsWith(run[0]) && line.endsWith(run[0]) && !line.startsWith(run);
      if (!isQuoting && isDelimiterLike(run)) lineCounts.set(run, (lineCounts.get(run) ?? 0) + 1);
    }
  }
  const runs = [...lineCounts].filter(([run]) => !run.includes(quote || '"') && !run.includes(escape));
  return runs
    .sort((a, b) => b[1] - a[1])
    .slice(0, 2)
    .map(([run]) => run);
}

/** Not ",," (an empty field), nor "#," or "],[" (a plain delimiter beside a sign that belongs to a name). */
function isDelimiterLike(run: string): boolean {
  if (/^[,;\t]+$|^=+$/.test(run)) return false;
  return /^[|~^¦]+$|^(<.+>|\{.+\}|\[.+\])$/s.test(run) || run === [...run].reverse().join('');
}

function sample(window: TextWindow, delimiter: string, top: Place, lines: number, options: ReadOptions): Sample {
  const scanner = new Scanner(window.bytes, window, delimiter, options.format, options.limits.maxColumns + 1);
  const rows: SampleRow[] = [];
  let { next: at, nextLine: line } = top;
  for (let lineCount = line; lineCount <= lines || rows.length < 2;) {
    // Comments do not count towards the lines that are searched.
    while (at < window.limit && (window.bytes[at] === LF || kernels.skipComment(at) > at)) {
      at = kernels.skipComment(at);
      at += window.bytes[at] === CR && at + 1 < window.limit && window.bytes[at + 1] === LF ? 2 : 1;
      line++;
    }
    const startsFooter = at < window.limit && Boolean(kernels.startsFooter(at));
    const record = at < window.limit ? scanner.scan(at) : undefined;
    if (!record || record.hasRunawayQuote) {
      const wantsMore = !record && !window.isLast;
      return { delimiter, top, rows, wantsMore, endLine: line, isBroken: at < window.limit && !wantsMore };
    }
    const nextLine = line + record.lineCount;
    const fields = record.extent > 0 ? scanner.fieldsOf(record) : [];
    const isBlank = rows.length > 0 ? fields.length === 0 : fields.every((field) => BARE_DELIMITERS.test(field));
    if (!isBlank) rows.push({ line, fields, next: record.next, nextLine, startsFooter });
    at = record.next;
    line = nextLine;
    lineCount += record.lineCount;
  }
  return { delimiter, top, rows, wantsMore: false, endLine: line, isBroken: false };
}

/**
 * Rates a delimiter by how many wanted names it finds, then by how many rows have the header's width. With no header,
 * the rows that have the contract's width stand in for the names.
 */
function rate(sample: Sample, options: ReadOptions): RatedSample {
  const header = findHeader(sample.rows, options);
  const rows = header.end > 0 ? sample.rows.slice(header.start) : dataRows(sample.rows, header, options.format);
  const width = header.end > 0 ? header.names.length : commonest([0, ...rows.map(({ fields }) => fields.length)]);
  const countOf = (width: number): number =>
    width < 2 ? 0 : rows.filter(({ fields }) => fields.length >= width && fields.slice(width).join('') === '').length;
  const expected = picksFields(options) ? 0 : options.wanted.length;
  const matches = header.end > 0 ? header.matches : countOf(expected);
  return { ...sample, header, merits: [matches, countOf(width), width] };
}

function isBetter(a: RatedSample, b: RatedSample): boolean {
  const difference = a.merits.map((merit, index) => merit - b.merits[index]);
  if (DELIMITERS.includes(a.delimiter)) return (difference.find((each) => each !== 0) ?? 0) > 0;
  // An unusual delimiter must split the header. It wins a tie with a delimiter that is part of it, as | is of ~|~.
  const isLower = a.header.start > b.header.start && difference[0] === 0 && a.merits[2] < 3;
  if (a.merits[1] === 0 || isLower) return false;
  // Where it splits the header at the same places, a row that lacks it is a bad row, not proof against it.
  const isFullForm = a.delimiter.includes(b.delimiter) && a.header.end > 0 && difference[2] === 0;
  if (isFullForm && difference[0] >= 0) return true;
  return (difference.slice(0, 2).find((each) => each !== 0) ?? Number(a.delimiter.includes(b.delimiter))) > 0;
}

function noRows({ wantsMore, isBroken, endLine }: Sample, { limits }: ReadOptions): Error {
  if (isBroken) return unclosedQuote(endLine);
  return wantsMore ? recordTooLarge(endLine, limits) : emptyFile();
}

/**
 * Some exports end only the header, or only the rows, with a delimiter. One such row proves nothing, since an unquoted
 * delimiter in a value looks the same, so it must be the habit of the first rows.
 */
function rowWidthOf(columns: HeaderColumn[], rows: TopRow[]): number {
  if (rows.length === 0) return columns.length;
  const width = commonest(rows.map(({ fields }) => fields.length));
  const usual = rows.filter(({ fields }) => fields.length === width);
  if (2 * usual.length <= rows.length) return columns.length;
  if (width <= columns.length) return columns.slice(width).every(({ name }) => name === '') ? width : columns.length;
  const isPadding = usual.length > 1 && usual.every(({ fields }) => fields.slice(columns.length).join('') === '');
  // Such a row shows that the last column can be empty with no padding, so the wider rows may be shifted ones.
  const isContradicted = rows.some(({ fields }) => fields.length === columns.length && fields.at(-1) === '');
  return isPadding && !isContradicted ? width : columns.length;
}
