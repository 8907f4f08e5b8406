// What the samples show about the files' layout.
import type { Problem } from '../../core/report.js';
import { TRAILER_WORD } from '../columns/suspect-values.js';
import { quoted, type Draft } from './draft.js';
import type { Table } from './sample.js';

/** A year can head a column, but a date, a fraction or a small number is a value. */
const LIKE_A_VALUE = /^(?!(19|20)\d\d$)[-+]?\d[\d.,/:\- ]*$/;

/** Declares a trailer when every table ends in the same word for one, and says whether it did. */
export function noteTrailer(draft: Draft, tables: Table[]): boolean {
  const words = new Set(tables.map(({ last }) => TRAILER_WORD.exec(last?.fields[0] ?? '')?.[0]));
  const [word] = words;
  if (words.size > 1 || word === undefined) {
    const some = [...words].find((each) => each !== undefined);
    if (some) draft.doubts.push(`Not every sample ends in a ${quoted(some)} line, so it is read as a row of data.`);
    return false;
  }
  const counts = (position: number): boolean =>
    tables.every(({ last, recordCount }) => last?.fields[position]?.trim() === String(recordCount - 1));
  const position = tables[0].last?.fields.findIndex((_, index) => counts(index)) ?? -1;
  draft.settings.push({
    section: 'format',
    key: 'trailer',
    value: { starts_with: word, row_count: position < 0 ? undefined : position + 1 },
    doubt: 'The last line is taken for a trailer, and is not loaded. Add sums: { column: field } to check its totals.',
  });
  return true;
}

export function noteWarnings(draft: Draft, warnings: Problem[]): void {
  const sheets = new Set(warnings.filter(({ code }) => code === 'sheets_skipped').map(({ value }) => value));
  if (sheets.size === 1) {
    const doubt = 'The workbook has other sheets. To read one of those, infer again with --sheet.';
    draft.settings.push({ section: 'format', key: 'sheet', value: [...sheets][0], doubt });
  }
  const others = warnings.filter(({ code }) => code !== 'sheets_skipped' || sheets.size > 1);
  draft.doubts.push(...new Map(others.map(({ code, message }) => [code, message])).values());
}

export function noteHeader({ columns, doubts }: Draft): void {
  const value = columns.flatMap(({ aliases }) => aliases).find((name) => LIKE_A_VALUE.test(name));
  if (value === undefined) return;
  doubts.push(`The name ${quoted(value)} looks like a value. If the files have no header line, ask for one.`);
}
