// Reads dates and times by a column's date pattern.
//
// date-fns, against which this is tested, would not do: it keeps only milliseconds, reads in the machine's time zone,
// and takes a short value such as 1312027 for MMddyyyy as some other day.
import { parseDatePattern, type DateField, type DateToken } from '../../contract/date-pattern.js';
import type { Rounding } from '../../contract/spelling.js';
import { Fault, FlatFault } from './cells.js';
import { dayOf, fromTwelveHours, MAX_LENGTH, MONTHS, NO_SUCH_DATE, readOffset, timeOf, yearOf } from './dates.js';
import type { Moment } from './dates.js';
import type { Dialect } from './dialect.js';

const WORDS: Partial<Record<DateField, string>> = {
  month: '\\p{L}+\\.??',
  weekday: '\\p{L}+\\.??',
  half: '[ap]\\.?m\\.?',
  zone: '(?:utc|gmt)?[+\\u2212-]\\d\\d?(?::?\\d\\d)?|\\p{L}+',
};

export class DatePattern {
  private readonly expression: RegExp;
  private readonly mismatch: Fault;
  /** How many digits a value has, if the pattern is nothing else. */
  private readonly width: number;

  constructor(pattern: string) {
    const tokens = parseDatePattern(pattern) as DateToken[];
    this.expression = new RegExp(`^${tokens.map((_, index) => expressionOf(tokens, index)).join('')}$`, 'u');
    this.mismatch = new FlatFault(
      `does not fit the date pattern ${pattern}. Correct it, change the column's parse, or list it in its nulls`,
      ' or map',
    );
    const widths = tokens.map((token) => (typeof token === 'string' ? NaN : (token.digits?.[0] ?? NaN)));
    this.width = widths.reduce((sum, width) => sum + width, 0) || 0;
  }

  /** A cell that is typed as a number has lost its leading zeros, which are put back. */
  read(text: string, isNumber: boolean, dialect: Dialect, round?: Rounding): Moment | Fault {
    const whole = isNumber ? text.replace(/\.0+$/, '').padStart(this.width, '0') : text;
    const parts = whole.length > MAX_LENGTH ? undefined : this.expression.exec(whole.toLowerCase())?.groups;
    if (!parts) return this.mismatch;
    const { year = '', month = '1', day = '1', dayOfYear, ...clock } = parts as Partial<Record<DateField, string>>;
    const monthNumber = /^\d/.test(month) ? Number(month) : MONTHS.get(month.replace('.', ''));
    const { hour = '0', hourOfHalf, half, minute = '0', second = '0', fraction = '', zone = '' } = clock;
    const hours = half ? fromTwelveHours(Number(hourOfHalf), half[0]) : Number(hour);
    if (monthNumber === undefined) return this.mismatch;
    const offset = readOffset(zone, dialect);
    if (offset instanceof Fault) return offset;
    const time = timeOf([hours, Number(minute), Number(second)], fraction, offset, round);
    if (time instanceof Fault) return time;
    const fullYear = yearOf(year, dialect);
    const date = dayOfYear ? nthDay(fullYear, Number(dayOfYear)) : dayOf(fullYear, monthNumber, Number(day));
    return date instanceof Fault ? date : { day: date, ...time };
  }
}

/** A number that stands apart from other digits may lack its leading zero, and a fraction may have any length. */
function expressionOf(tokens: DateToken[], index: number): string {
  const token = tokens[index];
  if (typeof token === 'string') {
    return token
      .toLowerCase()
      .replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')
      .replace(/\s+/g, '\\s+');
  }
  const { field, digits } = token;
  if (!digits) return `(?<${field}>${WORDS[field]})`;
  const isNumber = (other?: DateToken): boolean => typeof other === 'object' && other.digits !== undefined;
  const standsApart = !isNumber(tokens[index - 1]) && !isNumber(tokens[index + 1]);
  const isStrict = !standsApart || field === 'year' || field === 'minute' || field === 'second';
  const [least, most] = isStrict ? digits : [1, field === 'fraction' ? MAX_LENGTH : digits[1]];
  return `(?<${field}>\\d{${least},${most}})`;
}

function nthDay(year: number | undefined, count: number): number | Fault {
  const [first, last] = [dayOf(year, 1, 1), dayOf(year, 12, 31)];
  if (first instanceof Fault) return first;
  return count >= 1 && first + count - 1 <= (last as number) ? first + count - 1 : NO_SUCH_DATE;
}
