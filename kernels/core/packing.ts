// Packs a column into few bits, for rows that wait in scratch. Each block of rows keeps its values that are not null,
// or the steps between them, as distances from the least (frame of reference). A float that a short decimal spells is
// packed as that decimal's digits. Each function returns where the packed bytes end.

const BLOCK_ROWS: u32 = 256;
/** The block's values, as 64-bit integers. */
const BLOCK = memory.data(8 * (BLOCK_ROWS + 1), 16);
const SPARE = memory.data(8 * BLOCK_ROWS, 16);

/** The kinds of slot, numbered as in shared/iceberg/writer/segment.ts. An int64, which is 2, needs no special care. */
const BYTE = 0;
const INT32 = 1;
const FLOAT32 = 3;
const FLOAT64 = 4;
/** Eight of the sixteen bytes of a big-endian integer. */
const HALF_OF_INT128 = 5;

const HAS_STEPS: u32 = 0x80;
/** With up to seven bits before it, a wider value would not fit one load. */
const WIDEST_PACKED: u32 = 56;
const MOST_PLACES: u32 = 15;
const NOT_DECIMAL: u32 = 0xff;

export function packSlots(slots: usize, kind: i32, flags: usize, rows: u32, out: usize): usize {
  for (let row: u32 = 0; row < rows; row += BLOCK_ROWS) {
    const count = gather(slots + row * strideOf(kind), kind, flags + row, min(BLOCK_ROWS, rows - row));
    if (count === 0) continue;
    if (kind === FLOAT32 || kind === FLOAT64) store<u8>(out++, toDigits(kind, count));
    out = packBlock(count, out);
  }
  return out;
}

export function unpackSlots(at: usize, kind: i32, flags: usize, rows: u32, slots: usize): usize {
  for (let row: u32 = 0; row < rows; row += BLOCK_ROWS) {
    const blockRows = min(BLOCK_ROWS, rows - row);
    const count = countFlags(flags + row, blockRows);
    if (count > 0) {
      const places = kind === FLOAT32 || kind === FLOAT64 ? <u32>load<u8>(at++) : NOT_DECIMAL;
      at = unpackBlock(at, count);
      if (places !== NOT_DECIMAL) fromDigits(kind, count, places);
    }
    scatter(slots + row * strideOf(kind), kind, flags + row, blockRows);
  }
  return at;
}

/** For ranges as `packCells` leaves them. Each becomes its length plus one, or 0 if it repeats. Spoils `starts`. */
export function packRanges(starts: usize, ends: usize, flags: usize, rows: u32, out: usize): usize {
  for (let row: u32 = 0, lastStart: u32 = load<u32>(starts), lastEnd = lastStart; row < rows; row++) {
    const start = load<u32>(starts + 4 * row);
    const end = load<u32>(ends + 4 * row);
    const isNew = <u32>((((start ^ lastStart) | (end ^ lastEnd)) !== 0 ? 1 : 0) | (start === end ? 1 : 0));
    store<u32>(starts + 4 * row, (end - start + 1) * isNew);
    lastStart = start;
    lastEnd = end;
  }
  return packSlots(starts, INT32, flags, rows, out);
}

/** The ranges start from 0. */
export function unpackRanges(at: usize, flags: usize, rows: u32, starts: usize, ends: usize): usize {
  at = unpackSlots(at, INT32, flags, rows, starts);
  for (let row: u32 = 0, start: u32 = 0, end: u32 = 0; row < rows; row++) {
    const code = load<u32>(starts + 4 * row) * <u32>load<u8>(flags + row);
    const isNew = <u32>(code !== 0);
    start += (end - start) * isNew;
    end += code - isNew;
    store<u32>(starts + 4 * row, start);
    store<u32>(ends + 4 * row, end);
  }
  return at;
}

function strideOf(kind: i32): u32 {
  return kind === BYTE ? 1 : kind === INT32 || kind === FLOAT32 ? 4 : kind === HALF_OF_INT128 ? 16 : 8;
}

function countFlags(flags: usize, rows: u32): u32 {
  let count: u32 = 0;
  let row: u32 = 0;
  for (; row + 8 <= rows; row += 8) count += <u32>popcnt(load<u64>(flags + row));
  for (; row < rows; row++) count += <u32>load<u8>(flags + row);
  return count;
}

/** Fills BLOCK, and returns how many values it has. */
function gather(slots: usize, kind: i32, flags: usize, rows: u32): u32 {
  const stride = strideOf(kind);
  // Shifting up and down again extends the sign of a narrow slot.
  const unused = <i64>(64 - 8 * min<u32>(stride, 8));
  let to = BLOCK;
  for (const last = flags + rows; flags < last; flags++, slots += stride) {
    store<i64>(to, (load<i64>(slots) << unused) >> unused);
    to += 8 * <u32>load<u8>(flags);
  }
  if (kind === HALF_OF_INT128) swapBytes(to);
  return (<u32>(to - BLOCK)) >> 3;
}

