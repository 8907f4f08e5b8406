// The column of text that the next kernel works on. Row i is `text[starts[i]..ends[i])`, unless `valid[i]` is 0.
import { copyShort } from './bytes';

export let text: usize = 0;
export let starts: usize = 0;
export let ends: usize = 0;
export let valid: usize = 0;
export let rowCount: u32 = 0;

/** What `measureCells` found: the stretch of text that holds every cell. */
export let spanStart: i32 = 0;
export let spanEnd: i32 = 0;

export function setCells(textAt: usize, startsAt: usize, endsAt: usize, validAt: usize, count: u32): void {
  text = textAt;
  starts = startsAt;
  ends = endsAt;
  valid = validAt;
  rowCount = count;
}

export function isValid(row: u32): bool {
  return load<u8>(valid + row) !== 0;
}

/** An address only for a cell that is valid and not empty. */
export function cellStart(row: u32): usize {
  return text + load<u32>(starts + 4 * row);
}

export function cellEnd(row: u32): usize {
  return text + load<u32>(ends + 4 * row);
}

/** The size of all valid cells together. Takes four rows a step, so it first marks those past the last as not valid. */
export function measureCells(): f64 {
  store<u32>(valid + rowCount, 0);
  const zero = i32x4.splat(0);
  let lowest = i32x4.splat(-1);
  let highest = zero;
  let total = zero;
  for (let row: u32 = 0; row < rowCount; row += 4) {
    const start = v128.load(starts + 4 * row);
    const end = v128.load(ends + 4 * row);
    const flags = i32x4.extend_low_i16x8_u(v128.load_ext<u8>(valid + row));
    const isVoid = v128.or(i32x4.eq(flags, zero), i32x4.eq(start, end));
    const lengths = v128.andnot(i32x4.sub(end, start), isVoid);
    lowest = i32x4.min_u(lowest, v128.or(start, isVoid));
    highest = i32x4.max_u(highest, v128.andnot(end, isVoid));
    total = i64x2.add(total, i64x2.add(i64x2.extend_low_i32x4_u(lengths), i64x2.extend_high_i32x4_u(lengths)));
  }
  lowest = i32x4.min_u(lowest, i32x4.shuffle(lowest, lowest, 2, 3, 0, 1));
  highest = i32x4.max_u(highest, i32x4.shuffle(highest, highest, 2, 3, 0, 1));
  spanEnd = max<u32>(i32x4.extract_lane(highest, 0), i32x4.extract_lane(highest, 1));
  spanStart = min<u32>(spanEnd, min<u32>(i32x4.extract_lane(lowest, 0), i32x4.extract_lane(lowest, 1)));
  return <f64>(i64x2.extract_lane(total, 0) + i64x2.extract_lane(total, 1));
}

/** Marks the empty cells as not valid, and all others as valid. */
export function markFilledCells(): void {
  for (let row: u32 = 0; row < rowCount; row += 4) {
    const isEmpty = i32x4.bitmask(i32x4.eq(v128.load(starts + 4 * row), v128.load(ends + 4 * row)));
    // The product spreads four bits over four bytes.
    store<u32>(valid + row, ((isEmpty ^ 0xf) * 0x204081) & 0x01010101);
  }
}

/** Marks the cells whose byte in `kinds` is `kind` as not valid. */
export function unmarkCells(kinds: usize, kind: i32): void {
  const unwanted = i8x16.splat(<i8>kind);
  for (let row: u32 = 0; row < rowCount; row += 16) {
    v128.store(valid + row, v128.andnot(v128.load(valid + row), i8x16.eq(v128.load(kinds + row), unwanted)));
  }
}

// Moves rows about, for the pool in which they wait for their partition's turn.

/** Copies the slots of `size` bytes that `order` names, in that order. */
export function takeSlots(slots: usize, size: u32, order: usize, count: u32, out: usize): void {
  for (const last = order + 4 * count; order < last; order += 4, out += size) {
    v128.store(out, v128.load(slots + size * load<u32>(order)));
  }
}

export function greatestIndex(order: usize, count: u32): u32 {
  let greatest: u32 = 0;
  for (const last = order + 4 * count; order < last; order += 4) greatest = max(greatest, load<u32>(order));
  return greatest;
}

/**
 * Copies the cells end to end, once for a range that repeats, and points their ranges at the copies as if `out` lay at
 * `offset`. Returns where the copies end.
 */
export function packCells(out: usize, offset: u32): usize {
  const origin = out - offset;
  let start: u32 = 0;
  let length: u32 = 0;
  for (let row: u32 = 0; row < rowCount; row++) {
    const flag = <u32>load<u8>(valid + row);
    const nextStart = load<u32>(starts + 4 * row) * flag;
    const nextLength = load<u32>(ends + 4 * row) * flag - nextStart;
    if (((nextStart ^ start) | (nextLength ^ length)) !== 0) {
      start = nextStart;
      length = nextLength;
      copyShort(out, (text + start) & -(<i32>(length !== 0)), length);
      out += length;
    }
    store<u32>(starts + 4 * row, out - origin - length);
    store<u32>(ends + 4 * row, out - origin);
  }
  return out;
}
