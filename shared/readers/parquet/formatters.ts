// Formats each Parquet type as a cell's text. A 64-bit integer is taken as two words, to make no BigInt per value.
import { parseFloat16 } from 'hyparquet/src/convert.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { formatDecimal, printLeaf } from '../../core/value-text.js';
import { CellKind } from '../records.js';
import { fromJulianDays, legacyInstants, type CalendarElement } from './legacy-calendar.js';
import { meaningOf } from './meaning.js';

/** Writes the PLAIN value at `at`, and returns its CellKind. */
export type Formatter = (out: TextBuffer, view: DataView, at: number, length: number) => number;

type Rebase = ReturnType<typeof legacyInstants>;

const WORD = 2 ** 32;
const MILLION = 1_000_000;
/** With a high word below this, an integer is exact as a number. */
const SAFE_HIGH_WORD = 2 ** 21 - 1;
const POWERS_OF_TEN = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const JULIAN_DAY_OF_1970 = 2_440_588;
const FIRST_MICROSECOND_DAY = -(2 ** 63) / 86_400e6;
const SECONDS_PER_DAY = 86_400;
const MAX_DECIMAL_BYTES = 64;
/** No long or decimal reaches this. */
const EXACT_TYPES_LIMIT = 1e38;

/** Undefined for text, which needs no formatting. */
export function formatterOf(element: CalendarElement): Formatter | undefined {
  const meaning = meaningOf(element);
  const { legacy } = element;
  // Spark never writes a timestamp without a zone in its legacy calendar.
  const isInstant = meaning.kind === 'int96' || (meaning.kind === 'timestamp' && meaning.isInstant);
  const rebase = legacy && isInstant ? legacyInstants(legacy) : undefined;
  switch (meaning.kind) {
    case 'text':
      return undefined;
    case 'exact':
      return decimalFormatter(meaning.scale, element.type === 'INT32' || element.type === 'INT64');
    case 'unsigned':
      return formatUnsigned;
    case 'date':
      return (out, view, at, length) => formatDate(out, view, at, length, legacy !== undefined);
    case 'timestamp':
    case 'time':
      return momentFormatter(meaning.places, meaning.kind === 'timestamp', meaning.isInstant, rebase);
    case 'int96':
      return (out, view, at, length) => formatInt96(out, view, at, length, rebase);
    case 'double':
      return (out, view, at) => formatDouble(out, view.getFloat64(at, true));
    case 'float':
      return (out, view, at) => formatFloat(out, view.getFloat32(at, true));
    case 'float16':
      return (out, view, at) => formatDouble(out, parseFloat16(bytesAt(view, at, 2)) ?? NaN);
    case 'uuid':
      return formatUuid;
    case 'unreadable':
      return unreadable(meaning.name);
  }
}

function unreadable(typeName: string): Formatter {
  return (out) => {
    out.text(`a Parquet ${typeName}, which is not supported`);
    return CellKind.Error;
  };
}

function decimalFormatter(scale: number, isInteger: boolean): Formatter {
  if (!isInteger) return (out, view, at, length) => formatBigEndian(out, view, at, length, scale);
  return (out, view, at, length) => {
    const high = view.getInt32(at + length - 4, true);
    if (length === 4) out.decimal(high, scale);
    else if (Math.abs(high) < SAFE_HIGH_WORD) out.decimal(high * WORD + view.getUint32(at, true), scale);
    else out.text(formatDecimal(view.getBigInt64(at, true), scale));
    return CellKind.Number;
  };
}

function formatBigEndian(out: TextBuffer, view: DataView, at: number, length: number, scale: number): number {
  if (length === 0 || length > MAX_DECIMAL_BYTES) throw new Error('a decimal has an impossible length');
  let value = view.getInt8(at);
  for (let index = 1; index < length; index++) value = value * 256 + view.getUint8(at + index);
  if (Math.abs(value) < SAFE_HIGH_WORD * WORD) out.decimal(value, scale);
  else {
    const unsigned = BigInt(`0x${bytesAt(view, at, length).toString('hex')}`);
    out.text(formatDecimal(BigInt.asIntN(length * 8, unsigned), scale));
  }
  return CellKind.Number;
}

function formatUnsigned(out: TextBuffer, view: DataView, at: number, length: number): number {
  const high = length === 4 ? 0 : view.getUint32(at + 4, true);
  if (high < SAFE_HIGH_WORD) out.digits(high * WORD + view.getUint32(at, true));
  else out.text(view.getBigUint64(at, true).toString());
  return CellKind.Number;
}

function formatDate(out: TextBuffer, view: DataView, at: number, length: number, isJulian: boolean): number {
  if (length !== 4) throw new Error('a date has an impossible length');
  const days = view.getInt32(at, true);
  out.date(isJulian ? fromJulianDays(days) : days);
  return CellKind.Temporal;
}

