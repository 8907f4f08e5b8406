// Converts the binary values of a typed file. Its integers are whole numbers, unscaled decimals, days or moments.
import { cellEnd, cellStart, isValid, rowCount } from '../core/cells';
import { floatPowerOfTen, integerPowerOfTen, LIMIT_MARGIN } from './digits';

const TWO_TO_THE_64: f64 = 18446744073709551616.0;
/** A product below this has not overflowed 64 bits. */
const SAFE_PRODUCT: f64 = 9e18;

/** The last value loaded, in 128 bits. */
let low: i64 = 0;
let high: i64 = 0;

/**
 * Multiplies each by ten to the power `shift`, from -18 to 18, into a slot of `slotBytes`. The result must be whole, and
 * below `limit` in size.
 */
export function readBinaryIntegers(
  values: usize,
  left: usize,
  slotBytes: u32,
  isBigEndian: bool,
  shift: i32,
  limit: f64,
): u32 {
  const safeLimit = limit * LIMIT_MARGIN;
  let leftCount: u32 = 0;
  for (let row: u32 = 0, count = rowCount; row < count; row++, values += slotBytes) {
    if (!isValid(row)) continue;
    if (isBigEndian) loadBigEndian(cellStart(row), cellEnd(row));
    else loadLittleEndian(cellStart(row), cellEnd(row));
    if ((shift !== 0 && !rescale(shift)) || sizeAtMost() >= safeLimit) {
      store<u32>(left + 4 * leftCount++, row);
    } else if (slotBytes === 16) {
      store<i64>(values, bswap(high));
      store<i64>(values, bswap(low), 8);
    } else {
      // In slots of four bytes, the next value overwrites the excess.
      store<i64>(values, low);
    }
  }
  return leftCount;
}

/** A NaN is left, so that all NaNs are stored with the same bits. */
export function readBinaryFloats(values: usize, left: usize, slotBytes: u32): u32 {
  let leftCount: u32 = 0;
  for (let row: u32 = 0, count = rowCount; row < count; row++, values += slotBytes) {
    if (!isValid(row)) continue;
    store<u64>(values, load<u64>(cellStart(row)));
    if (slotBytes === 4 ? isNaN(load<f32>(values)) : isNaN(load<f64>(values))) store<u32>(left + 4 * leftCount++, row);
  }
  return leftCount;
}

function loadLittleEndian(start: usize, end: usize): void {
  low = end - start === 4 ? <i64>load<i32>(start) : load<i64>(start);
  high = low >> 63;
}

/** Of up to 16 bytes. */
function loadBigEndian(start: usize, end: usize): void {
  const bits = <i64>(8 * (end - start));
  const first = bswap(load<i64>(start));
  low = bits <= 64 ? first >> (64 - bits) : bswap(load<i64>(end - 8));
  high = first >> (bits <= 64 ? 63 : 128 - bits);
}

function isNarrow(): bool {
  return high === low >> 63;
}

function sizeAtMost(): f64 {
  return isNarrow() ? abs(<f64>low) : (abs(<f64>high) + 1) * TWO_TO_THE_64;
}

/** Only within 64 bits. The sign stays, and so does the high word. */
function rescale(shift: i32): bool {
  if (!isNarrow()) return false;
  const power = <i64>integerPowerOfTen(abs(shift));
  const before = low;
  low = shift > 0 ? before * power : before / power;
  return shift > 0 ? abs(<f64>before) * floatPowerOfTen(shift) < SAFE_PRODUCT : low * power === before;
}
