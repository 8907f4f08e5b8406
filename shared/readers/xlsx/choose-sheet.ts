import { BadFileError } from '../../core/errors.js';
import { findHeader, HEADER_SEARCH_LINES, isDoubtful, LONGEST_PREAMBLE, type TopRow, type Header } from '../header.js';
import type { ReadOptions } from '../records.js';
import { fieldsOf, readRowBlocks, type OpenWorkbook } from './sheet-rows.js';
import type { Sheet } from './workbook.js';

/** A sheet that is not blank. */
export interface Candidate {
  sheet: Sheet;
  top: TopRow[];
  header: Header;
}

/** What is kept of the sheets that are compared. */
interface Rating {
  sheet: Sheet;
  hasRows: boolean;
  score: number;
}

/** A sheet that has this share of the best one's columns may be more of the same table. */
export const RIVAL_SHARE = 0.75;

/** The declared sheets, or else the one visible sheet whose header matches. Warns of every other that has content. */
export async function chooseSheets(book: OpenWorkbook, options: ReadOptions): Promise<Sheet[]> {
  const { sheet, sheets } = options.format;
  if (sheets === 'all' || (sheets ?? sheet) === undefined) return bestSheets(book, options);
  return [...new Set([sheets ?? sheet ?? []].flat().map((name) => namedSheet(book.sheets, name, options)))];
}

export async function openSheet(book: OpenWorkbook, sheet: Sheet, options: ReadOptions): Promise<Candidate> {
  const candidate = await sampleSheet(book, sheet, options);
  if (candidate) return candidate;
  const isNamed = options.format.sheet !== undefined || Array.isArray(options.format.sheets);
  throw emptySheet(book, options, isNamed ? sheet.name : undefined);
}

function emptySheet(book: OpenWorkbook, options: ReadOptions, name?: string): BadFileError {
  const subject = name === undefined ? 'Every visible sheet of the workbook' : `The sheet "${name}"`;
  const message = `${subject} is empty. Ask for the file again, or set ${settingOf(options)} to one of ${listOf(book.sheets)}.`;
  return new BadFileError('empty_file', message);
}

function settingOf({ format }: ReadOptions): string {
  return format.sheets ? 'format.sheets' : 'format.sheet';
}

function namedSheet(sheets: Sheet[], name: string, options: ReadOptions): Sheet {
  const key = (text: string): string => text.normalize().trim().toLowerCase();
  const sheet = sheets.find((each) => each.name === name) ?? sheets.find((each) => key(each.name) === key(name));
  if (sheet) return sheet;
  const message = `The workbook has no sheet "${name}". Set ${settingOf(options)} to one of ${listOf(sheets)}.`;
  throw new BadFileError('sheet_not_found', message);
}

async function bestSheets(book: OpenWorkbook, options: ReadOptions): Promise<Sheet[]> {
  if (book.sheets.length === 1) return book.sheets;
  const ratings = await rateSheets(book, options);
  const visible = ratings.filter(({ sheet }) => sheet.isVisible).sort((a, b) => b.score - a.score);
  if (visible.length === 0) throw emptySheet(book, options);
  const rivals = visible.filter(({ score, hasRows }) => hasRows && score >= visible[0].score * RIVAL_SHARE);
  const readsAll = options.format.sheets === 'all';
  // `infer` has no contract and may take any sheet. When no sheet matches, naming the missing columns helps more.
  if (!readsAll && rivals.length > 1 && options.wanted.length > 0 && visible[0].score > 0) {
    const message =
      `The sheets ${listOf(rivals.map(({ sheet }) => sheet))} all have the contract's columns. ` +
      'Name the one to read in format.sheet, or set format.sheets to all or to a list.';
    throw new BadFileError('ambiguous_sheet', message);
  }
  const best = readsAll && rivals.length > 0 ? rivals : [rivals[0] ?? visible[0]];
  const chosen = book.sheets.filter((sheet) => best.some((rating) => rating.sheet === sheet));
  const skipped = ratings.map((rating) => rating.sheet).filter((other) => !chosen.includes(other));
  if (skipped.length > 0) {
    const read = `Read the ${chosen.length === 1 ? 'sheet' : 'sheets'} ${listOf(chosen)}`;
    const message = `${read} and skipped ${listOf(skipped)}. Set ${settingOf(options)} to choose.`;
    options.warn({ code: 'sheets_skipped', value: chosen[0].name, message });
  }
  return chosen;
}

async function rateSheets(book: OpenWorkbook, options: ReadOptions): Promise<Rating[]> {
  const ratings: Rating[] = [];
  for (const sheet of book.sheets) {
    const candidate = await sampleSheet(book, sheet, options);
    if (!candidate) continue;
    const { top, header } = candidate;
    const named = options.wanted.length > 0 ? header.matches : header.names.filter(Boolean).length;
    ratings.push({ sheet, score: options.format.headerRows === 0 ? 1 : named, hasRows: header.end < top.length });
  }
  return ratings;
}

async function sampleSheet(book: OpenWorkbook, sheet: Sheet, options: ReadOptions): Promise<Candidate | undefined> {
  const top: TopRow[] = [];
  const { comment } = options.format;
  let size = 0;
  for await (const block of readRowBlocks(book, sheet, 1)) {
    const [line] = block.lines;
    const fields = fieldsOf(block, 0);
    if (comment !== undefined && fields[0].startsWith(comment)) continue;
    top.push({ line, fields });
    size += block.text.length;
    if (top.length === HEADER_SEARCH_LINES + 1 && !isDoubtful(findHeader(top, options), options)) break;
    // One row more than a header needs shows whether it has any below it.
    if (top.length > 1 && (line > LONGEST_PREAMBLE || size > options.limits.maxRecordBytes)) break;
  }
  return top.length > 0 ? { sheet, top, header: findHeader(top, options) } : undefined;
}

function listOf(sheets: Sheet[]): string {
  return sheets.map(({ name, isVisible }) => `"${name}"${isVisible ? '' : ' (hidden)'}`).join(', ');
}
