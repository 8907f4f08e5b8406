// Dates and timestamps. A date is yyyy-mm-dd, or d/m/yyyy or m/d/yyyy by the file's order, with dashes, slashes or dots.
import { byteAt, MINUS, POINT, COLON, PLUS, SPACE } from '../core/bytes';
import { cellEnd, cellStart, isValid, rowCount } from '../core/cells';
import { pairOf, shortNumber, threePairs, twoDigits, digitAt, integerPowerOfTen } from './digits';
import { note, startTally } from './tally';

const ISO_LENGTH = 10;
/** Outside every range of days, seconds and offsets. */
const UNREAD = -1_000_000_000;

const MONTH_LENGTHS = memory.data<u8>([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);
/** Years are counted from March, which puts the leap day last. */
const DAYS_FROM_MARCH = memory.data<u16>([0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275]);

let isDayFirst = false;
let isDottedDayFirst = false;

/** Call before each column. */
export function setDateOrder(dayFirst: bool, dottedDayFirst: bool, readsAmbiguous: bool): void {
  isDayFirst = dayFirst;
  isDottedDayFirst = dottedDayFirst;
  startTally(readsAmbiguous);
}

export function readDates(values: usize, left: usize): u32 {
  let leftCount: u32 = 0;
  for (let row: u32 = 0; row < rowCount; row++) {
    if (!isValid(row)) continue;
    const day = endOfDate(cellStart(row)) === cellEnd(row) ? scanDate(cellStart(row)) : UNREAD;
    if (day === UNREAD) store<u32>(left + 4 * leftCount++, row);
    else store<i32>(values + 4 * row, day);
  }
  return leftCount;
}

/** Where a date that starts here would end. It may look past a short cell, so callers compare it with the cell's end. */
function endOfDate(at: usize): usize {
  return isYearFirst(at) ? at + ISO_LENGTH : afterPart(afterPart(at)) + 4;
}

/** In days since 1970. */
function scanDate(at: usize): i32 {
  if (!isYearFirst(at)) return scanYearLast(at);
  const pairs = threePairs(at + 2, byteAt(at + 4));
  return pairs < 0 ? UNREAD : dayOf(twoDigits(at) * 100 + pairOf(pairs, 0), pairOf(pairs, 1), pairOf(pairs, 2));
}

function scanYearLast(at: usize): i32 {
  const secondAt = afterPart(at);
  const yearAt = afterPart(secondAt);
  const separator = byteAt(secondAt - 1);
  if (separator !== byteAt(yearAt - 1) || !isSeparator(separator)) return UNREAD;
  const first = shortNumber(at, secondAt - 1);
  const second = shortNumber(secondAt, yearAt - 1);
  const dayFirst = separator === POINT ? isDottedDayFirst : isDayFirst;
  const day = dayFirst ? first : second;
  const month = dayFirst ? second : first;
  const result = dayOf(fourDigits(yearAt), month, day);
  if (result === UNREAD || separator === POINT || day === month) return result;
  return note(<u32>(day <= 12), false) ? result : UNREAD;
}

function dayOf(year: i32, month: u32, day: u32): i32 {
  if (year < 1 || month - 1 > 11) return UNREAD;
  if (day - 1 >= <u32>load<u8>(month, MONTH_LENGTHS) && !(month === 2 && day === 29 && isLeap(year))) return UNREAD;
  const years = <u32>year - <u32>(month <= 2);
  const centuries = years / 100;
  const leapDays = (years >> 2) - centuries + (centuries >> 2);
  return years * 365 + leapDays + <u32>load<u16>(2 * month, DAYS_FROM_MARCH) + day - 719_469;
}

function isLeap(year: i32): bool {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
}

function isYearFirst(at: usize): bool {
  return byteAt(at + 4) === byteAt(at + 7) && isSeparator(byteAt(at + 4));
}

/** Skips a day or a month of one or two digits, and its separator. */
function afterPart(at: usize): usize {
  return at + 3 - <u32>isSeparator(byteAt(at + 1));
}

/** A dash, a point or a slash. */
function isSeparator(byte: i32): bool {
  return <u32>(byte - MINUS) <= 2;
}

function fourDigits(at: usize): i32 {
  return twoDigits(at) * 100 + twoDigits(at + 2);
}

const LETTER_A = 0x41;
const LETTER_M = 0x4d;
const LETTER_P = 0x50;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
/** A longer cell may have been cut on its way here. */
const LONGEST_TIMESTAMP: u32 = 64;

/** Of the last clock scanned. */
let second: i32 = 0;
let microsecond: u32 = 0;
let hasOffset = false;
let offset: i32 = 0;

/**
 * After a date: h:mm, then optional seconds and fraction, then AM, PM or (only when `isZoned`) Z or an offset. A time
 * with no offset is stored as if it were in UTC, and its seconds go to `localTimes` too, unless that is 0.
 */
export function readTimestamps(values: usize, left: usize, isZoned: bool, localTimes: usize): u32 {
  let leftCount: u32 = 0;
  for (let row: u32 = 0; row < rowCount; row++) {
    if (!isValid(row)) continue;
    const start = cellStart(row);
    const end = cellEnd(row);
    const isReadable = end - start <= LONGEST_TIMESTAMP && scanClock(endOfDate(start), end) && (isZoned || !hasOffset);
    const day = isReadable ? scanDate(start) : UNREAD;
    if (day === UNREAD) {
      store<u32>(left + 4 * leftCount++, row);
    } else {
      const seconds = <i64>day * 86_400 + second - offset;
      store<i64>(values + 8 * row, seconds * 1_000_000 + microsecond);
      if (localTimes !== 0 && !hasOffset) store<f64>(localTimes + 8 * row, <f64>seconds);
    }
  }
  return leftCount;
}

/** Turns microseconds into days. Rows with a time of day join the `leftCount` at `left`, whose new length is returned. */
export function microsToDays(micros: usize, days: usize, left: usize, leftCount: u32): u32 {
  for (let row: u32 = 0, next: u32 = 0, earlier = leftCount; row < rowCount; row++) {
    const time = load<i64>(micros + 8 * row);
    if (next < earlier && load<u32>(left + 4 * next) === row) next++;
    else if (time % 86_400_000_000 === 0) store<i32>(days + 4 * row, <i32>(time / 86_400_000_000));
    else if (isValid(row)) store<u32>(left + 4 * leftCount++, row);
  }
  return leftCount;
}

/** Takes a double's worth of seconds from each timestamp. */
export function subtractOffsets(values: usize, offsets: usize): void {
  for (let at: usize = 0; at < 8 * rowCount; at += 8) {
    store<i64>(values + at, load<i64>(values + at) - <i64>load<f64>(offsets + at) * 1_000_000);
  }
}

function scanClock(start: usize, end: usize): bool {
  if (byteAt(start) !== LETTER_T && byteAt(start) !== SPACE) return false;
  const pairs = threePairs(start + 1, COLON);
  let at = start + 9;
  let hours = pairOf(pairs, 0);
  let minutes = pairOf(pairs, 1);
  let seconds = pairOf(pairs, 2);
  let hasSeconds = true;
  if (pairs < 0 || at > end) {
    const colonAt = start + 3 - <u32>(byteAt(start + 2) === COLON);
    at = colonAt + 3;
    if (at > end || byteAt(colonAt) !== COLON) return false;
    hours = shortNumber(start + 1, colonAt);
    minutes = twoDigits(colonAt + 1);
    hasSeconds = at + 3 <= end && byteAt(at) === COLON;
    seconds = hasSeconds ? twoDigits(at + 1) : 0;
    if (hasSeconds) at += 3;
  }
  microsecond = 0;
  if (hasSeconds && at + 1 < end && byteAt(at) === POINT) at = scanFraction(at, end);
  if (at + 3 === end && byteAt(at) === SPACE && byteAt(at + 2) === LETTER_M) {
    hours = fromTwelveHours(hours, byteAt(at + 1));
    at = end;
  }
  if (<u32>hours > 23 || <u32>minutes > 59 || <u32>seconds > 59) return false;
  second = hours * 3600 + minutes * 60 + seconds;
  hasOffset = at < end;
  offset = at < end ? readOffset(at, end) : 0;
  return offset !== UNREAD;
}

/** Returns where it stopped. What it leaves, a lone point or a seventh digit that is not zero, is no offset. */
function scanFraction(pointAt: usize, end: usize): usize {
  let at = pointAt + 1;
  let fraction: u32 = 0;
  for (const last = min(end, at + 6); at < last && digitAt(at) <= 9; at++) fraction = fraction * 10 + digitAt(at);
  const length = <i32>(at - pointAt - 1);
  microsecond = fraction * <u32>integerPowerOfTen(6 - length);
  while (at < end && digitAt(at) === 0) at++;
  return length === 0 ? pointAt : at;
}

function fromTwelveHours(hours: i32, half: i32): i32 {
  if (hours < 1 || hours > 12 || (half !== LETTER_A && half !== LETTER_P)) return UNREAD;
  return (hours % 12) + (half === LETTER_P ? 12 : 0);
}

/** Z, +hh, +hhmm or +hh:mm, in seconds. */
function readOffset(at: usize, end: usize): i32 {
  const length = end - at;
  if (length === 1) return byteAt(at) === LETTER_Z ? 0 : UNREAD;
  if (byteAt(at) !== PLUS && byteAt(at) !== MINUS) return UNREAD;
  if (length !== 3 && length !== 5 && (length !== 6 || byteAt(at + 3) !== COLON)) return UNREAD;
  const hours = twoDigits(at + 1);
  const minutes = length === 3 ? 0 : twoDigits(end - 2);
  if (<u32>hours > 18 || <u32>minutes > 59) return UNREAD;
  const size = hours * 3600 + minutes * 60;
  return byteAt(at) === PLUS ? size : -size;
}
