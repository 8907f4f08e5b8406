// A column's values without its nulls, in Parquet's PLAIN encoding. Each function returns where its output ends. None
// branches on a null, since scattered nulls would defeat the branch predictor.
import { copyShort } from '../core/bytes';
import { ends, rowCount, starts, text, valid } from '../core/cells';

/** Keeps the first `size` bytes of each slot. */
export function gatherFixed(slots: usize, stride: u32, size: u32, flags: usize, count: u32, out: usize): usize {
  for (const last = flags + count; flags < last; flags++, slots += stride) {
    v128.store(out, v128.load(slots));
    out += size * <u32>load<u8>(flags);
  }
  return out;
}

export function gatherCells(out: usize): usize {
  const base = text;
  const firsts = starts;
  const lasts = ends;
  const flags = valid;
  for (let row: u32 = 0, count = rowCount; row < count; row++) {
    const flag = <u32>load<u8>(flags + row);
    const start = load<u32>(firsts + 4 * row);
    const length = (load<u32>(lasts + 4 * row) - start) * flag;
    store<u32>(out, length);
    copyShort(out + 4, (base + start) & -(<i32>(length !== 0)), length);
    out += 4 * flag + length;
  }
  return out;
}

/** Of bytes that are each 0 or 1. */
export function countOnes(flags: usize, count: u32): u32 {
  let ones: u64 = 0;
  store<u64>(flags + count, 0);
  for (const last = flags + count; flags < last; flags += 8) ones += popcnt(load<u64>(flags));
  return <u32>ones;
}