/** A null's slot gets the next value. Each store runs over into the slots that are written next. */
function scatter(slots: usize, kind: i32, flags: usize, rows: u32): void {
  const stride = strideOf(kind);
  if (kind === HALF_OF_INT128) swapBytes(BLOCK + 8 * rows);
  for (let from = BLOCK, last = flags + rows; flags < last; flags++, slots += stride) {
    store<i64>(slots, load<i64>(from));
    from += 8 * <u32>load<u8>(flags);
  }
}

function swapBytes(end: usize): void {
  for (let at = BLOCK; at < end; at += 8) store<u64>(at, bswap<u64>(load<u64>(at)));
}

/** Replaces the block's floats by their digits, if that loses no bit of any, and returns the decimal places. */
function toDigits(kind: i32, count: u32): u32 {
  for (let places: u32 = 0, scale = 1.0; places <= MOST_PLACES; places++, scale *= 10) {
    let at: u32 = 0;
    for (; at < 8 * count; at += 8) {
      const value = kind === FLOAT32 ? <f64>load<f32>(BLOCK + at) : load<f64>(BLOCK + at);
      const digits = <i64>nearest(value * scale);
      if (bitsOf(kind, digits, scale) !== load<i64>(BLOCK + at)) break;
      store<i64>(SPARE + at, digits);
    }
    if (at < 8 * count) continue;
    memory.copy(BLOCK, SPARE, at);
    return places;
  }
  return NOT_DECIMAL;
}

function fromDigits(kind: i32, count: u32, places: u32): void {
  let scale = 1.0;
  for (; places > 0; places--) scale *= 10;
  for (let at = BLOCK; at < BLOCK + 8 * count; at += 8) store<i64>(at, bitsOf(kind, load<i64>(at), scale));
}

function bitsOf(kind: i32, digits: i64, scale: f64): i64 {
  const value = <f64>digits / scale;
  return kind === FLOAT32 ? <i64>reinterpret<i32>(<f32>value) : reinterpret<i64>(value);
}

/** The first value. If there are more: the width and its flag, the least, and the distances. All sums wrap around. */
function packBlock(count: u32, out: usize): usize {
  const end = BLOCK + 8 * count;
  out = writeSigned(load<i64>(BLOCK), out);
  if (count === 1) return out;
  let least = i64.MAX_VALUE;
  let greatest = i64.MIN_VALUE;
  let leastStep = least;
  let greatestStep = greatest;
  for (let at = BLOCK + 8; at < end; at += 8) {
    const value = load<i64>(at);
    const step = value - load<i64>(at - 8);
    least = min(least, value);
    greatest = max(greatest, value);
    leastStep = min(leastStep, step);
    greatestStep = max(greatestStep, step);
  }
  const hasSteps = <u64>(greatestStep - leastStep) < <u64>(greatest - least);
  const base = hasSteps ? leastStep : least;
  const needed = <u32>(64 - clz((hasSteps ? greatestStep : greatest) - base));
  const width = needed > WIDEST_PACKED ? <u32>64 : needed;
  store<u8>(out, width | (hasSteps ? HAS_STEPS : 0));
  out = writeSigned(base, out + 1);
  if (width === 0) return out;
  const previousMask = -(<i64>hasSteps);
  let pending: u64 = 0;
  let pendingBits: u32 = 0;
  for (let at = BLOCK + 8; at < end; at += 8) {
    pending |= (<u64>(load<i64>(at) - (load<i64>(at - 8) & previousMask) - base)) << pendingBits;
    store<u64>(out, pending);
    pendingBits += width;
    out += pendingBits >> 3;
    // In two steps, since a shift by 64 would be none.
    const half = <u64>((pendingBits & ~7) >> 1);
    pending = (pending >> half) >> half;
    pendingBits &= 7;
  }
  return out + <u32>(pendingBits !== 0);
}

function unpackBlock(at: usize, count: u32): usize {
  at = readSigned(at, BLOCK);
  if (count === 1) return at;
  const header = <u32>load<u8>(at);
  at = readSigned(at + 1, SPARE);
  const base = load<i64>(SPARE);
  const width = header & ~HAS_STEPS;
  const mask = width === 64 ? <u64>-1 : ((<u64>1) << width) - 1;
  const previousMask = -(<i64>(header !== width));
  let bit: u32 = 0;
  for (let to = BLOCK + 8, end = BLOCK + 8 * count, value = load<i64>(BLOCK); to < end; to += 8, bit += width) {
    value = (value & previousMask) + base + <i64>((load<u64>(at + (bit >> 3)) >> (bit & 7)) & mask);
    store<i64>(to, value);
  }
  return at + ((bit + 7) >> 3);
}

/** As a zigzag varint. */
function writeSigned(value: i64, out: usize): usize {
  let rest = <u64>((value << 1) ^ (value >> 63));
  for (; rest > 0x7f; rest >>= 7) store<u8>(out++, rest | 0x80);
  store<u8>(out, rest);
  return out + 1;
}

function readSigned(at: usize, to: usize): usize {
  let zigzag: u64 = 0;
  for (let shift: u64 = 0, byte: u64 = 0x80; byte > 0x7f; shift += 7) {
    byte = <u64>load<u8>(at++);
    zigzag |= (byte & 0x7f) << shift;
  }
  store<u64>(to, (zigzag >> 1) ^ (0 - (zigzag & 1)));
  return at;
}
