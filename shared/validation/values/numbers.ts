// Reads every spelling of a number that is understood, into exact digits, and fits those to a column's type.
import type { Rounding, Spelling } from '../../contract/spelling.js';
import { MAX_DECIMAL_PRECISION, type DecimalType } from '../../core/column-type.js';
import { Fault, FlatFault } from './cells.js';
import type { Convention, DecimalMark } from './dialect.js';

/** The number `digits` times ten to the `exponent`. The digits have no zero at either end; zero has none at all. */
export interface ExactNumber {
  negative: boolean;
  digits: string;
  exponent: number;
}

const NOT_A_NUMBER = new FlatFault(
  "is not a number. Send digits with an optional sign and decimal mark, such as -1234.5, or list it in the column's nulls",
  ' or map',
);
const NO_DIGITS = new FlatFault(
  "is not a number. If it stands for no value, list it in format.nulls or the column's nulls",
  ", and if for a number, in the column's map",
);
const HAS_PERCENT = new FlatFault(
  'has a percent sign, so it could mean that number or a hundredth. Set strip: ["%"] on the column',
  ', and for a hundredth also scale: 2',
);
const TWO_SIGNS = new Fault("has two signs. Correct it, or check the column's negative and parse.");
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
  spelling: Spelling = {},
): ExactNumber | Fault {
  const isWrapped = spelling.strip ?? spelling.negative ?? spelling.parse;
  const parts = isWrapped ? unwrap(text, spelling) : splitSign(text);
  if (parts instanceof Fault) return parts;
  const { negative, body } = parts;
  const point = readUnsigned(body, '.', negative);
  if (point && !/[.,]/.test(body)) return point;
  const comma = readUnsigned(body, ',', negative);
  if (point && comma) {
    if (body.includes(',')) decimal.dropPresumption();
    const mark = decimal.resolve();
    return mark === undefined ? AMBIGUOUS : mark === '.' ? point : comma;
  }
  const only = point ?? comma;
  if (!only) return diagnose(isWrapped ? body : text);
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

interface Signed {
  negative: boolean;
  body: string;
}

/** Takes off the signs in any order, as in -$1, $(1) or 1 USD CR: from `strip`, at most one at each end. */
function unwrap(text: string, { strip = [], negative: words = [], parse }: Spelling): Signed | Fault {
  let body = text;
  let signs = 0;
  let negative = false;
  let [before, after] = [strip, strip];
  while (signs < 2) {
    const prefix = longest(before, (sign) => body.startsWith(sign));
    const suffix = longest([...after, ...words], (sign) => body.endsWith(sign));
    const split = splitSign(body);
    if (prefix) {
      [body, before] = [body.slice(prefix.length).trimStart(), []];
    } else if (suffix) {
      body = body.slice(0, -suffix.length).trimEnd();
      if (words.includes(suffix)) [signs, negative] = [signs + 1, true];
      else after = [];
    } else if (split.body !== body) {
      [body, signs, negative] = [split.body.trim(), signs + 1, split.negative];
    } else {
      const punch = parse === 'overpunch' ? OVERPUNCHED.exec(body) : null;
      if (!punch) return { negative, body };
      const index = PUNCHES.indexOf(punch[2]);
      return signs > 0 ? TWO_SIGNS : { negative: index >= 10, body: `${punch[1]}${index % 10}` };
    }
  }
  return TWO_SIGNS;
}

/** COBOL's signed numbers fold the sign into the last digit: these are +0 to +9, then -0 to -9. */
const PUNCHES = '{ABCDEFGHI}JKLMNOPQR';
const OVERPUNCHED = /^([\d.,]*)([{}A-R])$/;

function longest(signs: string[], fits: (sign: string) => boolean): string {
  return signs.reduce((best, sign) => (sign.length > best.length && fits(sign) ? sign : best), '');
}

function splitSign(text: string): Signed {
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

/** A number with something short before or after it. */
const AFFIXED =
  /^[-+( ]*([^\d\s().,+-]{1,4}\.?)?[-( ]*\d(?:[\d.,' \u00a0\u202f]{0,60}\d)?[-) ]*([^\d\s().,+-]{1,4}\.?)?[-)]?$/;

/** The signs that `strip` or `negative` would have to list for this text to be a number. */
export function signsAround(text: string): { before?: string; after?: string } {
  const [, before, after] = (text.length < 100 && AFFIXED.exec(text)) || [];
  return { before, after };
}

function diagnose(text: string): Fault {
  if (!/\d/.test(text)) return NO_DIGITS;
  if (text.includes('%')) return HAS_PERCENT;
  const { before, after } = signsAround(text);
  const signs = JSON.stringify([before, after].filter((sign) => sign !== undefined));
  if (signs === '[]') return NOT_A_NUMBER;
  if (/^(k|m|mn|mm|b|bn)$/i.test(after ?? '') && !/^\d+[{}A-R]$/.test(text)) {
    return new Fault(
      `ends in what may be a multiplier, which strip would lose. Ask for the number in full, or if it is a unit, set strip: ${signs} on the column.`,
    );
  }
  if (/\p{Sc}/u.test(text))
    return new Fault(`has a currency sign, which would be lost. Set strip: ${signs} on the column.`);
  if (/^\d+[{}A-R]$/.test(text)) {
    return new Fault(
      `is not a number. If its last character is a COBOL sign, set parse: overpunch on the column, and if a unit, strip: ${signs}.`,
    );
  }
  if (/^[OoIl]+$/.test((before ?? '') + (after ?? '')) && !text.includes(' ')) {
    return new Fault(
      `has a letter that may be a mistyped digit. Have it corrected, or if it is a unit, set strip: ${signs} on the column.`,
    );
  }
  const negation = after && !before ? `, or negative: ${signs} if it negates the number` : '';
  return new Fault(
    `is not a number. To drop what stands beside the digits, set strip: ${signs} on the column${negation}.`,
  );
}

/** The number times ten to the `power`. */
export function shifted(number: ExactNumber, power: number): ExactNumber {
  return power === 0 || number.digits === '' ? number : { ...number, exponent: number.exponent + power };
}

/** To so many decimal places, by size: `down` is toward zero. With no mode, the number is left as it is. */
export function rounded(number: ExactNumber, places: number, mode?: Rounding | 'up' | 'half_down'): ExactNumber {
  const { negative, digits, exponent } = number;
  if (mode === undefined || exponent + places >= 0) return number;
  const keptCount = digits.length + exponent + places;
  if (keptCount > 2 * MAX_DECIMAL_PRECISION) return number;
  const kept = BigInt(digits.slice(0, Math.max(0, keptCount)));
  // The digits end in no zero, so what is dropped is exactly a half only when it is "5".
  const dropped = keptCount < 0 ? '0' : digits.slice(keptCount);
  const breaksTieUp = mode === 'half_up' || (mode === 'half_even' && kept % 2n === 1n);
  const isUp = mode === 'up' || (mode !== 'down' && (dropped === '5' ? breaksTieUp : dropped > '5'));
  return shifted(readUnsigned(String(isUp ? kept + 1n : kept), '.', negative)!, -places);
}

const NOT_WHOLE = new Fault(
  'is not a whole number, and is never rounded by default. Make the column a decimal, or set its round to down, half_up or half_even.',
);
const BEYOND = {
  int: new Fault('does not fit an int (-2147483648 to 2147483647). Correct it, or make the column a long.'),
  long: new Fault('does not fit a long (about 9.2e18 either side of zero). Correct it, or use decimal(38,0).'),
  float: new Fault('is too large for a float. Correct it, or make the column a double.'),
  double: new Fault('is too large for a double. Correct the value.'),
};
const MAX_LONG_DIGITS = 19;

export function toInteger(number: ExactNumber, kind: 'int' | 'long'): number | bigint | Fault {
  if (number.digits.length + number.exponent > MAX_LONG_DIGITS) return BEYOND[kind];
  if (number.exponent < 0) return NOT_WHOLE;
  const value = unscaled(number, 0);
  if (BigInt.asIntN(kind === 'int' ? 32 : 64, value) !== value) return BEYOND[kind];
  return kind === 'int' ? Number(value) : value;
}

export function toDecimal(number: ExactNumber, { precision, scale }: DecimalType): bigint | Fault {
  if (number.exponent + scale < 0) {
    return new Fault(
      `has more than the ${scale} decimal places of decimal(${precision},${scale}), and is never rounded by default. ` +
        'Give the column more decimal places, or set its round to down, half_up or half_even.',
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
