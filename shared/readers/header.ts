import { BadFileError } from '../core/errors.js';
import { fieldAt, type FormatOptions } from '../core/format-options.js';
import { limitSetting, type Limits } from '../core/limits.js';
import { plural } from '../core/wording.js';
import { bindNames, nameMatcher } from './names.js';
import type { CellColumn, ReadOptions, WantedColumn } from './records.js';

/** The header is looked for this far down, and as far as the longest preamble only if none is found. */
export const HEADER_SEARCH_LINES = 50;
export const LONGEST_PREAMBLE = 500;

/** A row near the top of a table, as text. Blank rows are left out. */
export interface TopRow {
  line: number;
  fields: string[];
}

export type HeaderColumn = Pick<CellColumn, 'name' | 'wanted' | 'firstLine' | 'isIgnored' | 'isRecordType'>;

export interface Header {
  /** Empty when the table has no header. */
  names: string[];
  /** It takes the rows from `start` up to `end`, and the data follows. */
  start: number;
  end: number;
  /** How many wanted columns it names. */
  matches: number;
}

type Layout = Pick<ReadOptions, 'wanted' | 'format'>;

const NO_HEADER: Header = { names: [], start: 0, end: 0, matches: 0 };

/**
 * Picks the header among the first rows, of which there must be at least one. The best match wins, so that validation
 * can name what is missing; where no row names a wanted column, the table's shape decides.
 */
export function findHeader(rows: TopRow[], { wanted, format }: Layout): Header {
  const { headerRows, records } = format;
  if (headerRows === 0) return NO_HEADER;
  const height = Math.min(headerRows ?? 1, rows.length);
  const headers = rows.slice(0, rows.length - height + 1).map((_, start): Header => {
    return { names: joinRows(rows.slice(start, start + height)), start, end: start + height, matches: 0 };
  });
  if (records?.header !== undefined) {
    const header = headers.find(({ start }) => fieldAt(rows[start].fields, records.position) === records.header);
    return header ? (bestMatch([header], wanted) ?? header) : NO_HEADER;
  }
  // A record of data may hold a value that is also a column's name.
  const mayBeHeader = (header: Header): boolean =>
    !records?.keep.includes(fieldAt(rows[header.start].fields, records.position)) ||
    2 * (bestMatch([header], wanted)?.matches ?? 0) > wanted.length;
  const best = bestMatch(headers.filter(mayBeHeader), wanted);
  // Typed records often have no line of names, only a first record with the file's date.
  if (best ?? (records && headerRows === undefined)) return best ?? NO_HEADER;
  let start = Math.min(headerByShape(rows), headers.length - 1);
  // An upper row can be too empty to span the table. The rows below the one that does are then data.
  for (let left = height - 1; left > 0 && start > 0 && hasNumber(rows[start + height - 1]); left--) start--;
  return headers[start];
}

/** Whether it is worth looking further down for a better header. */
export function isDoubtful({ matches }: Header, { wanted, format }: Layout): boolean {
  return format.headerRows !== 0 && 2 * matches <= wanted.length;
}

/** An empty cell above the last row repeats the one to its left, unless a new group starts in a row above it. */
function joinRows(rows: TopRow[]): string[] {
  if (rows.length === 1) return rows[0].fields.map((field) => field.trim());
  const groups = new Array<string>(rows.length).fill('');
  return Array.from({ length: Math.max(...rows.map(({ fields }) => fields.length)) }, (_, position) => {
    const own = rows.map(({ fields }) => fields.at(position)?.trim() ?? '');
    const first = own.findIndex((text) => text !== '');
    if (first < 0) return '';
    groups.splice(first, rows.length, ...own.slice(first));
    return groups.filter((text, row) => text !== '' && text !== groups[row - 1]).join(' ');
  });
}

