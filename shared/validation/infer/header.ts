// Judges the row that a reader took for the header: it may be data, or one row of two.
import { snakeCase } from '../columns/binder.js';
import { Fault } from '../values/cells.js';
import { DEFAULT_NULLS } from '../values/column-parser.js';
import { readMoment } from '../values/dates.js';
import { createDialect } from '../values/dialect.js';

type ValueKind = 'none' | 'number' | 'date' | 'boolean' | 'text';

const ANY_DATE = createDialect({ dateOrder: 'dmy', twoDigitYearsFrom: 1970 });
const NUMBER = /^[-+(]?\p{Sc}? ?-?[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)%{}]? ?\p{Sc}?$/iu;
const DATE_OR_CLOCK = /^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(\D|$)|^\d\d?:\d\d/;
/** Words that head columns far more often than they are values. */
const COLUMN_WORDS = new Set(
  (
    'id name names code date time day month year type title description desc label key value text note notes comment ' +
    'city country state region county address street zip email phone url category group status amount price total ' +
    'quantity qty count number no sku item product customer account user store first last field column col ' +
    'datum nr nummer bezeichnung land ort nom pays ville nombre fecha codigo'
  ).split(' '),
);
/** The share of a column's values that must be of one kind. */
const MOSTLY = 0.75;

export function valueKindOf(field: string): ValueKind {
  const text = field.trim();
  if (text === '' || DEFAULT_NULLS.includes(text) || /^[-.?]$/.test(text)) return 'none';
  if (/^(true|false)$/i.test(text)) return 'boolean';
  if (DATE_OR_CLOCK.test(text)) return 'date';
  if (NUMBER.test(text)) return 'number';
  return /\d/.test(text) && !(readMoment(text, ANY_DATE) instanceof Fault) ? 'date' : 'text';
}

function valuesAt(rows: string[][], at: number): string[] {
  return rows.map((fields) => fields.at(at)?.trim() ?? '').filter((text) => valueKindOf(text) !== 'none');
}

/** The kind of most of a column's values. */
export function columnKindOf(rows: string[][], at: number): ValueKind {
  const kinds = valuesAt(rows, at).map(valueKindOf);
  if (kinds.length === 0) return 'none';
  const isUsual = (kind: ValueKind): boolean => kinds.filter((other) => other === kind).length >= MOSTLY * kinds.length;
  return (['number', 'date', 'boolean'] as const).find(isUsual) ?? 'text';
}

/** Whether a row is the header of the rows below it. `unclear` needs a person. */
export function judgeHeader(names: string[], rows: string[][]): 'header' | 'data' | 'unclear' {
  const below = rows.filter((fields) => fields.join() !== names.join());
  // a, b, c and x, y are names.
  if (names.every((name) => /^[a-z]$/.test(name))) return 'header';
  const isSeries = isSeriesOfNames(names);
  const votes = names.map((name, at) => voteOf(name.trim(), valuesAt(below, at), columnKindOf(below, at), isSeries));
  const count = (vote: Vote): number => votes.filter((each) => each === vote).length;
  const [header, data] = [count('header'), count('data')];
  if (data > 0)
    return data > 2 * header + count('word') ? 'data' : header + count('word') > data ? 'header' : 'unclear';
  return header + count('word') > 0 || 2 * count('style') >= names.length || below.length === 0 ? 'header' : 'unclear';
}

/** `word` and `style` are weaker signs of a header: a usual name, and letter case that none of the values has. */
type Vote = 'header' | 'data' | 'word' | 'style' | undefined;

function voteOf(name: string, values: string[], columnKind: ValueKind, isSeries: boolean): Vote {
  const kind = valueKindOf(name);
  if (kind === 'none') return undefined;
  if (kind !== 'text') {
    if (isSeries || (isYear(name) && !values.some(isYear))) return 'header';
    return kind === columnKind || columnKind === 'none' ? 'data' : columnKind === 'text' ? undefined : 'header';
  }
  if (columnKind !== 'text' && columnKind !== 'none') return 'header';
  if (name.length > 1 && values.includes(name)) return 'data';
  const words = /\p{L}/u.test(name) ? snakeCase(name).split(/[_\d]+/) : [];
  const hasDigits = values.length > 0 && values.every((value) => /\d|@/.test(value));
  if (hasDigits && !/\d|@/.test(name)) return 'header';
  if (hasDigits && values.some((value) => shapeOf(value) === shapeOf(name))) return 'data';
  if (words.some((word) => COLUMN_WORDS.has(word))) return 'word';
  return values.some((value) => caseOf(value) === caseOf(name)) ? undefined : 'style';
}

function isYear(text: string): boolean {
  return /^(1[89]|20)\d\d$/.test(text);
}

/** Years, months or steps that head the columns of a wide table, or the 0, 1, 2 that pandas writes. */
function isSeriesOfNames(names: string[]): boolean {
  const numbers = names.filter((name) => valueKindOf(name) === 'number');
  const isRun = numbers.every((name, index) => Number(name) === Number(numbers[0]) + index);
  const hasLabel = valueKindOf(names[0]) !== 'number' || names[0] === '0';
  return isRun && ((numbers.length >= 3 && hasLabel) || (numbers.length >= 2 && isYear(numbers[0])));
}

function shapeOf(text: string): string {
  return text.includes('@') ? '@' : text.replace(/\p{L}+/gu, 'a').replace(/\d+/g, '9');
}

function caseOf(text: string): string {
  return [/^\p{Lu}/u, /\p{Ll}/u, /_/].map((sign) => Number(sign.test(text))).join();
}

/** Whether the names are only part of a header, with groups in the row above, or with units or a rule in the next. */
export function hasSecondHeaderRow(above: string[] | undefined, names: string[], [next, ...rows]: string[][]): boolean {
  const named = names.filter((name) => name !== '');
  const repeats = new Set(named).size < named.length;
  if (above && !above.some((field) => valueKindOf(field) === 'number' && !isYear(field))) {
    const fillsGap = names.some((name, at) => name === '' && (above.at(at) ?? '') !== '');
    if ((repeats || fillsGap) && above.slice(1).some((field) => field !== '')) return true;
  }
  if (rows.length === 0) return false;
  if (next.length > 1 && next.every((field) => /^\s*[-=]{2,}\s*$/.test(field))) return true;
  const typed = next.filter((_, at) => !['text', 'none'].includes(columnKindOf(rows, at)));
  const words = typed.filter((field) => valueKindOf(field) === 'text' && /[\p{L}%]/u.test(field));
  if (next.some((field) => !['text', 'none'].includes(valueKindOf(field)))) return false;
  const isIncomplete = repeats || named.length < names.length;
  return words.length >= 2 && (isIncomplete || new Set(words).size > 1);
}
