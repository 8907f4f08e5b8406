// Finds the `format` under which the samples read as one table. After each setting, they are read again with it.
import { BadFileError } from '../../core/errors.js';
import type { FormatOptions } from '../../core/format-options.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { needsNextEncoding, readRecords } from '../../readers/file/read-records.js';
import { TRAILER_WORD } from '../columns/suspect-values.js';
import {
  addSkipRule,
  quoted,
  sampleOptionsOf,
  setFormat,
  startPatternOf,
  type Draft,
  type Resources,
} from './draft.js';
import { noteFixedWidth } from './fixed-width.js';
import { hasSecondHeaderRow, judgeHeader, valueKindOf } from './header.js';
import { noteMembers } from './members.js';
import { nameColumns, readShape, Unreadable, type SampleShape } from './sample.js';
import { noteSheets } from './sheets.js';
import { filledOf, inOrder, misshapenRows, rowsOf, type Row, type Table } from './table.js';
import { footerOf, footerTextOf, noteTotals } from './totals.js';

const TOP_ROWS = 600;
/** No text file is split by this, so each line is one field. */
const WHOLE_LINES: FormatOptions = { delimiter: '\x01', quote: '' };
const RECORD_TYPE = /^([A-Z][A-Z\d]{0,3}|\d{1,3})$/;
const OPENING_RECORD = /^(H|HD|HDR|HEADER)$/;
const MOST_TITLES = 5;
const OTHER_QUOTING = [
  ['escape', '\\', 'backslashes are read as escapes'],
  ['quote', 'none', 'quotes are read as part of the values'],
];

/** Gives the draft its layout and its columns, all as text. Returns the samples' tables. */
export async function chooseLayout(
  draft: Draft,
  samples: FileSource[],
  resources: Resources,
  isNested: boolean,
): Promise<Table[]> {
  let sheetHeader: string[] | undefined;
  const read = (): Promise<SampleShape> =>
    readShape(samples, { ...sampleOptionsOf(draft, resources), keepsLists: isNested }, sheetHeader);
  let shape = await withQuoting(draft, read);
  const isPicked = has(draft, 'member');
  const hasHeaders =
    has(draft, 'header') || shape.tables.every((table) => !table.isGrid || verdictOn(table) !== 'data');
  if (!isPicked && hasHeaders && noteMembers(draft, shape.tables)) shape = await read();

  let table = shape.tables.at(0);
  if (table?.isGrid) {
    if (await isFixedWidth(draft, table, resources)) {
      noteWarnings(
        draft,
        shape.warnings.filter(({ code }) => code !== 'title_rows_skipped'),
        shape.tables,
      );
      return [];
    }
    if (noteSingleQuotes(draft, table)) [table] = (shape = await read()).tables;
    const above = (await topOf(draft, table, resources)).filter(({ line }) => line < table!.headerLine);
    if (!has(draft, 'header') && (noteRecordTypes(draft, table, above) || noteHeader(draft, table, above)))
      shape = await read();
    if (!isPicked && !hasHeaders && noteMembers(draft, shape.tables)) shape = await read();
    if (await noteSheets(draft, shape, read)) {
      sheetHeader = shape.tables[0].names;
      shape = await read();
    }
    if (noteComments(draft, shape.tables)) shape = await read();
    shape = await withFooter(draft, shape, read);
    if (noteShortRows(draft, shape.tables)) shape = await read();
  }
  const { columns, nameAt } = nameColumns(shape, isNested);
  draft.columns = columns;
  if (!has(draft, 'records') && shape.tables.every(({ isGrid }) => isGrid)) noteTotals(draft, shape.tables, nameAt);
  noteWarnings(draft, shape.warnings, shape.tables);
  return shape.tables;
}

function has({ settings }: Draft, key: string): boolean {
  return settings.some((setting) => setting.key === key);
}

