// Each function looks at the PLAIN values in [start, end), of which there is at least one, and leaves the addresses of
// the least and the greatest. A new extreme is rare or else regular, so branches cost less here than selects.
import { matchLength } from '../core/bytes';

export let leastAt: usize = 0;
export let greatestAt: usize = 0;

export function findIntegerExtremes(start: usize, end: usize, size: u32): void {
  if (size === 1) findNumbers<u8>(start, end);
  else if (size === 4) findNumbers<i32>(start, end);
  else findNumbers<i64>(start, end);
}

/** They are NaN only if every value is. */
export function findFloatExtremes(start: usize, end: usize, size: u32): void {
  while (start + size < end && isNaNAt(start, size)) start += size;
  if (size === 4) findNumbers<f32>(start, end);
  else findNumbers<f64>(start, end);
}

export function countNaNs(start: usize, end: usize, size: u32): u32 {
  let count: u32 = 0;
  for (let at = start; at < end; at += size) count += <u32>isNaNAt(at, size);
  return count;
}

export function findTextExtremes(start: usize, end: usize): void {
  leastAt = greatestAt = start;
  for (let at = start; at < end; at += 4 + load<u32>(at)) {
    if (compareText(at, greatestAt) > 0) greatestAt = at;
    else if (compareText(at, leastAt) < 0) leastAt = at;
  }
}

/** Of big-endian two's complement. */
export function findDecimalExtremes(start: usize, end: usize, size: u32): void {
  leastAt = greatestAt = start;
  for (let at = start; at < end; at += size) {
    if (compareDecimals(at, greatestAt, size) > 0) greatestAt = at;
    else if (compareDecimals(at, leastAt, size) < 0) leastAt = at;
  }
}

function findNumbers<T>(start: usize, end: usize): void {
  let least = load<T>(start);
  let greatest = least;
  leastAt = greatestAt = start;
  for (let at = start; at < end; at += sizeof<T>()) {
    const value = load<T>(at);
    if (value > greatest) {
      greatest = value;
      greatestAt = at;
    } else if (value < least) {
      least = value;
      leastAt = at;
    }
  }
}

function isNaNAt(at: usize, size: u32): bool {
  return size === 4 ? isNaN(load<f32>(at)) : isNaN(load<f64>(at));
}

function compareText(a: usize, b: usize): i32 {
  const shorter = min(load<u32>(a), load<u32>(b));
  const same = matchLength(a + 4, b + 4, shorter);
  return same < shorter ? <i32>load<u8>(a + same, 4) - <i32>load<u8>(b + same, 4) : load<i32>(a) - load<i32>(b);
}

function compareDecimals(a: usize, b: usize, size: u32): i32 {
  const same = matchLength(a, b, size);
  if (same === 0) return <i32>load<i8>(a) - <i32>load<i8>(b);
  return same < size ? <i32>load<u8>(a + same) - <i32>load<u8>(b + same) : 0;
}