/** The rows below the header that are of a type that is kept. */
export function dataRows(rows: TopRow[], { end }: Header, { records, trailer }: FormatOptions): TopRow[] {
  const below = rows.slice(end, end + HEADER_SEARCH_LINES);
  if (records) return below.filter(({ fields }) => records.keep.includes(fieldAt(fields, records.position)));
  return end > 0 || !trailer ? below : below.filter(({ fields }) => !fields[0].startsWith(trailer.startsWith));
}

/** The table's columns in file order; an unnamed one has the name ''. Warns of the rows above the header. */
export function bindHeader(rows: TopRow[], header: Header, options: ReadOptions): HeaderColumn[] {
  const { records } = options.format;
  const data = dataRows(rows, header, options.format);
  if (records?.header !== undefined && header.end === 0) {
    const message = `The file has no header record of type "${records.header}". Correct or remove format.records.header.`;
    throw new BadFileError('missing_header', message, { line: rows[0].line });
  }
  const columns = header.end > 0 ? bindByName(rows, header, data, options) : bindInOrder(rows[0].line, data, options);
  const type = typeof records?.position === 'number' ? columns.at(records.position - 1) : undefined;
  if (type) Object.assign(type, { isRecordType: true, isIgnored: type.wanted < 0 });
  const above = rows.slice(0, header.start);
  const titles = above.filter(({ fields }) => !records?.skip.includes(fieldAt(fields, records.position)));
  const lost = above.find(({ fields }) => records?.keep.includes(fieldAt(fields, records.position)));
  if (lost) {
    const message = 'A record of data stands above the header. If the file has no header, set format.header to false.';
    throw new BadFileError('missing_header', message, { line: lost.line });
  }
  if (titles.length > 0) {
    options.warn({
      code: 'title_rows_skipped',
      line: titles[0].line,
      value: titles[0].fields.join(' ').trim().slice(0, 100),
      message: `Skipped ${plural(titles.length, 'row')} above the header on line ${rows[header.start].line}.`,
    });
  }
  return columns;
}

function bindByName(rows: TopRow[], header: Header, data: TopRow[], options: ReadOptions): HeaderColumn[] {
  const { wanted, limits, allowsOtherColumns } = options;
  const { line } = rows[header.start];
  const placed = new Map(
    wanted.flatMap(({ position }, index) => (typeof position === 'number' ? [[position, index]] : [])),
  );
  // A last field with no name may lack its delimiter in the header too.
  const widest = Math.max(0, ...data.map(({ fields }) => fields.length));
  const width = Math.max(header.names.length, ...[...placed.keys()].filter((position) => position <= widest));
  checkColumnCount(width, limits, line);
  const names = Array.from({ length: width }, (_, at) => header.names.at(at) ?? '');
  const indexes = bindNames(
    names.map((name, at) => (placed.has(at + 1) ? '' : name)),
    wanted.map((column) => (typeof column.position === 'number' ? { names: [] } : column)),
    line,
    allowsOtherColumns,
  );
  return names.map((name, at) => ({ name, wanted: placed.get(at + 1) ?? indexes[at], firstLine: line }));
}

/** With no header, a column that has no position takes the field after that of the column before it. */
export function positionsInOrder(wanted: WantedColumn[]): number[] {
  let last = 0;
  return wanted.map(({ position }) => (last = typeof position === 'number' ? position : last + 1));
}

/** A contract that gives positions picks its fields, and the others are no surprise. */
export function picksFields({ wanted }: Layout): boolean {
  return wanted.some(({ position }) => position !== undefined);
}

function bindInOrder(line: number, data: TopRow[], options: ReadOptions): HeaderColumn[] {
  const { wanted, format, limits, allowsOtherColumns } = options;
  const positions = positionsInOrder(wanted);
  const needed = Math.max(0, ...positions);
  const picks = picksFields(options);
  const widths = data.map(({ fields }) => fields.length);
  const usual = data.length === 0 ? needed : format.padsShortRows ? Math.max(needed, ...widths) : commonest(widths);
  const mayDiffer = usual < needed ? !widths.includes(needed) : picks || allowsOtherColumns || needed === 0;
  const width = mayDiffer ? usual : needed;
  checkColumnCount(width, limits, line);
  return Array.from({ length: width }, (_, at) => {
    const index = positions.indexOf(at + 1);
    const name = index < 0 ? `field ${at + 1}` : wanted[index].names[0];
    return { name, wanted: index, firstLine: line, isIgnored: index < 0 && picks };
  });
}

