// The `format` section: how a dataset's files are written.
import * as z from 'zod/mini';
import type { FormatOptions, FileType } from '../core/format-options.js';
import { checkReference, type ColumnEntry } from './columns.js';
import type { Finding } from './finding.js';
import { checked, literal, name, optional, timezone, fieldPosition, patternFault } from './setting-values.js';
import { NUMBERS } from './spelling.js';

/** What the reader decodes beyond the WHATWG labels. Asking its library would load every code page at each start. */
const OTHER_ENCODINGS =
  /^(utf(8|(16|32)([lb]e)?)|latin[1-9]|win125[0-8]|macroman|cp(437|737|775|85[02578]|86[0-6]|932|936|949|950))$/i;

export function encodingFault(encoding: string): string | undefined {
  if (OTHER_ENCODINGS.test(encoding.replace(/[-_]/g, ''))) return undefined;
  try {
    new TextDecoder(encoding);
    return undefined;
  } catch {
    return 'is not a known encoding. Use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis';
  }
}

export function delimiterFault(delimiter: string): string | undefined {
  if (delimiter === '\\t' || delimiter.toLowerCase() === 'tab') return 'is not a tab. Write "\\t", in double quotes';
  if (delimiter !== '' && !/[\r\n]/.test(delimiter)) return undefined;
  return 'cannot separate fields. Use text with no line end, such as "," ";" "|" "~|~" or "\\t"';
}

