export function byteAt(at: usize): i32 {
  return <i32>load<u8>(at);
}

export function repeated(byte: i32): v128 {
  return i8x16.splat(<i8>byte);
}

/** For short values, which `memory.copy` would hand to the runtime. The regions must not overlap. */
export function copyShort(to: usize, from: usize, length: usize): void {
  v128.store(to, v128.load(from));
  for (let at: usize = 16; at < length; at += 16) v128.store(to + at, v128.load(from + at));
}

/** How many of the first 16 bytes agree. */
function commonPrefix(a: usize, b: usize): usize {
  return ctz(~i8x16.bitmask(i8x16.eq(v128.load(a), v128.load(b))));
}

/** How many leading bytes agree. It stops looking at `length`, but the answer can be greater. */
export function matchLength(a: usize, b: usize, length: usize): usize {
  let same = commonPrefix(a, b);
  for (let seen: usize = 16; same === seen && seen < length; seen += 16) same += commonPrefix(a + seen, b + seen);
  return same;
}

export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const BACKSLASH = 0x5c;
