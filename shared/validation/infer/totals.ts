// Declares the records that are not data although they stand among the rows: totals, subtotals and closing notes.
import { commonest } from '../../readers/header.js';
import { COUNT } from '../columns/closing-rows.js';
import { TRAILER_WORD } from '../columns/suspect-values.js';
import { addSkipRule, escapeRegExp, quoted, setFormat, stableStartOf, startPatternOf, type Draft } from './draft.js';
import { columnKindOf, valueKindOf } from './header.js';
import { amountOf, filledOf, isTotalLabel, type Row, type Table } from './table.js';

const NOTE_START =
  /^([*†‡©#]|\(?\d\) |\[\d\]|[-=_]{3,}|(foot)?notes?\b|sources?\b|quelle\b|disclaimer\b|copyright\b|(report |file )?(generated|created|exported|printed|downloaded)\b)/i;
const LABELLED_NOTE = /^((foot)?notes?|sources?|quelle|disclaimer): /i;
const SUBTOTAL = /sub-? ?total|^total for |zwischensumme|sous-total/i;
/** A shorter start could begin a row of data in another file, and all below it would be lost. */
const SHORTEST_FOOTER = 4;

/** The first line of a table's closing notes, if it has any. */
export function footerOf(table: Table): Row | undefined {
  const width = table.names.length;
  const usuallyFilled = commonest([0, ...table.first.map((row) => filledOf(row).length)]);
  const isSparse = (row: Row): boolean =>
    row.fault !== undefined ||
    filledOf(row).length <= Math.max(1, usuallyFilled / 3) ||
    LABELLED_NOTE.test(row.fields[0]);
  const dataEnd = table.last.findLastIndex((row) => !isSparse(row) && !labelOf(row)) + 1;
  const data = table.last.slice(0, dataEnd).map(({ fields }) => fields);
  if (width < 2 || data.length === 0) return undefined;
  const isSentence = (text: string): boolean => /^\S+(\s+\S+){3}|\p{L}:(\s|$)/u.test(text);
  const startsTyped = !['text', 'none'].includes(columnKindOf(data, 0));
  return table.last.slice(dataEnd).find((row) => {
    const text = row.fields[0].trim();
    if (valueKindOf(text) !== 'text' || (filledOf(row).length > 1 && labelOf(row))) return false;
    if (NOTE_START.test(text) || COUNT.test(text)) return true;
    if (labelOf(row) && !text.includes(':')) return false;
    const isAlone = row.fault !== undefined && filledOf(row).length === 1;
    if ((startsTyped || isAlone) && text.includes(' ')) return true;
    return isSentence(text) && !data.some(([first]) => isSentence(first));
  });
}

/** The footer's text, or undefined when the note has no start that is safe to look for. */
export function footerTextOf({ fields }: Row): string | undefined {
  const start = stableStartOf(fields[0].trim());
  return start.length >= SHORTEST_FOOTER ? start : /\d/.test(fields[0]) ? undefined : fields[0].trim().slice(0, 40);
}

/** Call once the columns have their names. `nameAt` gives that of a table's field. */
export function noteTotals(
  draft: Draft,
  tables: Table[],
  nameAt: (table: Table, at: number) => string | undefined,
): void {
  const skip = (table: Table, at: number, matches: string, doubt: string): void => {
    const column = nameAt(table, at);
    if (column !== undefined) addSkipRule(draft, column, matches, doubt);
  };
  const closing = tables.map((table) => {
    if (table.repeatedHeaderLine !== undefined) {
      const at = table.names.findIndex((name) => name !== '');
      const doubt = `The header comes again on line ${table.repeatedHeaderLine}, and such lines are not loaded.`;
      skip(table, at, wholePatternOf(table.names[at]), doubt);
    }
    const footerLine = footerOf(table)?.line ?? Infinity;
    const notes = table.last.filter(({ line }) => line >= footerLine);
    for (const { fields } of notes) {
      const text = fields[0].trim();
      if (text !== '') skip(table, 0, startPatternOf(text), `${quoted(text)} is taken for a note, and is not loaded.`);
    }
    const rows = table.last.slice(0, table.last.length - notes.length);
    const total = closingTotalOf(table, rows);
    const isTrailer =
      total && total.fields[0].trim() !== '' && (labelOf(total)?.at ?? 0) === 0 && !SUBTOTAL.test(total.fields[0]);
    const skipped = new Map(
      [...subtotalsOf(table, rows, total), ...(total && !isTrailer ? [total] : [])].map((row) => [row.line, row]),
    );
    const kept = table.labelled.filter(({ line }) => !skipped.has(line) && line !== total?.line);
    for (const row of skipped.values()) {
      const { text = '', at = 0 } = labelOf(row) ?? {};
      const takesNoData = (pattern: string): boolean =>
        !kept.some(({ fields }) => new RegExp(pattern, 'u').test(fields[at]));
      const pattern = [totalPatternOf(text), wholePatternOf(text)].find(takesNoData);
      const doubt = `Rows such as ${quoted(text || filledOf(row).join(' '))} on line ${row.line} are taken for totals, and are not loaded.`;
      if (pattern !== undefined) skip(table, at, pattern, doubt);
    }
    noteHeadings(
      draft,
      table,
      table.first.filter((row) => row.line < footerLine && !labelOf(row) && row.line !== total?.line),
    );
    if (!total) noteRowThatAddsUp(draft, table, [table.first.at(0), rows.at(-1)]);
    return isTrailer ? total : undefined;
  });
  noteTrailer(draft, tables, closing);
}

function labelOf({ fields }: Row): { text: string; at: number } | undefined {
  const at = fields.slice(0, 3).findIndex((field) => isTotalLabel(field.trim()) || TRAILER_WORD.test(field));
  return at < 0 ? undefined : { text: fields[at].trim(), at };
}

/** How many of a row's numbers are the sum of all the other rows'. */
function sumsIn({ sums }: Table, { fields }: Row): number {
  return sums.filter((sum, at) => {
    const amount = amountOf(fields.at(at)?.trim() ?? '');
    return amount !== undefined && amount !== 0 && Math.abs(sum - 2 * amount) <= 1e-9 * Math.abs(sum);
  }).length;
}

/** A total leaves out fields, such as the date or the product, that every row of data has. */
function isSparser(table: Table, row: Row): boolean {
  const data = table.first.filter((other) => other.line !== row.line && !labelOf(other));
  const isAlwaysFilled = (at: number): boolean => data.every(({ fields }) => fields[at].trim() !== '');
  // A pending payment to "Total Wine" lacks only its balance.
  const { text = '', at: labelAt = 0 } = labelOf(row) ?? {};
  const mayBeName = labelAt > 0 && !isPlainLabel(text) && row.fields.some((field) => valueKindOf(field) === 'date');
  const rows = data.map(({ fields }) => fields);
  const isLacking = (at: number): boolean =>
    (row.fields.at(at)?.trim() ?? '') === '' &&
    isAlwaysFilled(at) &&
    !(mayBeName && columnKindOf(rows, at) === 'number');
  return data.length > 0 && table.names.some((_, at) => isLacking(at));
}

function isPlainLabel(text: string): boolean {
  return TRAILER_WORD.test(text) || isTotalLabel(text.split(/\s+/).at(-1) ?? '');
}

function closingTotalOf(table: Table, rows: Row[]): Row | undefined {
  const row = rows.at(-1);
  if (!row || table.recordCount < 2) return undefined;
  const label = labelOf(row);
  if (!label) {
    // A statement ends in a line such as "Closing balance", where the others have their date.
    const starts = rows.slice(0, -1).map(({ fields }) => valueKindOf(fields[0]));
    const isBelowDates = starts.length > 1 && starts.every((kind) => kind === 'date');
    if (
      isBelowDates &&
      valueKindOf(row.fields[0]) === 'text' &&
      /^\p{L}{3}/u.test(row.fields[0]) &&
      isSparser(table, row)
    )
      return row;
    const lacksLabel =
      row.fields[0].trim() === '' && table.first.every((other) => other.line === row.line || other.fields[0] !== '');
    return lacksLabel && table.recordCount > 2 && sumsIn(table, row) > 0 ? row : undefined;
  }
  if (isSparser(table, row) || sumsIn(table, row) > 0) return row;
  // In statistics, "Total" is a category like "Male". And "Total Wine" is a shop.
  const isCategory = table.labelled.some(
    (other) => other.line !== row.line && other.fields[label.at].trim() === label.text && !isSparser(table, other),
  );
  return label.at === 0 && isPlainLabel(label.text) && !isCategory ? row : undefined;
}

function subtotalsOf(table: Table, rows: Row[], total: Row | undefined): Row[] {
  const end = rows.at(-1)?.line ?? 0;
  const others = table.labelled.filter(({ line }) => line !== total?.line && line <= end);
  const hasAmount = ({ fields }: Row): boolean => fields.some((field) => valueKindOf(field) === 'number');
  return others.filter((row) => SUBTOTAL.test(labelOf(row)?.text ?? '') || (isSparser(table, row) && hasAmount(row)));
}

function wholePatternOf(text: string): string {
  return text === '' ? '^\\s*$' : `^\\s*${escapeRegExp(text)}\\s*$`;
}

/** "North Total" stands for "South Total" too, and "Total for May" for "Total for June". */
function totalPatternOf(label: string): string {
  const words = label.split(/\s+/);
  if (words.length === 1) return wholePatternOf(label);
  if (isTotalLabel(words.at(-1)!)) return `\\s${escapeRegExp(words.at(-1)!)}\\s*$`;
  return `${startPatternOf(/^(for|of|für)$/i.test(words[1]) ? `${words[0]} ${words[1]}` : words[0])}\\s`;
}

/** "United States" above its states is a total too, but it may well be wanted. */
function noteRowThatAddsUp({ doubts }: Draft, table: Table, rows: (Row | undefined)[]): void {
  // Small numbers add up by chance, and so does one column among many.
  const addsUp = (row: Row): boolean => {
    const amounts = row.fields.slice(0, table.sums.length).flatMap((field) => amountOf(field.trim()) ?? []);
    return 2 * sumsIn(table, row) > amounts.length && amounts.some((amount) => Math.abs(amount) >= 20);
  };
  const row = rows.find(
    (each) => each && table.recordCount > 3 && valueKindOf(each.fields[0]) === 'text' && addsUp(each),
  );
  if (!row) return;
  doubts.push(
    `${quoted(row.fields[0])} on line ${row.line} is the sum of the other rows, and is loaded. To leave it out, set format.skip_when.`,
  );
}

/** Headings of groups, and notes between the header and the figures, have no form that a draft could safely skip. */
function noteHeadings({ doubts }: Draft, { names }: Table, rows: Row[]): void {
  const isText = (field: string): boolean => valueKindOf(field) === 'text';
  const fullRows = rows.filter((row) => filledOf(row).length >= 3);
  const heading = rows.find(
    (row) => filledOf(row).length === 1 && isText(row.fields[0]) && 2 * fullRows.length > rows.length,
  );
  const startsWithNotes = (at: number): boolean => {
    const kinds = rows.map(({ fields }) => valueKindOf(fields[at]));
    const below = kinds.slice(kinds.lastIndexOf('text') + 1).filter((kind) => kind !== 'none');
    return kinds[0] === 'text' && below.length >= 3 && below.every((kind) => kind === 'number' || kind === 'date');
  };
  const row = heading ?? (names.length > 1 && startsWithNotes(0) && startsWithNotes(1) ? rows[0] : undefined);
  if (!row) return;
  doubts.push(
    `${quoted(row.fields[0])} on line ${row.line} may be a heading or a note, and is loaded. To leave such rows out, set format.skip_when.`,
  );
}

/** Declares a trailer when every table ends in the same word for one. */
function noteTrailer(draft: Draft, tables: Table[], totals: (Row | undefined)[]): void {
  const wordOf = ({ fields: [label] }: Row): string => TRAILER_WORD.exec(label)?.[0] ?? (stableStartOf(label) || label);
  const words = new Set(totals.map((row) => row && wordOf(row)));
  const [word] = words;
  if (words.size > 1 || word === undefined) {
    const some = [...words].find((each) => each !== undefined);
    if (some) draft.doubts.push(`Not every sample ends in a ${quoted(some)} line, so it is read as a row of data.`);
    return;
  }
  const skipsRows = draft.settings.some(({ key }) => key === 'skip_when');
  const counts = (at: number): boolean =>
    !skipsRows &&
    tables.every(({ recordCount }, index) => totals[index]?.fields[at]?.trim() === String(recordCount - 1));
  // Where every row counts one, the sum of that column is the number of rows only by chance.
  const position = totals[0]!.fields.findIndex(
    (_, at) => counts(at) && tables[0].sums[at] !== 2 * (tables[0].recordCount - 1),
  );
  const value = { starts_with: word, row_count: position < 0 ? undefined : position + 1 };
  setFormat(
    draft,
    'trailer',
    value,
    'The last line is taken for a trailer, and is not loaded. Add sums: { column: field } to check its totals.',
  );
  tables.forEach((table, index) => (table.trailerLine = totals[index]?.line));
}
