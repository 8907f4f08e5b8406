// JSON's grammar over bytes that end in a zero. Each function takes an address and gives the one after what it read,
// or 0 where the text is not JSON.
import {
  byteAt,
  repeated,
  BACKSLASH,
  COLON,
  COMMA,
  CR,
  LF,
  MINUS,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  TAB,
  ZERO,
} from '../core/bytes';

const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** Each closing bracket comes two after its opening one. */
export const CLOSE_OBJECT = 0x7d;

/** Each level takes room on the stack. */
export const MOST_DEPTH = 64;

/** The CellKinds that JSON has. */
export const TEXT = 0;
export const NULL = 1;
export const NUMBER = 2;
const BOOLEAN = 3;
export const NESTED = 5;

/** Sixteen of each. They are variables because V8 would build a constant vector anew for every use. */
const quotes = repeated(QUOTE);
const backslashes = repeated(BACKSLASH);
const spaces = repeated(SPACE);
const zeros = repeated(ZERO);
const nines = repeated(9);

/** Of the last value. */
export let kind = NULL;
/** How many line ends have been skipped. */
export let lineEnds: u32 = 0;

/** How many bytes of space have been skipped, line ends among them. */
export let spaceCount: u32 = 0;

export function resetLineEnds(): void {
  lineEnds = 0;
}

export function skipSpace(at: usize): usize {
  for (let byte = byteAt(at); byte <= SPACE; byte = byteAt(++at)) {
    if (byte === LF || byte === CR) lineEnds += <u32>(byte === LF || byteAt(at + 1) !== LF);
    else if (byte !== SPACE && byte !== TAB) break;
    spaceCount++;
  }
  return at;
}

export function endsLine(at: usize): bool {
  while (byteAt(at) === SPACE || byteAt(at) === TAB) at++;
  return byteAt(at) === LF || byteAt(at) === CR;
}

/** From the end of a key to the start of its value. */
export function skipColon(keyEnd: usize): usize {
  const at = skipSpace(keyEnd);
  return byteAt(at) === COLON ? skipSpace(at + 1) : 0;
}

/** `depthLeft` is how many lists and objects it may open, one inside another. */
export function skipValue(at: usize, depthLeft: i32): usize {
  const byte = byteAt(at);
  if (byte === QUOTE) {
    kind = TEXT;
    return skipString(at);
  }
  if (byte <= 0x39) {
    kind = NUMBER;
    return skipNumber(at);
  }
  return byte === OPEN_OBJECT || byte === OPEN_ARRAY ? skipContainer(at, depthLeft) : skipWord(at);
}

/** Half of a surrogate pair is not taken, though the grammar allows it. */
export function skipString(at: usize): usize {
  at = findSpecial(at + 1);
  while (byteAt(at) === BACKSLASH) {
    at = skipEscape(at);
    if (at === 0) return 0;
    at = findSpecial(at);
  }
  return byteAt(at) === QUOTE ? at + 1 : 0;
}

/** The first quote, backslash or control character. */
export function findSpecial(at: usize): usize {
  let hits = 0;
  do {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, quotes), i8x16.eq(bytes, backslashes));
    hits = i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, spaces)));
    at += 16;
  } while (hits === 0);
  return at - 16 + ctz(hits);
}

function skipEscape(at: usize): usize {
  const byte = byteAt(at + 1);
  if (byte === QUOTE || byte === BACKSLASH || byte === 0x2f) return at + 2;
  // b, f, n, r and t
  if (byte === 0x62 || byte === 0x66 || byte === 0x6e || byte === 0x72 || byte === 0x74) return at + 2;
  const unit = codeUnitAt(at);
  if (unit < 0) return 0;
  if (unit >> 11 !== 0xd800 >> 11) return at + 6;
  return unit < 0xdc00 && codeUnitAt(at + 6) >> 10 === 0xdc00 >> 10 ? at + 12 : 0;
}

/** Of an escape such as \u00e9, or -1. */
export function codeUnitAt(at: usize): i32 {
  if (byteAt(at) !== BACKSLASH || byteAt(at + 1) !== 0x75) return -1;
  let unit = 0;
  for (let digit = at + 2; digit < at + 6; digit++) {
    const letter = <u32>((byteAt(digit) | 0x20) - 0x61);
    if (!isDigit(digit) && letter > 5) return -1;
    unit = (unit << 4) | (isDigit(digit) ? byteAt(digit) - ZERO : letter + 10);
  }
  return unit;
}

export function skipNumber(at: usize): usize {
  at += <u32>(byteAt(at) === MINUS);
  at = byteAt(at) === ZERO ? at + 1 : skipDigits(at);
  if (at !== 0 && byteAt(at) === POINT) at = skipDigits(at + 1);
  if (at === 0 || (byteAt(at) | 0x20) !== 0x65) return at;
  return skipDigits(byteAt(at + 1) === PLUS || byteAt(at + 1) === MINUS ? at + 2 : at + 1);
}

function skipDigits(at: usize): usize {
  let end = at;
  let count = 0;
  // Sixteen at once, since a loop over the digits would be mispredicted whenever their count changed.
  do {
    count = ctz(~i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(end), zeros), nines)));
    end += count;
  } while (count === 16);
  return end === at ? 0 : end;
}

function isDigit(at: usize): bool {
  return <u32>(byteAt(at) - ZERO) <= 9;
}

/** The constants are "null", "true" and "fals", read backwards. */
function skipWord(at: usize): usize {
  const word = load<u32>(at);
  kind = word === 0x6c6c756e ? NULL : BOOLEAN;
  if (word === 0x6c6c756e || word === 0x65757274) return at + 4;
  return word === 0x736c6166 && byteAt(at + 4) === 0x65 ? at + 5 : 0;
}

function skipContainer(at: usize, depthLeft: i32): usize {
  if (depthLeft < 1) return 0;
  const closer = byteAt(at) + 2;
  at = skipSpace(at + 1);
  for (let isFirst = true; byteAt(at) !== closer; isFirst = false) {
    if (!isFirst) at = byteAt(at) === COMMA ? skipSpace(at + 1) : 0;
    if (at !== 0 && closer === CLOSE_OBJECT) at = skipKey(at);
    if (at !== 0) at = skipValue(at, depthLeft - 1);
    if (at === 0) return 0;
    at = skipSpace(at);
  }
  kind = NESTED;
  return at + 1;
}

function skipKey(at: usize): usize {
  const end = byteAt(at) === QUOTE ? skipString(at) : 0;
  return end === 0 ? 0 : skipColon(end);
}
