// The `format` section: how a dataset's files are written.
import * as z from 'zod/mini';
import type { FormatOptions } from '../core/format-options.js';
import { checkReference, type ColumnEntry } from './columns.js';
import type { Finding } from './finding.js';
import { checked, literal, name, optional, position, timezone } from './setting-values.js';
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
  if (delimiter.length === 1 && delimiter < '\x80' && !'"\r\n'.includes(delimiter)) return undefined;
  return 'cannot separate fields. Use one ASCII character other than a quote or a line end, such as "," ";" "|" or "\\t"';
}

const trailer = z.strictObject({
  starts_with: name.check(z.describe('The text that the trailer line starts with.')),
  row_count: optional('The 1-based position of the field that counts the rows.', position),
  sums: optional('By column, the 1-based position of the field that holds its sum.', z.record(z.string(), position)),
});

export const formatSchema = z.strictObject({
  type: optional(
    'The kind of file, inside any gzip, zip or zstd.',
    z.enum(['csv', 'json', 'jsonl', 'xlsx', 'parquet']),
  ),
  encoding: optional(
    'The text encoding, or several to try in order. Default: [utf-8, windows-1252]',
    z.union([checked(encodingFault), z.array(checked(encodingFault)).check(z.minLength(1))]),
  ),
  delimiter: optional('The character between fields. A tab is "\\t".', checked(delimiterFault)),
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
  trailer: optional('A last line of control totals, which must agree with the rows.', trailer),
});

export type FormatEntry = z.infer<typeof formatSchema>;

export function formatOf(format: FormatEntry = {}): FormatOptions {
  const { type, encoding, delimiter, decimal, date_order: dateOrder, timezone, nulls, sheet, trailer } = format;
  return {
    type,
    encoding,
    delimiter,
    decimal,
    dateOrder,
    twoDigitYearsFrom: format.two_digit_years_from,
    timezone,
    zones: format.zones,
    nulls,
    sheet,
    trailer: trailer && { startsWith: trailer.starts_with, rowCount: trailer.row_count, sums: trailer.sums ?? {} },
  };
}

/** The checks between `format` and the columns. */
export function checkFormat(format: FormatEntry | undefined, columns: ColumnEntry[]): Finding[] {
  return Object.keys(format?.trailer?.sums ?? {}).flatMap((name) =>
    checkReference(columns, name, { path: ['format', 'trailer', 'sums', name], use: 'A trailer sum', kinds: NUMBERS }),
  );
}
