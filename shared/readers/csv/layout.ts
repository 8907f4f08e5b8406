import { MB } from '../../core/limits.js';
import { inWorkspace } from '../../core/workspace.js';
import { emptyFile } from '../detect.js';
import { bindHeader, commonest, findHeader, HEADER_SEARCH_LINES, type HeaderColumn, type TopRow } from '../header.js';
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
/** Rows below the lowest possible header show the table's shape. */
const SAMPLE_LINES = HEADER_SEARCH_LINES + 10;
/** The sample is held as strings, once for each delimiter, so it ends early when its rows are huge. */
const SAMPLE_BYTES = 2 * MB;

export interface CsvLayout {
  delimiter: number;
  columns: HeaderColumn[];
  /** The field count of a row. It differs from the header's when only one of the two ends in delimiters. */
  rowWidth: number;
}

interface SampleRow extends TopRow {
  next: number;
  nextLine: number;
}

/** The top of the file, as one delimiter splits it. */
interface Sample {
  delimiter: string;
  rows: SampleRow[];
  /** Whether more text would add rows. */
  wantsMore: boolean;
  /** The line after the rows, and whether an unclosed quote on it ended the sample. */
  endLine: number;
  isBroken: boolean;
}

interface RatedSample extends Sample {
  index: number;
  /** Compared in order; the greater is the better. */
  merits: number[];
}

/** Finds the delimiter and the header, and leaves the window at the first row below it. */
export async function readLayout(window: TextWindow, options: ReadOptions): Promise<CsvLayout> {
  const samples = await sampleTop(window, options);
  const rated = samples.filter(({ rows }) => rows.length > 0).map((sample) => judge(sample, options));
  if (rated.length === 0) throw noRows(samples[0], options);
  const { delimiter, rows, index, merits } = rated.reduce((best, next) => (isBetter(next, best) ? next : best));
  const brokenAtTop = samples.find((sample) => sample.isBroken && sample.rows.length === 0);
  if (brokenAtTop && merits[0] === 0 && merits[1] === 0) throw unclosedQuote(brokenAtTop.endLine);
  const header = rows[index];
  if (header.next - (rows[index - 1]?.next ?? 0) > options.limits.maxRecordBytes + 2) {
    throw recordTooLarge(header.line, options.limits);
  }
  const columns = bindHeader(rows, index, options);
  window.start = header.next;
  window.line = header.nextLine;
  return { delimiter: delimiter.charCodeAt(0), columns, rowWidth: rowWidthOf(columns, rows.slice(index + 1)) };
}

async function sampleTop(window: TextWindow, { format, limits }: ReadOptions): Promise<Sample[]> {
  for (;;) {
    await window.advance();
    const top = Buffer.from(window.bytes.subarray(0, Math.min(window.limit, SEP_LINE_BYTES)));
    const hint = SEP_LINE.exec(top.toString('latin1'));
    const stated = format.delimiter ?? hint?.[1];
    // With decimal commas, a file of one column must not fall back on the comma.
    const candidates = format.decimal === ',' ? [...DELIMITERS.slice(1), ','] : DELIMITERS;
    const samples = (stated === undefined ? candidates : [stated]).map((delimiter) =>
      inWorkspace(() => sample(window, delimiter, hint?.[0].length ?? 0, limits.maxColumns + 1)),
    );
    const isTooShort = ({ wantsMore, rows }: Sample): boolean =>
      wantsMore && (rows.length === 0 || window.end < SAMPLE_BYTES);
    if (window.end > limits.maxRecordBytes + 2 || !samples.some(isTooShort)) return samples;
  }
}

function sample(window: TextWindow, delimiter: string, from: number, maxFields: number): Sample {
  const scanner = new Scanner(window.bytes, window, delimiter.charCodeAt(0), maxFields);
  const rows: SampleRow[] = [];
  let line = from > 0 ? 2 : 1;
  for (let at = from; line <= SAMPLE_LINES || rows.length < 2;) {
    for (; at < window.limit && window.bytes[at] === LF; at++) line++;
    const record = at < window.limit ? scanner.scan(at) : undefined;
    if (!record || record.hasRunawayQuote) {
      const wantsMore = !record && !window.isLast;
      return { delimiter, rows, wantsMore, endLine: line, isBroken: at < window.limit && !wantsMore };
    }
    const nextLine = line + record.lineCount;
    const fields = record.extent > 0 ? scanner.fieldsOf(record) : [];
    const isBlank = rows.length > 0 ? fields.length === 0 : fields.every((field) => BARE_DELIMITERS.test(field));
    if (!isBlank) rows.push({ line, fields, next: record.next, nextLine });
    at = record.next;
    line = nextLine;
  }
  return { delimiter, rows, wantsMore: false, endLine: line, isBroken: false };
}

/** Rates a delimiter by how many wanted names it finds, then by how many rows have the header's width. */
function judge(sample: Sample, { wanted }: ReadOptions): RatedSample {
  const { rows } = sample;
  const { index, matches } = findHeader(rows, wanted);
  const width = rows[index].fields.length;
  const fits = ({ fields }: TopRow): boolean => fields.length >= width && fields.slice(width).join('') === '';
  const alike = width > 1 ? rows.slice(index).filter(fits).length : 0;
  return { ...sample, index, merits: [matches, alike, width] };
}

function isBetter(a: RatedSample, b: RatedSample): boolean {
  const differences = a.merits.map((merit, index) => merit - b.merits[index]);
  return (differences.find((difference) => difference !== 0) ?? 0) > 0;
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