/** Reads with the usual quoting. If that breaks or joins rows, and another way breaks none, the draft gets the other. */
async function withQuoting(draft: Draft, read: () => Promise<SampleShape>): Promise<SampleShape> {
  const usual = await read().catch((error: unknown) => {
    if (error instanceof Unreadable && error.cause.code === 'unclosed_quote') return error;
    throw error;
  });
  const line = usual instanceof Unreadable ? usual.cause.where.line : usual.tables.map(quoteFaultOf).find(Boolean);
  const { settings } = draft;
  for (const [key, value, meaning] of line === undefined ? [] : OTHER_QUOTING) {
    setFormat(draft, key, value, `The quotes on line ${line} do not pair up in the usual way, so ${meaning}.`);
    const other = await read().catch((error: unknown) => {
      if (!(error instanceof Unreadable)) throw error;
    });
    // Between commas a lone quote is more likely damage, and a file that quotes its names uses quotes.
    const isSound = (table: Table): boolean =>
      table.misshapen.length === 0 &&
      !quoteFaultOf(table) &&
      (key === 'escape' || (table.delimiter !== ',' && !table.names.some((name) => name.startsWith('"'))));
    if (other?.tables.every(isSound)) return other;
    draft.settings = settings;
  }
  if (usual instanceof Unreadable) throw usual;
  return usual;
}

/** The line of a record with a stray quote, or with a value that holds what could be a whole row. */
function quoteFaultOf({ misshapen, first, last, delimiter, names }: Table): number | undefined {
  if (delimiter === undefined || names.length < 2) return undefined;
  const holdsRow = (field: string): boolean => field.includes('\n') && field.split(delimiter).length >= names.length;
  const row =
    misshapen.find(({ fault }) => fault === 'stray_quote') ??
    [...first, ...last].find(({ fields }) => fields.some(holdsRow));
  return row?.line;
}

/** The first records of a table, with those above its header. */
async function topOf(draft: Draft, table: Table, resources: Resources, more: FormatOptions = {}): Promise<Row[]> {
  const sampleOptions = sampleOptionsOf(draft, resources);
  const { delimiter, sheet } = table;
  const format = { ...sampleOptions.format, delimiter, sheet, headerRows: 0, padsShortRows: true, ...more };
  const options = {
    ...sampleOptions,
    format,
    wanted: [],
    failedEncodings: new Map<string | undefined, number>(),
    warn() {},
  };
  for (;;) {
    try {
      for await (const batch of readRecords(table.sample, options)) {
        if (batch.member === table.member) return inOrder([...rowsOf(batch, 0, TOP_ROWS), ...misshapenRows(batch)]);
      }
      return [];
    } catch (error) {
      if (!(error instanceof BadFileError)) throw error;
      if (!needsNextEncoding(error)) return [];
    }
  }
}

async function isFixedWidth(draft: Draft, table: Table, resources: Resources): Promise<boolean> {
  const { delimiter, names, headerLine, misshapen, recordCount, last } = table;
  // A name or an amount may hold a comma, which then splits only some lines.
  const isRagged = delimiter === ',' && names.length <= 3 && (headerLine > 1 || 5 * misshapen.length > recordCount);
  if (delimiter === undefined || has(draft, 'delimiter') || (names.length > 1 && !isRagged)) return false;
  const lines = (await topOf(draft, table, resources, WHOLE_LINES)).map(({ fields }) => fields[0]);
  return lines.length > 1 && noteFixedWidth(draft, lines, last.at(-1)?.fields.join(delimiter) ?? lines.at(-1)!);
}

function noteSingleQuotes(draft: Draft, { names, delimiter }: Table): boolean {
  if (delimiter === undefined || !names.every((name) => /^'.*'$/.test(name))) return false;
  setFormat(draft, 'quote', "'");
  return true;
}

