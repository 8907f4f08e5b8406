// Reads every spelling of a number that is understood, into exact digits, and fits those to a column's type.
import type { DecimalType } from '../../core/column-type.js';
import { Fault } from './cells.js';
import type { Convention, DecimalMark } from './dialect.js';

/** The number `digits` times ten to the `exponent`. The digits have no zero at either end; zero has none at all. */
export interface ExactNumber {
  negative: boolean;
  digits: string;
  exponent: number;
}

const NOT_A_NUMBER = new Fault('is not a number. Send digits with an optional sign and decimal mark, such as -1234.5.');
const NO_DIGITS = new Fault('is not a number. Correct it, or, if it stands for no value, list it in format.nulls.');
const HAS_CURRENCY = new Fault('has a currency sign, which would be lost. Send the bare amount.');
const HAS_PERCENT = new Fault('has a percent sign, so it could mean that number or a hundredth. Send a bare number.');
const AMBIGUOUS = new Fault(
  'reads one way with a decimal point and another with a decimal comma, and the file does not settle which it uses. ' +
    'Set format.decimal to "." or "," in the contract.',
  'ambiguous_number',
  true,
);
const OTHER_MARK = { '.': otherMark('point', 'comma'), ',': otherMark('comma', 'point') };

function otherMark(needed: string, used: string): Fault {
  return new Fault(
    `is a number only with a decimal ${needed}, but this file is read with a decimal ${used}. ` +
      'Use one decimal mark throughout the file, and check format.decimal in the contract.',
  );
}

const SHAPES = { '.': shapeWith('\\.', ','), ',': shapeWith(',', '.') };

/** Captures the whole part, fraction and exponent. Groups have three digits, or in India two before the last. */
function shapeWith(mark: string, otherMark: string): RegExp {
  const grouping = [otherMark, ' \\u00a0\\u202f\\u2009', "'\\u2019"].map((marks) => `[${marks}]`);
  const western = grouping.map((group) => `[1-9]\\d{0,2}(?:${group}\\d{3}){1,102}`);
  const indian = otherMark === ',' ? ['[1-9]\\d?(?:,\\d\\d){1,152},\\d{3}'] : [];
  const whole = ['\\d*', ...western, ...indian].join('|');
  return new RegExp(`^(${whole})(?:${mark}(\\d*))?(?:[eE]([+-]?\\d{1,9}))?$`);
}

/**
 * Reads a number as a person or an export spelt it, and tells `decimal` what the spelling shows. One that its column
 * cannot take may be a slip or a list, so it proves no mark: it only puts the presumed decimal point in doubt.
 */
export function readNumber(
  text: string,
  decimal: Convention<DecimalMark>,
  fitsColumn?: (number: ExactNumber) => boolean,
): ExactNumber | Fault {
  const { negative, body } = splitSign(text);
  const point = readUnsigned(body, '.', negative);
  if (point && !/[.,]/.test(body)) return point;
  const comma = readUnsigned(body, ',', negative);
  if (point && comma) {
    if (body.includes(',')) decimal.dropPresumption();
    const mark = decimal.resolve();
    return mark === undefined ? AMBIGUOUS : mark === '.' ? point : comma;
  }
  const only = point ?? comma;
  if (!only) return diagnose(text);
  const mark = point ? '.' : ',';
  const isEvidence = fitsColumn?.(only) ?? true;
  if (!isEvidence && mark === ',') decimal.dropPresumption();
  return decimal.admit(mark, isEvidence ? 1 : 0) ? only : OTHER_MARK[mark];
}

/** Reads a number as programs write it: with a decimal point and no grouping, whatever the file's dialect. */
export function readPlainNumber(text: string): ExactNumber | Fault {
  const match = /^([+-]?)([\d.eE+-]+)$/.exec(text);
  return (match && readUnsigned(match[2], '.', match[1] === '-')) ?? NOT_A_NUMBER;
}

function splitSign(text: string): { negative: boolean; body: string } {
  const first = text[0];
  if (first === '+') return { negative: false, body: text.slice(1) };
  if (first === '-' || first === '\u2212') return { negative: true, body: text.slice(1) };
  if (first === '(' && text.endsWith(')')) return { negative: true, body: text.slice(1, -1).trim() };
  if (text.endsWith('-') || text.endsWith('\u2212')) return { negative: true, body: text.slice(0, -1) };
  return { negative: false, body: text };
}

