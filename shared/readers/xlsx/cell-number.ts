import { DAY_MS } from '../../core/durations.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { CellKind } from '../records.js';
import type { NumberFormat } from './number-format.js';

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
