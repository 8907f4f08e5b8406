// Date patterns such as MMddyyyy, in the letters of Unicode Technical Standard #35.

export type DateField =
  | 'year'
  | 'month'
  | 'day'
  | 'dayOfYear'
  | 'weekday'
  | 'hour'
  | 'hourOfHalf'
  | 'half'
  | 'minute'
  | 'second'
  | 'fraction'
  | 'zone';

export interface FieldToken {
  field: DateField;
  /** The fewest and the most digits. Undefined for a field that is a word or an offset. */
  digits?: [number, number];
}

/** A string is literal text. */
export type DateToken = FieldToken | string;

const number = (field: DateField, least: number, most = least): FieldToken => ({ field, digits: [least, most] });

const FIELDS: [RegExp, (count: number) => FieldToken][] = [
  [/^(y|u|yy|uu|yyyy|uuuu)$/, (count) => number('year', count === 2 ? 2 : 4)],
  [/^[ML]{1,2}$/, (count) => number('month', count, 2)],
  [/^[ML]{3,4}$/, () => ({ field: 'month' })],
  [/^d{1,2}$/, (count) => number('day', count, 2)],
  [/^(D|DDD)$/, (count) => number('dayOfYear', count, 3)],
  [/^E{1,4}$/, () => ({ field: 'weekday' })],
  [/^H{1,2}$/, (count) => number('hour', count, 2)],
  [/^h{1,2}$/, (count) => number('hourOfHalf', count, 2)],
  [/^a{1,3}$/, () => ({ field: 'half' })],
  [/^m{1,2}$/, (count) => number('minute', count, 2)],
  [/^s{1,2}$/, (count) => number('second', count, 2)],
  [/^S{1,9}$/, (count) => number('fraction', count)],
  [/^([XxZ]{1,5}|z{1,3}|O|OOOO)$/, () => ({ field: 'zone' })],
];

const PIECES = /'(?:[^']|'')*'|([A-Za-z])\1*|[^'A-Za-z]+|'/g;

/** The tokens, or the end of a sentence that starts with the pattern: its fault, then the remedy. */
export function parseDatePattern(pattern: string): DateToken[] | string {
  const tokens: DateToken[] = [];
  for (const [piece, letter] of pattern.matchAll(PIECES) as Iterable<[string, string?]>) {
    if (piece === "'") return 'has a quote that is never closed. Close it';
    const token = letter ? FIELDS.find(([form]) => form.test(piece))?.[1](piece.length) : literalOf(piece);
    if (token === undefined) return describeLetters(piece);
    tokens.push(token);
  }
  return faultOf(tokens) ?? tokens;
}

function literalOf(piece: string): string {
  if (piece === "''") return "'";
  return piece.startsWith("'") ? piece.slice(1, -1).replaceAll("''", "'") : piece;
}

function describeLetters(letters: string): string {
  if (letters.startsWith('Y')) return `has ${letters}, which is the year of the week. Write ${letters.toLowerCase()}`;
  if (letters === 'DD') return 'has DD, which is the day of the year. Write dd, or DDD for the day of the year';
  return (
    `has "${letters}", which is no field of a date pattern. Use yyyy, yy, MM, MMM, dd, DDD, EEE, HH, hh, a, mm, ss, SSS, ` +
    "XXX or z, and quote other letters, as in 'T'. parse also takes epoch_s, epoch_ms, epoch_us, epoch_ns, " +
    'excel_serial and overpunch'
  );
}

export function fieldsIn(tokens: DateToken[]): FieldToken[] {
  return tokens.filter((token) => typeof token !== 'string');
}

function faultOf(tokens: DateToken[]): string | undefined {
  const fields = fieldsIn(tokens).map(({ field }) => field);
  const has = (field: DateField): boolean => fields.includes(field);
  const hasHour = has('hour') || has('hourOfHalf');
  if (has('minute') && !hasHour) return 'has mm, the minute, but no hour. The month is MM';
  const repeats = new Set(fields).size < fields.length || (has('hour') && has('hourOfHalf'));
  if (repeats || (has('dayOfYear') && (has('month') || has('day')))) {
    return 'gives one part twice. Note that MM is the month and mm the minute';
  }
  if (!has('year')) return 'has no year. Add yyyy or yy';
  if (has('day') && !has('month')) return 'has a day but no month. Add MM or MMM';
  if (has('half') !== has('hourOfHalf')) return 'needs hh and a (AM or PM) together. For a 24-hour clock write HH';
  if ((has('second') && !has('minute')) || (has('fraction') && !has('second'))) {
    return 'skips a part of the time. Write it as HHmmss, with SSS for any fraction';
  }
  return hasUnclearWidths(tokens) ? 'could split its digits in two ways. Double the letters, as in MMdd' : undefined;
}

/** With Mdyyyy, 1112026 is both 11 January and 1 November. */
function hasUnclearWidths(tokens: DateToken[]): boolean {
  let flexible = 0;
  return tokens.some((token) => {
    const digits = typeof token === 'string' ? undefined : token.digits;
    flexible = digits ? flexible + Number(digits[0] < digits[1]) : 0;
    return flexible > 1;
  });
}