function readUnsigned(body: string, mark: DecimalMark, negative: boolean): ExactNumber | undefined {
  const match = SHAPES[mark].exec(body);
  if (!match) return undefined;
  const [, grouped, fraction = '', exponent] = match;
  const whole = grouped.replace(/\D/g, '');
  // Nobody groups the digits before an exponent, so 1.234E5 and 1,234E5 each show their decimal mark.
  if (exponent !== undefined && whole !== grouped) return undefined;
  const all = whole + fraction;
  if (all === '') return undefined;
  let start = 0;
  let end = all.length;
  while (start < end && all[start] === '0') start++;
  while (end > start && all[end - 1] === '0') end--;
  const power = start === end ? 0 : Number(exponent ?? 0) + whole.length - end;
  return { negative, digits: all.slice(start, end), exponent: power };
}

function diagnose(text: string): Fault {
  if (!/\d/.test(text)) return NO_DIGITS;
  if (/\p{Sc}/u.test(text)) return HAS_CURRENCY;
  return text.includes('%') ? HAS_PERCENT : NOT_A_NUMBER;
}

const NOT_WHOLE = new Fault(
  'is not a whole number, and is never rounded. Correct it, or make the column a decimal in the contract.',
);
const BEYOND = {
  int: new Fault('does not fit an int (-2147483648 to 2147483647). Correct it, or make the column a long.'),
  long: new Fault('does not fit a long (about 9.2e18 either side of zero). Correct it, or use decimal(38,0).'),
  float: new Fault('is too large for a float. Correct it, or make the column a double.'),
  double: new Fault('is too large for a double. Correct the value.'),
};
const MAX_LONG_DIGITS = 19;

export function toInteger(number: ExactNumber, kind: 'int' | 'long'): number | bigint | Fault {
  if (number.exponent < 0) return NOT_WHOLE;
  if (number.digits.length + number.exponent > MAX_LONG_DIGITS) return BEYOND[kind];
  const value = unscaled(number, 0);
  if (BigInt.asIntN(kind === 'int' ? 32 : 64, value) !== value) return BEYOND[kind];
  return kind === 'int' ? Number(value) : value;
}

export function toDecimal(number: ExactNumber, { precision, scale }: DecimalType): bigint | Fault {
  if (number.exponent + scale < 0) {
    return new Fault(
      `has more than the ${scale} decimal places of decimal(${precision},${scale}), and is never rounded. ` +
        'Round it at the source, or give the column more decimal places.',
    );
  }
  if (number.digits.length + number.exponent + scale > precision) {
    return new Fault(
      `has more than the ${precision - scale} whole digits of decimal(${precision},${scale}). ` +
        "Correct it, or raise the column's precision.",
    );
  }
  return unscaled(number, scale);
}

/** The nearest float or double. */
export function toFloating(number: ExactNumber, kind: 'float' | 'double'): number | Fault {
  const double = Number(`0${number.digits}e${number.exponent}`);
  const size = kind === 'float' ? nearestFloat(number, double) : double;
  if (size === Infinity) return BEYOND[kind];
  return number.negative ? -size : size;
}

/** The number times ten to the `scale`, which must leave no fraction. */
export function unscaled({ negative, digits, exponent }: ExactNumber, scale: number): bigint {
  const size = BigInt(digits + '0'.repeat(exponent + scale));
  return negative ? -size : size;
}

/** Rounding twice goes wrong only when the double falls halfway between two floats. The digits then decide. */
function nearestFloat(number: ExactNumber, double: number): number {
  const below = Math.fround(double * (1 - Number.EPSILON));
  const above = Math.fround(double * (1 + Number.EPSILON));
  if (below === above) return below;
  // Every point halfway between two floats is a whole multiple of 2^-150.
  const halfway = BigInt(((below + Math.min(above, 2 ** 128)) / 2) * 2 ** 150);
  const places = Math.max(0, -number.exponent);
  const excess = (unscaled({ ...number, negative: false }, places) << 150n) - halfway * 10n ** BigInt(places);
  return excess === 0n ? Math.fround(double) : excess < 0n ? below : above;
}