export function checkColumnCount(count: number, limits: Limits, line?: number): void {
  if (count <= limits.maxColumns) return;
  const message = `The file has more than ${limits.maxColumns} columns. Send fewer, or raise ${limitSetting('maxColumns')}.`;
  throw new BadFileError('too_many_columns', message, { line });
}

function bestMatch(headers: Header[], wanted: WantedColumn[]): Header | undefined {
  if (wanted.length === 0) return undefined;
  const match = nameMatcher(wanted);
  let best: Header | undefined;
  for (const header of headers) {
    const names = header.names.filter((name) => name !== '');
    const matches = match(names).wanted.filter((found) => found >= 0).length;
    if (matches <= (best?.matches ?? 0)) continue;
    best = { ...header, matches };
    // Stop at a good header. A better match below it would start a second table, and the first would be lost.
    const convincing = matches > 1 && matches === names.length && 2 * matches > wanted.length;
    if (convincing || matches === wanted.length) break;
  }
  return best;
}

/** The first row that spans the table. Titles are narrower than the table, or mostly empty. */
function headerByShape(rows: TopRow[]): number {
  const width = commonest(rows.map((row) => row.fields.length));
  const extent = commonest(rows.map(extentOf));
  const belowPreamble = headerBelowPreamble(rows, extent);
  if (belowPreamble > 0) return belowPreamble;
  const spans = (row: TopRow): boolean => {
    const filled = namesOf(row).length;
    const isPaddedTitle = width > 2 && filled === 1 && rows.some((other) => namesOf(other).length > 2);
    const isWide = row.fields.length >= width || (extent > 1 && extentOf(row) >= extent);
    return isWide && extentOf(row) >= extent && 2 * filled >= extent && !isPaddedTitle;
  };
  const index = Math.max(0, rows.findIndex(spans));
  // A header that lacks its last names is narrower than its rows. The rows can be told from it by their numbers.
  const above = rows[index - 1] as TopRow | undefined;
  if (above && hasNumber(rows[index]) && !/\d/.test(above.fields.join('')) && 2 * namesOf(above).length > extent) {
    return index - 1;
  }
  return index;
}

/** A preamble with more lines than the table sets the usual extent. The table then shows as a step up in width. */
function headerBelowPreamble(rows: TopRow[], usualExtent: number): number {
  let widestAbove = 0;
  return rows.findIndex((row, index) => {
    const [above, extent, next] = [widestAbove, extentOf(row), rows.slice(index + 1, index + 4)];
    widestAbove = Math.max(above, extent);
    const isStepUp = index > 1 && extent > Math.max(above, usualExtent) && next.length > 0;
    const isFollowed = 2 * next.filter((other) => extentOf(other) > above).length > next.length;
    return isStepUp && isFollowed && !hasNumber(row) && 2 * namesOf(row).length > extent && next.some(hasNumber);
  });
}

function namesOf(row: TopRow): string[] {
  return row.fields.map((field) => field.trim()).filter((name) => name !== '');
}

function extentOf(row: TopRow): number {
  return row.fields.findLastIndex((field) => field.trim() !== '') + 1;
}

function hasNumber(row: TopRow): boolean {
  return row.fields.some((field) => /^[-+]?\d[\d.,]*$/.test(field));
}

/** The most frequent value; the greater of two that are as frequent. */
export function commonest(values: number[]): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, timesA], [b, timesB]) => timesB - timesA || b - a)[0][0];
}
