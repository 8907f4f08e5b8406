import { byteAt, MINUS } from '../core/bytes';
import { cellEnd, cellStart, ends, isValid, rowCount, starts, text, valid } from '../core/cells';
import { digitAt, floatPowerOfTen, integerPowerOfTen, LIMIT_MARGIN } from './digits';
import {
  digits,
  digitsEnd,
  isLong,
  places,
  scanNumber,
  textMarkOf,
  digitsOf,
  digitsBefore,
  eightDigits,
  placesOf,
  scanShortNumber,
} from './numbers';
import { evidence, restoreEvidence } from './tally';

const MAX_SHIFT = 19;

/** A 128-bit number under construction, and its size as a double. */
let low: u64 = 0;
let high: u64 = 0;
let size: f64 = 0;

const DOWN = 1;
const HALF_UP = 2;

/** 0 for none, then down, half up and half to even. */
let rounding: u32 = 0;
let roundsNegatives = false;

export function setRounding(mode: u32, negativesToo: bool): void {
  rounding = mode;
  roundsNegatives = negativesToo;
}

/** Ints, longs and decimals, as whole numbers of `slotBytes` that must be below `limit` in size. */
export function readExactNumbers(values: usize, left: usize, slotBytes: u32, scale: i32, limit: f64): u32 {
  const safeLimit = limit * LIMIT_MARGIN;
  let leftCount: u32 = 0;
  let mostDigits: u32 = 0;
  while (scale === 0 && slotBytes < 16 && mostDigits < 16 && floatPowerOfTen(mostDigits + 1) <= limit) mostDigits++;
  let row = readWholeNumbers(values, slotBytes, mostDigits);
  values += row * slotBytes;
  for (const count = rowCount; row < count; row++, values += slotBytes) {
    if (!isValid(row)) continue;
    const earlier = evidence;
    const minus = <u32>(byteAt(cellStart(row)) === MINUS);
    const first = cellStart(row) + minus;
    const short = slotBytes === 16 ? <i64>-1 : scanShortNumber(first, cellEnd(row), textMarkOf(row));
    let isRead: bool;
    if (short >= 0) isRead = storeNarrow(values, minus, digitsOf(short), scale - placesOf(short), safeLimit);
    else if (!scanNumber(first, cellEnd(row), textMarkOf(row) !== 0)) isRead = false;
    else if (slotBytes === 16) isRead = storeWide(values, minus, first, scale - places, safeLimit);
    else isRead = !isLong && <i64>digits >= 0 && storeNarrow(values, minus, digits, scale - places, safeLimit);
    if (isRead) continue;
    restoreEvidence(earlier);
    store<u32>(left + 4 * leftCount++, row);
  }
  return leftCount;
}

/**
 * Takes rows for as long as they are whole numbers of at most `mostDigits`, and gives the first that is
 * not. Such a number says nothing of the dialect and fits its type, so this loop has half the work of the general one.
 */
function readWholeNumbers(values: usize, slotBytes: u32, mostDigits: u32): u32 {
  const base = text;
  const firsts = starts;
  const lasts = ends;
  const flags = valid;
  let row: u32 = 0;
  for (const count = rowCount; row < count; row++, values += slotBytes) {
    if (load<u8>(flags + row) === 0) continue;
    const start = base + load<u32>(firsts + 4 * row);
    const end = base + load<u32>(lasts + 4 * row);
    const minus = <u32>(byteAt(start) === MINUS);
    const length = end - start - minus;
    const whole = length - 1 < mostDigits ? digitsBefore(end, length) : <i64>-1;
    if (whole < 0) break;
    store<i64>(values, (whole ^ -(<i64>minus)) + minus);
  }
  return row;
}

/** Stores `whole` times ten to the power `shift`. In slots of four bytes, the next value overwrites the excess. */
function storeNarrow(slot: usize, minus: u32, whole: i64, shift: i32, limit: f64): bool {
  if (<u32>shift > <u32>MAX_SHIFT) {
    if (shift > 0 || -shift > MAX_SHIFT) return false;
    whole = divide(whole, integerPowerOfTen(-shift), rounding !== 0 && (minus === 0 || roundsNegatives));
    if (whole < 0) return false;
    shift = 0;
  }
  store<i64>(slot, ((whole * integerPowerOfTen(shift)) ^ -(<i64>minus)) + minus);
  return <f64>whole * floatPowerOfTen(shift) < limit;
}

/** -1 if there is a remainder that may not be rounded. */
function divide(whole: u64, unit: u64, mayRound: bool): i64 {
  const quotient = whole / unit;
  const rest = whole - quotient * unit;
  if (rest === 0) return quotient;
  if (!mayRound) return -1;
  const isUp = rest === unit - rest ? rounding === HALF_UP || (quotient & 1) === 1 : rest > unit - rest;
  return quotient + <u64>(isUp && rounding !== DOWN);
}

function endsInZeros(whole: u64, count: i32): bool {
  return count <= MAX_SHIFT && whole % integerPowerOfTen(count) === 0;
}

/** The scanned cell, in big-endian two's complement. */
function storeWide(slot: usize, minus: u32, first: usize, shift: i32, limit: f64): bool {
  if (shift < 0 && (isLong || !endsInZeros(digits, -shift))) return false;
  high = 0;
  low = isLong ? 0 : shift < 0 ? digits / integerPowerOfTen(-shift) : digits;
  size = <f64>low;
  if (isLong) appendText(first);
  for (let zeros = shift; zeros > 0; zeros -= 8) appendDigits(0, min(zeros, 8));
  store<u64>(slot, bswap(minus ? ~high + <u64>(low === 0) : high));
  store<u64>(slot, bswap(minus ? 0 - low : low), 8);
  return size < limit;
}

/** The digits from here to the scanned cell's last, without the marks among them. */
function appendText(at: usize): void {
  while (at < digitsEnd) {
    const eight = at + 8 <= digitsEnd ? eightDigits(at) : -1;
    if (eight >= 0) appendDigits(<u32>eight, 8);
    else if (digitAt(at) <= 9) appendDigits(digitAt(at), 1);
    at += eight >= 0 ? 8 : 1;
  }
}

/** At most eight. */
function appendDigits(value: u32, count: i32): void {
  const factor = integerPowerOfTen(count);
  const lower = (low & 0xffffffff) * factor + value;
  const upper = (low >> 32) * factor + (lower >> 32);
  low = (upper << 32) | (lower & 0xffffffff);
  high = high * factor + (upper >> 32);
  size = size * floatPowerOfTen(count) + value;
}