/** In a file of typed records, the first and the last have types of their own, and types differ in width. */
function noteRecordTypes(draft: Draft, table: Table, above: Row[]): boolean {
  const top = [...above, { line: table.headerLine, fields: table.names }];
  const rows = inOrder([...top, ...table.first, ...table.misshapen, ...table.last]);
  const typeOf = ({ fields }: Row): string => fields[0].trim();
  const counts = new Map<string, number>();
  for (const [type, count] of [...top.map((row) => [typeOf(row), 1] as const), ...(table.types ?? [])]) {
    counts.set(type, (counts.get(type) ?? 0) + count);
  }
  const [opening, closing] = [rows[0], rows.at(-1)!];
  const inner = [...counts.keys()].filter((type) => type !== typeOf(opening) && type !== typeOf(closing));
  if (!table.types || inner.length === 0 || ![...counts.keys()].every((type) => RECORD_TYPE.test(type))) return false;
  const widthOf = (row?: Row): number => (row?.fields.findLastIndex((field) => field.trim() !== '') ?? 0) + 1;
  const firstOf = (type: string): Row | undefined => rows.find((row) => typeOf(row) === type);
  const [keep] = inner.sort((a, b) => counts.get(b)! - counts.get(a)! || widthOf(firstOf(b)) - widthOf(firstOf(a)));
  const width = widthOf(firstOf(keep));
  const isKnown = /^(H|HD|HDR) (T|TR|TRL)$/.test(`${typeOf(opening)} ${typeOf(closing)}`);
  // Between a header and a trailer record, numbers that all start rows of one width are ids.
  const isId = (type: string): boolean =>
    /^\d/.test(type) && firstOf(type)?.fields.length === firstOf(keep)?.fields.length;
  if (inner.length > 1 && inner.every(isId)) return false;
  const otherWidths = [...counts.keys()].filter((type) => widthOf(firstOf(type)) !== width);
  if (!isKnown && (otherWidths.length < 2 || !otherWidths.includes(typeOf(closing)))) return false;

  const hasNames = (row: Row): boolean =>
    widthOf(row) >= width &&
    filledOf(row)
      .slice(1)
      .every((text) => valueKindOf(text) === 'text');
  const named = rows.findLast((row) => row.line < (firstOf(keep)?.line ?? 0) && hasNames(row));
  const header = named && typeOf(named);
  const skip = [...counts.keys()].filter((type) => type !== keep && type !== header);
  const doubt =
    `The first field is taken for the type of the record, and only ${keep} is loaded. ` +
    'If one type holds control totals, take it out of skip and declare it in format.trailer.';
  setFormat(draft, 'records', { position: 1, header, keep: [keep], skip }, doubt);
  if (!header)
    setFormat(draft, 'header', false, 'No record names the columns. Give each its name, and keep their positions.');
  return true;
}

function verdictOn({ names, first }: Table): ReturnType<typeof judgeHeader> {
  return judgeHeader(
    names,
    first.map(({ fields }) => fields),
  );
}

function noteHeader(draft: Draft, table: Table, above: Row[]): boolean {
  const { names, first, headerLine } = table;
  const verdict = verdictOn(table);
  const row = `Line ${headerLine}, ${quoted(names.join(table.delimiter))},`;
  if (verdict === 'data') {
    setFormat(
      draft,
      'header',
      false,
      `${row} looks like data, so the file is read with no header. ` +
        'Give each column its name, and keep their order. If that line is a header, infer again with --header.',
    );
    noteTitles(
      draft,
      above.filter(
        (title) => 2 * filledOf(title).length <= names.length && !OPENING_RECORD.test(title.fields[0].trim()),
      ),
    );
    const opening = above.at(0)?.fields[0].trim() ?? '';
    if (OPENING_RECORD.test(opening) && !first.some(({ fields }) => fields[0] === opening)) {
      addSkipRule(
        draft,
        'field_1',
        `^${opening}$`,
        `The record ${quoted(opening)} is taken to open the file, and is not loaded.`,
      );
    }
    const hasEscapes = first.some(({ fields }) => fields.includes('\\N')) || names.includes('\\N');
    if (hasEscapes && table.delimiter)
      setFormat(draft, 'escape', '\\', '\\N suggests a database dump, so backslashes are read as escapes.');
    return true;
  }
  if (
    hasSecondHeaderRow(
      above.at(-1)?.fields,
      names,
      first.map(({ fields }) => fields),
    )
  ) {
    setFormat(
      draft,
      'header',
      2,
      'The header is taken to have two rows, which are joined into one name for each column.',
    );
    return true;
  }
  if (verdict === 'unclear') {
    draft.doubts.push(
      `${row} is taken for the header, but could be data. If the files have no header, infer again with --no-header.`,
    );
  }
  return false;
}