function markFault(mark: string): string | undefined {
  return /^[!-/:-@[-`{-~]$/.test(mark) ? undefined : 'is not one ASCII sign, such as "\'" or "\\\\"';
}

const lineStart = name.check(z.regex(/^[^\r\n]*$/, 'holds a line end. Give only the start of one line'));

const dottedPath = z
  .string()
  .check(z.regex(/^(?![$*.]*$)[^.]+(\.[^.]+)*$/, 'is not a path. Join its keys with dots, as in result.items'));

/** These paths go through every list on their way, so a * says nothing more. */
export function recordPathOf(path: string | undefined): string[] | undefined {
  return path
    ?.replace(/^\$\./, '')
    .split('.')
    .filter((step) => step !== '*');
}

const trailer = z.strictObject({
  starts_with: name.check(z.describe('The text that the trailer line starts with.')),
  row_count: optional('The position of the field that counts the rows.', fieldPosition),
  sums: optional('By column, the position of the field that holds its sum.', z.record(z.string(), fieldPosition)),
});

const skipRule = z.strictObject({
  column: name.check(z.describe('The column to look at.')),
  matches: checked(patternFault).check(z.describe('A regular expression that its text holds in a row to be skipped.')),
});

const records = z.strictObject({
  position: fieldPosition.check(z.describe("The position of the field that holds a record's type.")),
  header: optional('The type of the record that names the columns.', name),
  keep: z.array(name).check(z.minLength(1), z.describe('The types of the records that are rows.')),
  skip: optional('The types of the records that are left out.', z.array(name)),
});

export const formatSchema = z.strictObject({
  type: optional(
    'The kind of file, inside any compression or archive. Fixed width must be declared.',
    z.enum(['csv', 'json', 'jsonl', 'xlsx', 'parquet', 'fixed', 'xml', 'avro']),
  ),
  encoding: optional(
    'The text encoding, or several to try in order. Default: [utf-8, windows-1252]',
    z.union([checked(encodingFault), z.array(checked(encodingFault)).check(z.minLength(1))]),
  ),
  header: optional(
    'false for a file with no header, or how many rows the header has.',
    z.union([z.boolean(), z.int().check(z.gte(0), z.lte(10))]),
  ),
  delimiter: optional('The text between fields. A tab is "\\t".', checked(delimiterFault)),
  quote: optional(
    'The character around values, or none. Default: the double quote',
    checked((quote) => (quote === 'none' ? undefined : markFault(quote)?.concat(', or none'))),
  ),
  escape: optional('The character that makes the next one plain text, usually a backslash.', checked(markFault)),
  comment: optional('Lines that start with this text, outside quotes, are skipped.', lineStart),
  short_rows: optional('pad: absent last fields are null. Default: reject', z.enum(['reject', 'pad'])),
  footer: optional(
    'Notes below the table.',
    z.strictObject({ starts_with: lineStart.check(z.describe('This line, and all after it, are not data.')) }),
  ),
  skip_when: optional('Rows to skip, such as subtotals.', z.union([skipRule, z.array(skipRule)])),
  records: optional('For a file in which each record starts with its type.', records),
  decimal: optional('The decimal mark.', z.enum(['.', ','])),
  date_order: optional('Whether 03/04/2026 has its day or its month first.', z.enum(['dmy', 'mdy'])),
  two_digit_years_from: optional(
    'The first of the hundred years that a two-digit year names: with 1970, 70 is 1970 and 69 is 2069.',
    z.int().check(z.gte(1000), z.lte(9900)),
  ),
  timezone: optional('The IANA time zone of timestamptz values that have no offset. Default: UTC', timezone),
  zones: optional(
    'Abbreviations of time zones and their offsets, such as { PST: "-08:00" }.',
    z.record(
      z.string(),
      z.string().check(z.regex(/^[+-](0\d|1[0-8]):[0-5]\d$/, 'is not an offset. Write it as "-08:00" or "+05:30"')),
    ),
  ),
  nulls: optional('The spellings of null. They replace the defaults.', z.array(literal)),
  sheet: optional('The name of the sheet to read in a workbook.', name),
  sheets: optional(
    'Several sheets to read: all (each visible one that has the header), or their names.',
    z.union([z.literal('all'), z.array(name).check(z.minLength(1))]),
  ),
  rows: optional(
    'In JSON, XML, Avro and Parquet: the path, from each record or the root element, to the list whose items are the rows.',
    dottedPath,
  ),
  names: optional('The path from each record to the names of the columns, where each row is an array.', dottedPath),
  trailer: optional('A last line of control totals, which must agree with the rows.', trailer),
});

export type FormatEntry = z.infer<typeof formatSchema>;

export function formatOf(format: FormatEntry = {}): FormatOptions {
  const { type, encoding, delimiter, decimal, date_order: dateOrder, timezone, nulls, sheet, trailer } = format;
  const { header, quote, skip_when: skipWhen, records } = format;
  const isOneCharacter = type === 'fixed' && typeof records?.position === 'number';
  return {
    type,
    encoding,
    headerRows: header === undefined ? undefined : Number(header),
    delimiter,
    quote: quote === 'none' ? '' : quote,
    escape: format.escape,
    comment: format.comment,
    padsShortRows: format.short_rows && format.short_rows === 'pad',
    footer: format.footer?.starts_with,
    skipWhen: skipWhen && [skipWhen].flat(),
    records: records && {
      ...records,
      position: isOneCharacter ? [Number(records.position), Number(records.position)] : records.position,
      skip: records.skip ?? [],
    },
    decimal,
    dateOrder,
    twoDigitYearsFrom: format.two_digit_years_from,
    timezone,
    zones: format.zones,
    nulls,
    sheet,
    sheets: format.sheets,
    rows: recordPathOf(format.rows),
    names: recordPathOf(format.names),
    trailer: trailer && { startsWith: trailer.starts_with, rowCount: trailer.row_count, sums: trailer.sums ?? {} },
  };
}

/** The keys that have no meaning in some types of file. */
const KEY_TYPES: [keys: (keyof FormatEntry)[], types: FileType[]][] = [
  [['quote', 'escape'], ['csv']],
  [
    ['header', 'comment', 'footer', 'records'],
    ['csv', 'fixed', 'xlsx'],
  ],
  [['short_rows'], ['csv', 'fixed', 'xlsx', 'json', 'jsonl']],
  [['sheets'], ['xlsx']],
  [['rows'], ['json', 'jsonl', 'xml', 'avro', 'parquet']],
  [['names'], ['json', 'jsonl', 'avro', 'parquet']],
];

/** The checks among the keys of `format`, and between them and the columns. */
export function checkFormat(format: FormatEntry = {}, columns: ColumnEntry[], hasFixedSource: boolean): Finding[] {
  const { type, delimiter = '', quote = '"', escape, records, skip_when: skipWhen = [] } = format;
  const inFile = columns.filter(({ from }) => from === undefined);
  const findings = Object.keys(format.trailer?.sums ?? {}).flatMap((name) =>
    checkReference(columns, name, { path: ['format', 'trailer', 'sums', name], use: 'A trailer sum', kinds: NUMBERS }),
  );
  const report = (key: keyof FormatEntry, message: string): void =>
    void findings.push({ path: ['format', key], message });
  for (const { column } of [skipWhen].flat()) {
    findings.push(...checkReference(inFile, column, { path: ['format', 'skip_when'], use: 'skip_when' }));
  }
  for (const [keys, types] of KEY_TYPES) {
    const idle = type === undefined || types.includes(type) ? [] : keys.filter((key) => key in format);
    for (const key of idle) report(key, `format.${key} has no meaning when format.type is ${type}. Remove it.`);
  }
  if (format.names !== undefined && format.rows === undefined && recordPathOf(format.names)?.join() !== '0') {
    report(
      'names',
      'format.names needs format.rows, the path to the list of arrays. Add it. If the file is that list and starts with the names, set format.names to "0".',
    );
  }
  if (format.sheet !== undefined && format.sheets) report('sheets', 'Give format.sheet or format.sheets, not both.');
  if ((quote !== 'none' && delimiter.includes(quote)) || (escape !== undefined && delimiter.includes(escape))) {
    report(
      'delimiter',
      `${JSON.stringify(delimiter)} cannot separate fields, because it holds the quote or the escape. Change format.delimiter, format.quote or format.escape.`,
    );
  }
  if (records) {
    const types = [records.header ?? [], records.keep, records.skip ?? []].flat();
    const twice = types.find((each, index) => types.indexOf(each) < index);
    if (twice !== undefined) report('records', `The record type "${twice}" is listed twice. Keep it in one place.`);
    if (records.header !== undefined && format.header !== undefined && Number(format.header) !== 1) {
      report('header', 'format.records.header already says which record is the header. Remove format.header.');
    }
  }
  // Ranges of characters are for the fixed-width sources. The others find those columns by name or in order.
  const ignoresRanges = hasFixedSource && type !== 'fixed';
  const placed = columns.map((column) =>
    ignoresRanges && Array.isArray(column.position) ? { ...column, position: undefined } : column,
  );
  return [...findings, ...checkPositions(format, placed)];
}

function checkPositions({ type, header, records, trailer }: FormatEntry, columns: ColumnEntry[]): Finding[] {
  const isFixed = type === 'fixed';
  const ofColumns = columns.flatMap(({ name, position, from }, index) =>
    from === undefined ? [{ subject: `The column "${name}"`, position, path: ['columns', index, 'position'] }] : [],
  );
  const ofFormat = [
    ['trailer', trailer?.row_count, 'trailer.row_count'] as const,
    ...Object.entries(trailer?.sums ?? {}).map(([name, at]) => ['trailer', at, `trailer.sums.${name}`] as const),
    ['records', isFixed && typeof records?.position === 'number' ? undefined : records?.position, 'records'] as const,
  ].flatMap(([key, position, label]) =>
    position ? [{ subject: `format.${label}`, position, path: ['format', key] }] : [],
  );
  const findings = [...ofColumns, ...ofFormat].flatMap(({ subject, position, path }): Finding[] => {
    if (isFixed === Array.isArray(position)) return [];
    const message = isFixed
      ? `${subject} needs a position of two numbers, its first and last characters, such as [1, 8].`
      : `${subject} has a range of characters. Set format.type to fixed, or give the number of its field.`;
    return [{ path, message }];
  });
  const owners = new Map<number, string>();
  let last = 0;
  for (const { subject, position, path } of isFixed ? [] : ofColumns) {
    if (typeof position !== 'number' && Number(header) !== 0) continue;
    last = typeof position === 'number' ? position : last + 1;
    const owner = owners.get(last);
    if (owner)
      findings.push({ path, message: `${subject} takes field ${last}. ${owner} does too. Change a position.` });
    owners.set(last, subject);
  }
  return findings;
}
