// Scans cells that are digits (grouped in threes or not), a fraction and a short exponent.
import { byteAt, COMMA, MINUS, PLUS, POINT, ZERO } from '../core/bytes';
import { digitAt, shortNumber } from './digits';
import { note, startTally } from './tally';

const LETTER_E = 0x65;
const LOWER_CASE = 0x20;
/** A longer cell may have been cut on its way here. */
const LONGEST_NUMBER: u32 = 64;

/** Of the last cell scanned: all its digits as one whole number, unless `isLong` says that they make 10^19 or more. */
export let digits: u64 = 0;
export let isLong = false;
/** The value is the digits divided by ten to this power, which an exponent can make negative. */
export let places: i32 = 0;
/** Where the digits end, before any exponent. */
export let digitsEnd: usize = 0;

let decimalMark = POINT;
/** A CellKind per row, or 0 when every cell is text. */
let kinds: usize = 0;

/** Call before each column. */
export function setDecimalMark(mark: i32, readsAmbiguous: bool, kindsAt: usize): void {
  decimalMark = mark;
  kinds = kindsAt;
  startTally(readsAmbiguous);
}

/** The file's decimal mark, or 0 if the cell is a typed one. */
export function textMarkOf(row: u32): i32 {
  return kinds === 0 || byteAt(kinds + row) === 0 ? decimalMark : 0;
}

/** From after any minus. */
export function scanNumber(first: usize, end: usize, isText: bool): bool {
  if (end - first > LONGEST_NUMBER) return false;
  digits = 0;
  places = 0;
  isLong = false;
  let at = scanDigits(first, end);
  const hasWholePart = at > first;
  digitsEnd = at;
  if (at === end) return hasWholePart;

  const opensGroup = isText && couldBeGroup(first, at) === 1;
  const groupMark = decimalMark === POINT ? COMMA : POINT;
  let markCount = 0;
  for (; opensGroup && at < end && byteAt(at) === groupMark; at += 4, markCount++) {
    if (scanDigits(at + 1, end) !== at + 4) return false;
  }
  const isGrouped = markCount > 0;
  if (at < end && byteAt(at) === (isText ? decimalMark : POINT)) {
    const fractionAt = at + 1;
    at = scanDigits(fractionAt, end);
    places = at - fractionAt;
    markCount++;
  }
  digitsEnd = at;
  if (!hasWholePart && places === 0) return false;
  if (at < end && (isGrouped || !scanExponent(at, end))) return false;
  if (!isText || markCount === 0) return true;
  const isAmbiguous = opensGroup && markCount === 1 && at === end && (isGrouped || places === 3);
  return note(<u32>isAmbiguous, (isGrouped ? groupMark : decimalMark) === COMMA);
}

function scanDigits(at: usize, end: usize): usize {
  let sum = digits;
  for (; at + 8 <= end && sum < 100_000_000_000; at += 8) {
    const eight = eightDigits(at);
    if (eight < 0) break;
    sum = sum * 100_000_000 + eight;
  }
  for (; at < end && digitAt(at) <= 9; at++) {
    if (sum >= 1_000_000_000_000_000_000) isLong = true;
    sum = sum * 10 + digitAt(at);
  }
  digits = sum;
  return at;
}

function scanExponent(start: usize, end: usize): bool {
  const sign = byteAt(start + 1);
  const first = start + (sign === MINUS || sign === PLUS ? 2 : 1);
  if ((byteAt(start) | LOWER_CASE) !== LETTER_E || first >= end || end - first > 2) return false;
  const exponent = shortNumber(first, end);
  places += sign === MINUS ? exponent : -exponent;
  return exponent >= 0;
}

// Up to 16 digits with at most a decimal mark are read at once, as a vector that ends where the cell does. A loop over
// the digits would be mispredicted whenever their count changed.

/** Sixteen bytes from position n of this have their last n set. */
const TAIL_MASKS = memory.data<i64>([0, 0, -1, -1]);
const PLACES_SHIFT = 56;

/** In memory, because V8 would build a constant vector anew for every use. */
const ZEROS = memory.data<u32>([0x30303030, 0x30303030, 0x30303030, 0x30303030]);
const NINES = memory.data<u32>([0x09090909, 0x09090909, 0x09090909, 0x09090909]);
const PAIR_WEIGHTS = memory.data<u8>([1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10]);
const QUAD_WEIGHTS = memory.data<u16>([100, 1, 100, 1, 100, 1, 100, 1]);
const OCTET_WEIGHTS = memory.data<u16>([10_000, 1, 10_000, 1, 10_000, 1, 10_000, 1]);

/**
 * The digits and the decimal places in one word, which stays in a register, or -1 for any other cell. `textMark` is the
 * file's decimal mark, or 0 for a typed cell, which has a point and says nothing about the file.
 */
export function scanShortNumber(first: usize, end: usize, textMark: i32): i64 {
  const length = end - first;
  if (length - 1 >= 16) return -1;
  const lanes = digitLanes(end, length);
  const others = nonDigits(lanes);
  if (others === 0) return joinDigits(lanes);
  const markAt = end - 16 + ctz(others);
  if (byteAt(markAt) !== (textMark === 0 ? POINT : textMark) || (others & (others - 1)) !== 0 || length === 1)
    return -1;
  const places = end - markAt - 1;
  if (textMark !== 0 && !note((<u32>(places === 3)) & couldBeGroup(first, markAt), textMark === COMMA)) return -1;
  // prettier-ignore
  const shifted = i8x16.shuffle(i32x4.splat(0), lanes, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30);
  return joinDigits(v128.bitselect(lanes, shifted, v128.load(places, TAIL_MASKS))) | ((<i64>places) << PLACES_SHIFT);
}

export function digitsOf(short: i64): i64 {
  return short & (((<i64>1) << PLACES_SHIFT) - 1);
}

export function placesOf(short: i64): i32 {
  return <i32>(short >> PLACES_SHIFT);
}

/** The eight digits at this address, or -1. */
export function eightDigits(at: usize): i64 {
  return digitsBefore(at + 8, 8);
}

/** The number that up to sixteen digits make, or -1 if any is no digit. */
export function digitsBefore(end: usize, length: usize): i64 {
  const lanes = digitLanes(end, length);
  return nonDigits(lanes) === 0 ? joinDigits(lanes) : -1;
}

/** 1 if a group mark could follow these digits. */
function couldBeGroup(start: usize, end: usize): u32 {
  return (<u32>(end - start - 1 < 3)) & (<u32>(byteAt(start) !== ZERO));
}

function digitLanes(end: usize, length: usize): v128 {
  return v128.and(i8x16.sub(v128.load(end - 16), v128.load(ZEROS)), v128.load(length, TAIL_MASKS));
}

/** A bit for each. */
function nonDigits(lanes: v128): i32 {
  return i8x16.bitmask(i8x16.eq(i8x16.min_u(lanes, v128.load(NINES)), lanes)) ^ 0xffff;
}

/** Joins neighbours into numbers of two digits, then four, eight and sixteen. */
function joinDigits(lanes: v128): i64 {
  const quads = i32x4.dot_i16x8_s(i16x8.shr_u(i16x8.mul(lanes, v128.load(PAIR_WEIGHTS)), 8), v128.load(QUAD_WEIGHTS));
  const octets = i64x2.extract_lane(i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(quads, quads), v128.load(OCTET_WEIGHTS)), 0);
  return (octets & 0xffffffff) * 100_000_000 + (octets >> 32);
}