/** With no header to look for, a reader takes the lines above the rows for data. */
function noteTitles(draft: Draft, titles: Row[]): void {
  const texts = titles
    .map(({ fields }) => fields[0].trim())
    .filter((text) => valueKindOf(text) === 'text' && !text.startsWith('#'));
  for (const text of texts.length > MOST_TITLES ? [] : texts) {
    addSkipRule(draft, 'field_1', startPatternOf(text), `${quoted(text)} is taken for a title, and is not loaded.`);
  }
}

function noteComments(draft: Draft, tables: Table[]): boolean {
  const isComment = ({ fields }: Row): boolean => fields[0].startsWith('#');
  const comment = tables.flatMap(({ misshapen }) => misshapen).find(isComment);
  // Where most rows start with it, the sign is part of a number such as #1001.
  const isUnsafe = ({ names, first }: Table): boolean =>
    names[0].startsWith('#') ||
    2 * first.filter((row) => isComment(row) && filledOf(row).length > 1).length > first.length;
  if (!comment || tables.some(isUnsafe)) return false;
  setFormat(draft, 'comment', '#', `Lines that start with #, such as line ${comment.line}, are not loaded.`);
  return true;
}

/** The footer is kept only if it takes away no more than the notes. */
async function withFooter(draft: Draft, shape: SampleShape, read: () => Promise<SampleShape>): Promise<SampleShape> {
  const notes = shape.tables.map(footerOf);
  const note = notes.find((row) => row !== undefined);
  const text = note && footerTextOf(note);
  if (text === undefined) return shape;
  const { settings } = draft;
  setFormat(
    draft,
    'footer',
    { starts_with: text },
    `${quoted(note!.fields[0])} and all below it are taken for notes, and are not loaded.`,
  );
  const cut = await read();
  const lostOf = ({ last }: Table, index: number): number =>
    last.filter(({ line }) => line >= (notes[index]?.line ?? Infinity)).length;
  if (shape.tables.every((table, at) => table.recordCount - (cut.tables.at(at)?.recordCount ?? 0) <= lostOf(table, at)))
    return cut;
  draft.settings = settings;
  return shape;
}

/** One short row is more likely damage. Several, and none too long, are how the file is written. */
function noteShortRows(draft: Draft, tables: Table[]): boolean {
  const rows = tables.flatMap(({ misshapen, labelled, names }) =>
    misshapen
      .filter(
        (row) => !labelled.includes(row) && !OPENING_RECORD.test(row.fields[0]) && !TRAILER_WORD.test(row.fields[0]),
      )
      .map(({ line, fields }) => ({ line, share: fields.length / names.length })),
  );
  if (rows.length < 2 || !rows.every(({ share }) => share >= 0.5 && share < 1)) return false;
  setFormat(
    draft,
    'short_rows',
    'pad',
    `Some rows, such as line ${rows[0].line}, lack their last fields, which are read as null.`,
  );
  return true;
}

function noteWarnings(draft: Draft, warnings: Problem[], tables: Table[]): void {
  const sheets = new Set(warnings.filter(({ code }) => code === 'sheets_skipped').map(({ value }) => value));
  const namesSheet =
    sheets.size === 1 && !has(draft, 'sheets') && tables.every(({ sheet }) => sheet === undefined || sheets.has(sheet));
  if (namesSheet) {
    const doubt =
      'The workbook has other sheets. To read one of those, infer again with --sheet. To read all that have this header, put sheets: all here instead.';
    setFormat(draft, 'sheet', [...sheets][0], doubt);
  }
  const others = warnings.filter(({ code }) => code !== 'sheets_skipped' || !namesSheet);
  draft.doubts.push(...new Map(others.map(({ code, message }) => [code, message])).values());
}
