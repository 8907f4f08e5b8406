import { byteAt, MINUS } from '../core/bytes';
import { cellEnd, cellStart, isValid, rowCount } from '../core/cells';
import { floatPowerOfTen } from './digits';
import { digits, isLong, places, scanNumber, textMarkOf, digitsOf, placesOf, scanShortNumber } from './numbers';
import { evidence, restoreEvidence } from './tally';

const MAX_EXACT_POWER = 22;
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/** Each value is divided by ten to the power `implied`. */
export function readFloats(values: usize, left: usize, slotBytes: u32, implied: i32): u32 {
  let leftCount: u32 = 0;
  for (let row: u32 = 0; row < rowCount; row++, values += slotBytes) {
    if (!isValid(row)) continue;
    const earlier = evidence;
    const minus = <u32>(byteAt(cellStart(row)) === MINUS);
    const size = sizeOf(cellStart(row) + minus, cellEnd(row), textMarkOf(row), implied);
    const value = reinterpret<f64>(reinterpret<u64>(size) | ((<u64>minus) << 63));
    if (size < 0 || (slotBytes === 4 && isDoubtfulFloat(size))) {
      restoreEvidence(earlier);
      store<u32>(left + 4 * leftCount++, row);
    } else if (slotBytes === 4) store<f32>(values, <f32>value);
    else store<f64>(values, value);
  }
  return leftCount;
}

/** Or -1. One operation on two exact doubles is correctly rounded. */
function sizeOf(first: usize, end: usize, textMark: i32, implied: i32): f64 {
  const short = implied !== 0 ? <i64>-1 : scanShortNumber(first, end, textMark);
  // With a mark there are at most 15 digits, which are exact. Without one, only the conversion rounds.
  if (short >= 0) return <f64>digitsOf(short) / floatPowerOfTen(placesOf(short));
  return scanNumber(first, end, textMark !== 0) ? nearestDouble(places + implied) : -1;
}

function nearestDouble(places: i32): f64 {
  if (isLong || abs(places) > MAX_POWER) return -1;
  if (digits > MAX_EXACT_INTEGER || abs(places) > MAX_EXACT_POWER) return timesPowerOfTen(digits, -places);
  const exact = <f64>(<i64>digits);
  return places >= 0 ? exact / floatPowerOfTen(places) : exact * floatPowerOfTen(-places);
}

/** Rounding twice can go wrong near the middle of two floats, and a size beyond them all is not a value. */
function isDoubtfulFloat(size: f64): bool {
  const above = <f32>(size * (1 + f64.EPSILON));
  return <f32>(size * (1 - f64.EPSILON)) !== above || above > f32.MAX_VALUE;
}

// Multiplies a long mantissa by a power of ten. Each is carried as the sum of two doubles, which gives some 100 bits.

const MAX_POWER = 170;

/** For each power from -MAX_POWER up, the nearest double and then the rest. */
const POWERS = memory.data(16 * (2 * MAX_POWER + 1), 8);

storePower(0, 1, 0);
for (let power = 0; power < MAX_POWER; power++) {
  const above = highOf(power) * 10;
  storePower(power + 1, above, productError(highOf(power), 10, above) + lowOf(power) * 10);
  const below = highOf(-power) / 10;
  const back = below * 10;
  storePower(-power - 1, below, (highOf(-power) - back - productError(below, 10, back) + lowOf(-power)) / 10);
}

/** For digits below 10^19. Returns -1 when the product is so near the middle of two doubles that its error could matter. */
function timesPowerOfTen(digits: u64, power: i32): f64 {
  const high = <f64>digits;
  const low = <f64>(<i64>(digits - <u64>high));
  const product = high * highOf(power);
  const correction = productError(high, highOf(power), product) + (high * lowOf(power) + low * highOf(power));
  const doubt = product * 1e-26;
  const result = product + (correction + doubt);
  return result === product + (correction - doubt) ? result : -1;
}

function highOf(power: i32): f64 {
  return load<f64>(16 * (power + MAX_POWER), POWERS);
}

function lowOf(power: i32): f64 {
  return load<f64>(16 * (power + MAX_POWER) + 8, POWERS);
}

function storePower(power: i32, large: f64, small: f64): void {
  const high = large + small;
  store<f64>(16 * (power + MAX_POWER), high, POWERS);
  store<f64>(16 * (power + MAX_POWER) + 8, small - (high - large), POWERS);
}

/** Exactly what rounding took from `product`, which is `a * b` (Dekker's method). */
function productError(a: f64, b: f64, product: f64): f64 {
  const aHigh = highHalf(a);
  const bHigh = highHalf(b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

function highHalf(value: f64): f64 {
  const spread = value * <f64>((1 << 27) + 1);
  return spread - (spread - value);
}
