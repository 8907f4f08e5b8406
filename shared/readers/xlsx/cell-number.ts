import { DAY_MS } from '../../core/durations.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { CellKind } from '../records.js';

const SHOWN_DIGITS = 15;
/** Days from each system's day 0 to 1970. The 1900 system counts a 29 February 1900 that never was, as day 60. */
const DAYS_TO_1970 = { 1900: 25_569, 1904: 24_107 };
const FALSE_LEAP_DAY = 60;
const DAYS_FROM_1970_TO_10000 = 2_932_897;
const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

export type DateSystem = keyof typeof DAYS_TO_1970;

/** Rewrites the stored number at the end of `out`, from `start`, as the sheet means it. Returns its CellKind. */
export function reformatNumber(out: TextBuffer, start: number, format: NumberFormat, system: DateSystem): number {
  if (format.kind === 'number' && isAlreadyShown(out.bytes, start, out.length)) return CellKind.Number;
  const stored = out.bytes.toString('latin1', start, out.length);
  const parts = NUMBER.exec(stored);
  const value = Number(stored);
  if (!parts || !Number.isFinite(value)) return CellKind.Error;
  out.length = start;
  if (format.kind === 'number' || format.kind === 'code') {
    const shown = exactInteger(parts) ?? rounded(value);
    const code = format.kind === 'code' ? applyMask(shown, format.mask) : shown;
    out.text(code);
    return code === shown ? CellKind.Number : CellKind.Text;
  }
  if (format.kind === 'duration') return writeDuration(out, value);
  if (writeMoment(out, value, format.kind, system)) return CellKind.Temporal;
  out.text(`${stored} (formatted as a date, but no date)`);
  return CellKind.Error;
}

/** Most cells: an integer of any length, or a short decimal, with no zero to spare at either end. */
function isAlreadyShown(bytes: Uint8Array, start: number, end: number): boolean {
  const first = bytes[start] === 0x2d ? start + 1 : start;
  let point = -1;
  for (let at = first; at < end; at++) {
    if (bytes[at] === 0x2e && point < 0) point = at;
    else if (bytes[at] < 0x30 || bytes[at] > 0x39) return false;
  }
  if (point < 0) return end > first && (bytes[first] !== 0x30 || end === start + 1);
  const isTidy = point > first && bytes[end - 1] > 0x30 && (bytes[first] !== 0x30 || point === first + 1);
  return isTidy && end - first - 1 <= SHOWN_DIGITS;
}

/** The digits of a number that is whole as it is written, such as 1.2345678901234567E+17. */
function exactInteger([, sign, whole, fraction = '', exponent = '0']: RegExpExecArray): string | undefined {
  const point = whole.length + Number(exponent);
  const digits = whole + fraction;
  if (point <= 0 || point > 38 || /[1-9]/.test(digits.slice(point))) return undefined;
  return BigInt(sign + digits.slice(0, point).padEnd(point, '0')).toString();
}

/** Excel stores 17 digits and shows 15: the last two are the noise of binary arithmetic. */
function rounded(value: number): string {
  const size = Math.abs(value);
  if (size >= 10 ** SHOWN_DIGITS && size < 2 ** 53) return String(value);
  const shown = Number(value.toPrecision(SHOWN_DIGITS));
  return String(Number.isFinite(shown) ? shown : value);
}

function applyMask(shown: string, mask: string): string {
  if (!/^\d+$/.test(shown)) return shown;
  const places = mask.replace(/[^0]/g, '').length;
  const digits = shown.padStart(places, '0');
  let at = digits.length - places;
  return digits.slice(0, at) + mask.replace(/0/g, () => digits[at++]);
}

/** Rounds to the millisecond, the finest time that Excel can enter or show. False when the number names no date. */
function writeMoment(out: TextBuffer, serial: number, style: NumberFormat['kind'], system: DateSystem): boolean {
  const total = Math.round(serial * DAY_MS);
  const day = Math.floor(total / DAY_MS);
  const milliseconds = total - day * DAY_MS;
  const isBeforeLeapDay = system === 1900 && day < FALSE_LEAP_DAY;
  const days = day - DAYS_TO_1970[system] + (isBeforeLeapDay ? 1 : 0);
  if (day !== 0 || style !== 'time') {
    const isFalse = system === 1900 && (day === 0 || day === FALSE_LEAP_DAY);
    if (day < 0 || isFalse || days >= DAYS_FROM_1970_TO_10000) return false;
    out.date(days);
    // A time that the style hides is still in the cell, and is not dropped.
    if (style === 'date' && milliseconds === 0) return true;
    out.byte(0x54);
  }
  out.time(Math.floor(milliseconds / 1000), milliseconds % 1000, 3);
  return true;
}

function writeDuration(out: TextBuffer, days: number): number {
  const milliseconds = Math.round(Math.abs(days) * DAY_MS);
  if (!Number.isSafeInteger(milliseconds)) {
    out.text(String(days));
    return CellKind.Error;
  }
  if (days < 0) out.byte(0x2d);
  out.time(Math.floor(milliseconds / 1000), milliseconds % 1000, 3);
  return CellKind.Text;
}

/** What a cell's style makes of its number. A `code` shows a fixed count of digits, as 00000 or 000-0000 does. */
export type NumberFormat =
  { kind: 'number' | 'date' | 'time' | 'datetime' | 'duration' } | { kind: 'code'; mask: string };

export const GENERAL: NumberFormat = { kind: 'number' };

/** Formats that a workbook uses by id without spelling them out. From 27 to 36 and from 50 on they are Asian. */
const BUILT_IN = [
  ['time', [18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80]],
  ['datetime', [22, 77]],
  ['duration', [46, 79]],
  ['date', [14, 15, 16, 17, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 72, 73, 74, 81]],
] satisfies [NumberFormat['kind'], number[]][];

export function builtInFormat(id: number): NumberFormat {
  return { kind: BUILT_IN.find(([, ids]) => ids.includes(id))?.[0] ?? 'number' };
}

/** Excel allows 255 characters. */
const LONGEST_CODE = 1024;

export function parseFormat(fullCode: string): NumberFormat {
  const code = fullCode.slice(0, LONGEST_CODE);
  const withoutLiterals = code.replace(/"[^"]*"|[\\_*]./g, '');
  if (/\[(h+|m+|s+)\]/i.test(withoutLiterals)) return { kind: 'duration' };
  const [letters] = withoutLiterals
    .toLowerCase()
    .replace(/\[[^\]]*\]|general|am\/pm|a\/p|e[+-]/g, '')
    .replace(/(?<=s)[.,]0+/g, '')
    .split(';');
  // Some writers leave a unit unquoted, as in 0.0 days. No date has a digit placeholder.
  if (/[0#?]/.test(letters)) return codeFormat(code);
  const hasTime = /[hs]/.test(letters);
  // Beside hours or seconds, an m is minutes.
  const hasDate = /[dy]|mmm/.test(letters) || (!hasTime && letters.includes('m'));
  if (hasDate) return { kind: hasTime ? 'datetime' : 'date' };
  return hasTime ? { kind: 'time' } : GENERAL;
}

function codeFormat(code: string): NumberFormat {
  const [mask] = code.replace(/\[\$-\w+\]|["\\]/g, '').split(';');
  return /^0([- ]?0)+$/.test(mask) ? { kind: 'code', mask } : GENERAL;
}
