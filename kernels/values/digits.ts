import { byteAt, ZERO } from '../core/bytes';

/** Just under one: a size that was worked out in a double must clear a limit by more than its rounding. */
export const LIMIT_MARGIN = 1 - 1e-13;

const INTEGER_POWERS = memory.data(8 * 20, 8);
const FLOAT_POWERS = memory.data(8 * 23, 8);

for (let power = 0, integer: u64 = 1, float: f64 = 1; power <= 22; power++, integer *= 10, float *= 10) {
  if (power <= 19) store<u64>(INTEGER_POWERS + 8 * power, integer);
  store<f64>(FLOAT_POWERS + 8 * power, float);
}

/** Up to the 19th. */
export function integerPowerOfTen(power: i32): u64 {
  return load<u64>(8 * power, INTEGER_POWERS);
}

/** Up to the 22nd, the last that a double holds exactly. */
export function floatPowerOfTen(power: i32): f64 {
  return load<f64>(8 * power, FLOAT_POWERS);
}

/** Above 9 if the byte is no digit. */
export function digitAt(at: usize): u32 {
  return byteAt(at) - ZERO;
}

/** Negative, even when added to other digits, if either byte is no digit. */
export function twoDigits(at: usize): i32 {
  const tens = digitAt(at);
  const units = digitAt(at + 1);
  return tens <= 9 && units <= 9 ? tens * 10 + units : -10_000;
}

/** Of one digit or two. */
export function shortNumber(start: usize, end: usize): i32 {
  if (end - start === 2) return twoDigits(start);
  return digitAt(start) <= 9 ? digitAt(start) : -10_000;
}

/**
 * Reads eight bytes such as 12:34:56 at once. Gives the three numbers in bytes 0, 3 and 6 of the result, or -1 unless
 * they are all digits, with `separator` between.
 */
export function threePairs(at: usize, separator: i32): i64 {
  const offsets = load<u64>(at) ^ (0x3030003030003030 | (<u64>separator * 0x0000010000010000));
  // Adding 6 carries out of a low half above 9. Where a separator belongs, any bit is wrong.
  if (((offsets | (offsets + 0x0606000606000606)) & 0xf0f0fff0f0fff0f0) !== 0) return -1;
  return (offsets * 10 + (offsets >> 8)) & 0x00ff0000ff0000ff;
}

/** The first, second or third of `threePairs`, counted from 0. */
export function pairOf(pairs: i64, position: i32): i32 {
  return (<i32>(pairs >> (24 * position))) & 0xff;
}
