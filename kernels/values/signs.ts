// Rewrites amounts such as ($1.50), 1.50 CR or 15} with only a leading minus, which the other loops then read.
import { byteAt, copyShort, matchLength, MINUS, SPACE, ZERO } from '../core/bytes';
import { cellEnd, cellStart, ends, isValid, rowCount, setCells, starts, valid } from '../core/cells';
import { digitAt } from './digits';

const OPEN_BRACKET = 0x28;
const CLOSE_BRACKET = 0x29;
const LETTER_A = 0x41;
const PLUS_ZERO = 0x7b;
const MINUS_ZERO = 0x7d;
/** No loop reads this as a number. */
const UNREADABLE = 0x3f;
/** A longer cell may have been cut on its way here. */
const LONGEST_AMOUNT: u32 = 64;

/** Texts, each after its length as a word, longest first. A zero length ends each list. */
let strips: usize = 0;
let negatives: usize = 0;
let isOverpunched = false;
let trims = false;

export function setSigns(stripsAt: usize, negativesAt: usize, overpunched: bool, trimsSpaces: bool): void {
  strips = stripsAt;
  negatives = negativesAt;
  isOverpunched = overpunched;
  trims = trimsSpaces;
}

/** Writes the cells at `out`, which has room for one more byte each, and makes them the current cells. */
export function unwrapAmounts(out: usize): void {
  let to = out;
  for (let row: u32 = 0; row < rowCount; row++) {
    if (!isValid(row)) continue;
    let end = unwrap(cellStart(row), cellEnd(row), to);
    if (end === 0) {
      store<u8>(to, UNREADABLE);
      end = to + 1;
    }
    store<u32>(starts + 4 * row, to - out);
    store<u32>(ends + 4 * row, end - out);
    to = end;
  }
  setCells(out, starts, ends, valid, rowCount);
}

/** Returns the end of what it wrote, or 0 to leave the cell to the general parser. */
function unwrap(start: usize, end: usize, to: usize): usize {
  if (end - start > LONGEST_AMOUNT) return 0;
  while (trims && start < end && byteAt(start) === SPACE) start++;
  while (trims && start < end && byteAt(end - 1) === SPACE) end--;
  let minuses: u32 = 0;
  if (start + 1 < end && byteAt(start) === OPEN_BRACKET && byteAt(end - 1) === CLOSE_BRACKET) {
    minuses++;
    start++;
    end--;
  }
  if (start < end && digitAt(start) > 9) {
    const before = <u32>(byteAt(start) === MINUS);
    start += before;
    const length = signAt(strips, start, end, false);
    if (length > 0) start += length + <u32>(byteAt(start + length) === SPACE);
    const after = <u32>(byteAt(start) === MINUS);
    start += after;
    minuses += before + after;
  }
  if (start >= end || digitAt(start) > 9) return 0;
  if (digitAt(end - 1) > 9) {
    const word = signAt(negatives, start, end, true);
    const sign = signAt(strips, start, end, true);
    if (word === 0 && sign === 0) return isOverpunched && minuses === 0 ? unpunch(start, end, to) : 0;
    minuses += <u32>(word > sign);
    end -= max(word, sign);
    end -= <u32>(byteAt(end - 1) === SPACE);
    if (digitAt(end - 1) > 9) return 0;
  }
  return minuses > 1 ? 0 : write(start, end, minuses, to);
}

/** The length of the list's first text with which the cell starts or ends, or 0. */
function signAt(list: usize, start: usize, end: usize, isAtEnd: bool): u32 {
  for (let length = load<u32>(list); length !== 0; list += 4 + length, length = load<u32>(list)) {
    if (start + length >= end) continue;
    if (matchLength(list + 4, isAtEnd ? end - length : start, length) >= length) return length;
  }
  return 0;
}

/** A to I are +1 to +9, J to R are -1 to -9, and the braces are the zeros. */
function unpunch(start: usize, end: usize, to: usize): usize {
  for (let at = start; at < end - 1; at++) if (digitAt(at) > 9) return 0;
  const last = byteAt(end - 1);
  const letter: u32 = last - LETTER_A;
  if (letter >= 18 && last !== PLUS_ZERO && last !== MINUS_ZERO) return 0;
  const written = write(start, end, <u32>(letter < 18 ? letter >= 9 : last === MINUS_ZERO), to);
  store<u8>(written - 1, ZERO + (letter < 18 ? (letter % 9) + 1 : 0));
  return written;
}

function write(start: usize, end: usize, minus: u32, to: usize): usize {
  store<u8>(to, MINUS);
  copyShort(to + minus, start, end - start);
  return to + minus + end - start;
}