function momentFormatter(places: number, hasDate: boolean, isInstant: boolean, rebase?: Rebase): Formatter {
  const perSecond = POWERS_OF_TEN[places];
  const firstDivisor = Math.min(perSecond, MILLION);
  const secondDivisor = perSecond / firstDivisor;
  return (out, view, at, length) => {
    // Long division, in steps that stay below 2^53.
    const high = length === 4 ? view.getInt32(at, true) >> 31 : view.getInt32(at + 4, true);
    const highQuotient = Math.floor(high / firstDivisor);
    const rest = (high - highQuotient * firstDivisor) * WORD + view.getUint32(at, true);
    const lowQuotient = Math.floor(rest / firstDivisor);
    const quotient = highQuotient * WORD + lowQuotient;
    const seconds = Math.floor(quotient / secondDivisor);
    const fraction = (quotient - seconds * secondDivisor) * firstDivisor + (rest - lowQuotient * firstDivisor);
    if (hasDate) out.timestamp(rebase ? rebase(seconds) : seconds, fraction, places);
    else if (seconds >= 0 && seconds <= SECONDS_PER_DAY) out.time(seconds, fraction, places);
    else return unreadable('time outside the day')(out, view, at, length);
    if (isInstant) out.byte(0x5a);
    return CellKind.Temporal;
  };
}

/** Nanoseconds of the day, then a Julian day. It has no zone: writers disagree on whether it is UTC. */
function formatInt96(out: TextBuffer, view: DataView, at: number, length: number, rebase?: Rebase): number {
  const nanos = view.getInt32(at + 4, true) * WORD + view.getUint32(at, true);
  if (!Number.isSafeInteger(nanos)) return unreadable('time outside the day')(out, view, at, length);
  const seconds = Math.floor(nanos / 1e9);
  const days = view.getInt32(at + 8, true) - JULIAN_DAY_OF_1970;
  if (days > FIRST_MICROSECOND_DAY) {
    const stored = days * SECONDS_PER_DAY + seconds;
    out.timestamp(rebase ? rebase(stored) : stored, nanos - seconds * 1e9, 9);
  } else {
    // Spark lets its 64 bits of microseconds overflow as it writes a far date, and undoes that as it reads one.
    const micros = BigInt.asIntN(64, BigInt(days) * 86_400_000_000n + BigInt(Math.floor(nanos / 1000)));
    const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
    out.timestamp(Number((micros - fraction) / 1_000_000n), Number(fraction), 6);
  }
  return CellKind.Temporal;
}

/** Prices and measurements have few decimals, and such a spelling is the shortest if it has at most 15 digits. */
function formatDouble(out: TextBuffer, value: number): number {
  if (Math.abs(value) < 1e9 && Math.round(value * MILLION) / MILLION === value && !Object.is(value, -0)) {
    let places = 0;
    while (Math.round(value * POWERS_OF_TEN[places]) / POWERS_OF_TEN[places] !== value) places++;
    out.decimal(Math.round(value * POWERS_OF_TEN[places]), places);
  } else if (needsEveryDigit(value, 53)) out.text(BigInt(value).toString());
  else out.text(Object.is(value, -0) ? '-0' : String(value));
  return CellKind.Number;
}

function formatFloat(out: TextBuffer, value: number): number {
  if (value === 0 || !Number.isFinite(value)) return formatDouble(out, value);
  for (let places = 0; places < POWERS_OF_TEN.length && Math.abs(value) < 2 ** 24; places++) {
    const unscaled = Math.round(value * POWERS_OF_TEN[places]);
    if (Math.fround(unscaled / POWERS_OF_TEN[places]) !== value) continue;
    out.decimal(unscaled, places);
    return CellKind.Number;
  }
  out.text(String(needsEveryDigit(value, 24) ? BigInt(value) : printLeaf({ kind: 'float' }, value)));
  return CellKind.Number;
}

/** Past its significand's bits a value is whole, and its shortest spelling would name another integer. */
function needsEveryDigit(value: number, bits: number): boolean {
  return Math.abs(value) >= 2 ** bits && Math.abs(value) <= EXACT_TYPES_LIMIT;
}

function formatUuid(out: TextBuffer, view: DataView, at: number): number {
  for (let index = 0; index < 32; index++) {
    if (index >= 8 && index <= 20 && index % 4 === 0) out.byte(0x2d);
    const digit = (view.getUint8(at + (index >> 1)) >> (index & 1 ? 0 : 4)) & 15;
    out.byte(digit < 10 ? 0x30 + digit : 0x57 + digit);
  }
  return CellKind.Text;
}

export function formatHex(out: TextBuffer, view: DataView, at: number, length: number): number {
  out.text(bytesAt(view, at, length).toString('hex'));
  return CellKind.Text;
}

export function bytesAt(view: DataView, at: number, length: number): Buffer {
  return Buffer.from(view.buffer, view.byteOffset + at, length);
}
