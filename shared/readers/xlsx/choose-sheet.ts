import { BadFileError } from '../../core/errors.js';
import { findHeader, HEADER_SEARCH_LINES, type HeaderChoice, type TopRow } from '../header.js';
import type { ReadOptions } from '../records.js';
import { fieldsOf, readRowBlocks, type OpenWorkbook } from './sheet-rows.js';
import type { Sheet } from './workbook.js';

/** A sheet that is not blank. */
interface Candidate {
  sheet: Sheet;
  top: TopRow[];
  header: HeaderChoice;
}

/** What is kept of the sheets that are compared. */
interface Rating {
  sheet: Sheet;
  hasRows: boolean;
  score: number;
}

/** A sheet that has this share of the best one's columns may be more of the same table. */
const RIVAL_SHARE = 0.75;

/** The declared sheet, or else the one visible sheet whose header matches. Warns of every other that has content. */
export async function chooseSheet(book: OpenWorkbook, options: ReadOptions): Promise<Candidate> {
  const declared = options.format.sheet;
  const sheet = declared === undefined ? await bestSheet(book, options) : namedSheet(book.sheets, declared);
  const candidate = sheet && (await sampleSheet(book, sheet, options));
  if (candidate) return candidate;
  const subject = declared === undefined ? 'Every visible sheet of the workbook' : `The sheet "${declared}"`;
  const message = `${subject} is empty. Ask for the file again, or set format.sheet to one of ${listOf(book.sheets)}.`;
  throw new BadFileError('empty_file', message);
}

function namedSheet(sheets: Sheet[], name: string): Sheet {
  const key = (text: string): string => text.normalize().trim().toLowerCase();
  const sheet = sheets.find((each) => each.name === name) ?? sheets.find((each) => key(each.name) === key(name));
  if (sheet) return sheet;
  const message = `The workbook has no sheet "${name}". Set format.sheet to one of ${listOf(sheets)}.`;
  throw new BadFileError('sheet_not_found', message);
}

async function bestSheet(book: OpenWorkbook, options: ReadOptions): Promise<Sheet | undefined> {
  if (book.sheets.length === 1) return book.sheets[0];
  const ratings = await rateSheets(book, options);
  const visible = ratings.filter(({ sheet }) => sheet.isVisible).sort((a, b) => b.score - a.score);
  if (visible.length === 0) return undefined;
  const rivals = visible.filter(({ score, hasRows }) => hasRows && score >= visible[0].score * RIVAL_SHARE);
  // `infer` has no contract and may take any sheet. When no sheet matches, naming the missing columns helps more.
  if (rivals.length > 1 && options.wanted.length > 0 && visible[0].score > 0) {
    const message =
      `The sheets ${listOf(rivals.map(({ sheet }) => sheet))} all have the contract's columns. ` +
      'Name the one to read in format.sheet, or ask for one sheet per file.';
    throw new BadFileError('ambiguous_sheet', message);
  }
  const { sheet } = rivals[0] ?? visible[0];
  const skipped = ratings.map((rating) => rating.sheet).filter((other) => other !== sheet);
  if (skipped.length > 0) {
    const message = `Read the sheet "${sheet.name}" and skipped ${listOf(skipped)}. Set format.sheet to choose.`;
    options.warn({ code: 'sheets_skipped', value: sheet.name, message });
  }
  return sheet;
}

async function rateSheets(book: OpenWorkbook, options: ReadOptions): Promise<Rating[]> {
  const ratings: Rating[] = [];
  for (const sheet of book.sheets) {
    const candidate = await sampleSheet(book, sheet, options);
    if (!candidate) continue;
    const { top, header } = candidate;
    const score = options.wanted.length > 0 ? header.matches : top[header.index].fields.filter(Boolean).length;
    ratings.push({ sheet, score, hasRows: header.index + 1 < top.length });
  }
  return ratings;
}

async function sampleSheet(book: OpenWorkbook, sheet: Sheet, options: ReadOptions): Promise<Candidate | undefined> {
  const top: TopRow[] = [];
  let size = 0;
  for await (const block of readRowBlocks(book, sheet, 1)) {
    const [line] = block.lines;
    top.push({ line, fields: fieldsOf(block, 0) });
    size += block.text.length;
    // One row more than a header needs shows whether it has any below it.
    if (top.length > 1 && (line > HEADER_SEARCH_LINES || size > options.limits.maxRecordBytes)) break;
  }
  return top.length > 0 ? { sheet, top, header: findHeader(top, options.wanted) } : undefined;
}

function listOf(sheets: Sheet[]): string {
  return sheets.map(({ name, isVisible }) => `"${name}"${isVisible ? '' : ' (hidden)'}`).join(', ');
}
