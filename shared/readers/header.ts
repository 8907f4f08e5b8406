import { BadFileError } from '../core/errors.js';
import { limitSetting, type Limits } from '../core/limits.js';
import { bindNames, nameMatcher } from './names.js';
import type { CellColumn, ReadOptions, WantedColumn } from './records.js';

export const HEADER_SEARCH_LINES = 50;

/** A row near the top of a table, as text. Blank rows are left out. */
export interface TopRow {
  line: number;
  fields: string[];
}

export type HeaderColumn = Pick<CellColumn, 'name' | 'wanted' | 'firstLine'>;

export interface HeaderChoice {
  /** Its position among the rows given. */
  index: number;
  /** How many wanted columns it names. */
  matches: number;
}

/**
 * Picks the header among the first rows, of which there must be at least one. The best match wins, so that validation
 * can name what is missing; where no row names a wanted column, the table's shape decides.
 */
export function findHeader(rows: TopRow[], wanted: WantedColumn[]): HeaderChoice {
  const candidates = rows.filter((row, index) => index === 0 || row.line <= HEADER_SEARCH_LINES);
  return bestMatch(candidates, wanted) ?? { index: headerByShape(candidates), matches: 0 };
}

/** The columns of the header `rows[index]`, in file order; an unnamed one has the name ''. Warns of the rows above. */
export function bindHeader(rows: TopRow[], index: number, options: ReadOptions): HeaderColumn[] {
  const { line, fields } = rows[index];
  checkColumnCount(fields.length, options.limits, line);
  const names = fields.map((field) => field.trim());
  const wanted = bindNames(names, options.wanted, line);
  if (index > 0) {
    options.warn({
      code: 'title_rows_skipped',
      line: rows[0].line,
      value: rows[0].fields.join(' ').trim().slice(0, 100),
      message: `Skipped ${index === 1 ? '1 row' : `${index} rows`} above the header on line ${line}.`,
    });
  }
  return names.map((name, position) => ({ name, wanted: wanted[position], firstLine: line }));
}

export function checkColumnCount(count: number, limits: Limits, line?: number): void {
  if (count <= limits.maxColumns) return;
  const message = `The file has more than ${limits.maxColumns} columns. Send fewer, or raise ${limitSetting('maxColumns')}.`;
  throw new BadFileError('too_many_columns', message, { line });
}

function bestMatch(rows: TopRow[], wanted: WantedColumn[]): HeaderChoice | undefined {
  if (wanted.length === 0) return undefined;
  const match = nameMatcher(wanted);
  let best: HeaderChoice | undefined;
  for (const [index, row] of rows.entries()) {
    const names = namesOf(row);
    const matches = match(names).wanted.filter((found) => found >= 0).length;
    if (matches <= (best?.matches ?? 0)) continue;
    best = { index, matches };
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
