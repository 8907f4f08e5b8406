// The elements of a Snappy stream, for one block of 1 byte to 64 KB. Each function returns where its output ends.
import { copyShort, matchLength } from '../core/bytes';

const MAX_TABLE_BITS = 14;
/** By the hash of the bytes there, the last position seen in the block. */
const TABLE = memory.data(2 << MAX_TABLE_BITS, 16);

/** A match is looked for only where this much is left, so that no byte beyond the block takes part. */
const MARGIN: u32 = 8;
const SHORT_LITERAL_BYTES: u32 = 60;
const LITERAL_WITH_2_BYTE_LENGTH = 61 << 2;
const COPY_WITH_1_BYTE_OFFSET: u32 = 1;
const COPY_WITH_2_BYTE_OFFSET: u32 = 2;
const LONGEST_COPY: u32 = 64;

export function compressBlock(block: usize, size: u32, out: usize): usize {
  const bits = min<u32>(MAX_TABLE_BITS, 32 - clz(size));
  const shift = <u64>(64 - bits);
  const end = block + size;
  memory.fill(TABLE, 0, 2 << bits);
  let unwritten = block;
  // The step grows by one for every 32 misses in a row, so noise is crossed quickly.
  for (let at = block + 1, misses: u32 = 32; at + MARGIN <= end;) {
    const word = load<u64>(at);
    const slot = slotOf(word, shift);
    const candidate = block + <u32>load<u16>(slot, TABLE);
    store<u16>(slot, at - block, TABLE);
    if (load<u32>(candidate) !== <u32>word) {
      at += misses++ >> 5;
      continue;
    }
    const length = min<u32>(matchLength(candidate, at, end - at), end - at);
    out = writeCopy(at - candidate, length, storeBlock(unwritten, at - unwritten, out));
    unwritten = at += length;
    misses = 32;
    store<u16>(slotOf(load<u64>(at - 1), shift), at - 1 - block, TABLE);
  }
  return storeBlock(unwritten, end - unwritten, out);
}

/** As a literal. An empty one adds nothing, and takes no branch to do so. */
export function storeBlock(block: usize, size: u32, out: usize): usize {
  if (size <= SHORT_LITERAL_BYTES) {
    store<u8>(out, (size - 1) << 2);
    out += <u32>(size !== 0);
  } else {
    store<u32>(out, LITERAL_WITH_2_BYTE_LENGTH | ((size - 1) << 8));
    out += 3;
  }
  copyShort(out, block, size);
  return out + size;
}

/**
 * Line numbers and serial ids are 64-bit values that rise by a little. The best that Snappy can do for them is known
 * without searching: the low bytes that changed, then a copy of the rest of the value before. Any other block gives 0.
 */
export function compressCounter(block: usize, size: u32, out: usize): usize {
  if (size % 8 !== 0) return 0;
  out = storeBlock(block, 8, out);
  for (let at = block + 8, end = block + size; at < end; at += 8) {
    const value = load<u64>(at);
    const previous = load<u64>(at - 8);
    const changedBytes = 8 - ((<u32>clz(value ^ previous)) >> 3);
    if (value - previous - 1 > 0xfff || changedBytes > 4) return 0;
    store<u64>(out, (value << 8) | ((changedBytes - 1) << 2));
    store<u16>(out + changedBytes, COPY_WITH_1_BYTE_OFFSET | ((4 - changedBytes) << 2) | (8 << 8), 1);
    out += changedBytes + 3;
  }
  return out;
}

/** Hashes the first five bytes: a match of four saves next to nothing, and costs as much time as a long one. */
function slotOf(word: u64, shift: u64): usize {
  return (<usize>(((word << 24) * 0x9e3779b185ebca87) >> shift)) << 1;
}

function writeCopy(offset: u32, length: u32, out: usize): usize {
  // Pieces of 60 leave at least four bytes, the least that the short form can hold.
  for (; length > LONGEST_COPY; length -= 60, out += 3) store<u32>(out, longCopy(offset, 60));
  const shortCopy = COPY_WITH_1_BYTE_OFFSET | ((length - 4) << 2) | ((offset >> 8) << 5) | (offset << 8);
  const isShort = <u32>(((offset >> 11) | ((length - 4) >> 3)) === 0);
  store<u32>(out, (shortCopy & -isShort) | (longCopy(offset, length) & (isShort - 1)));
  return out + 3 - isShort;
}

function longCopy(offset: u32, length: u32): u32 {
  return COPY_WITH_2_BYTE_OFFSET | ((length - 1) << 2) | (offset << 8);
}
