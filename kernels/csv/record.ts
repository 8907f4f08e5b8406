// Splits one record into field offsets. Scanning changes no byte, so a record can be scanned again.
import { byteAt, repeated, CR, LF, QUOTE, SPACE, TAB } from '../core/bytes';

/** Offsets count from this address. */
export let origin: usize = 0;
export let limit: usize = 0;
let delimiter: i32 = 0;
/** Sixteen of each. They are variables because V8 would build a constant vector anew for every use. */
let delimiters = i32x4.splat(0);
let lineFeeds = i32x4.splat(0);
let returns = i32x4.splat(0);
let quotes = i32x4.splat(0);

/** Of the last record scanned: the offset of the next one. */
export let nextRecord: u32 = 0;
/** How many lines it takes. */
export let lineCount: u32 = 0;
/** How many fields it has, up to the last that is not empty. */
export let extent: u32 = 0;
/** Whether text follows a closing quote in it. */
export let hasStrayQuote = false;
/** Whether that happens in a field of several lines, which is how a quote that was never closed shows itself. */
export let hasRunawayQuote = false;
/** How many doubled quotes it has. */
export let escapeCount: u32 = 0;

/** The byte before the offset `end` must end a line, which spares the loops a test for the end of the text. */
export function attachText(originAt: usize, end: u32, delimiterByte: i32): void {
  origin = originAt;
  limit = originAt + end;
  delimiter = delimiterByte;
  delimiters = repeated(delimiterByte);
  lineFeeds = repeated(LF);
  returns = repeated(CR);
  quotes = repeated(QUOTE);
}

/**
 * Gives the field count of the record at the offset `from`, or -1 if a quote is still open at the limit. The start of
 * its first field goes to `slot`, and each later offset (its end, the next start) `step` bytes further. Fields past
 * `width` are only counted. The end of a field with doubled quotes is stored inverted.
 */
export function scanRecord(from: u32, slot: usize, step: usize, width: u32): i32 {
  const base = origin;
  const separator = delimiter;
  let at = base + from;
  let count: u32 = 0;
  let lastFilled: u32 = 0;
  lineCount = 1;
  escapeCount = 0;
  hasStrayQuote = hasRunawayQuote = false;
  do {
    if (isBlank(at)) at = skipBlanks(at);
    let start = at;
    let end: usize;
    let inversion: u32 = 0;
    if (isQuote(at)) {
      const linesBefore = lineCount;
      const escapesBefore = escapeCount;
      end = findClosingQuote(++start);
      if (end === 0) return -1;
      const afterQuote = skipBlanks(end + 1);
      at = findFieldEnd(afterQuote);
      if (at === afterQuote) {
        inversion = -(<i32>(escapeCount > escapesBefore));
      } else {
        hasStrayQuote = true;
        if (lineCount > linesBefore) hasRunawayQuote = true;
        start--;
        end = at;
      }
    } else {
      end = at = findFieldEnd(at);
      while (isBlank(end - 1) && end > start) end--;
    }
    if (count++ < width) {
      store<u32>(slot, start - base);
      store<u32>(slot + step, (end - base) ^ inversion);
      slot += 2 * step;
    }
    lastFilled = max(lastFilled, count & -(<i32>(end > start)));
  } while (byteAt(at++) === separator);
  nextRecord = at - base + <u32>(byteAt(at - 1) === CR && at < limit && byteAt(at) === LF);
  extent = lastFilled;
  return count;
}

/** Halves the doubled quotes of a field in place, and gives its new end. */
export function halveQuotes(start: usize, end: usize): usize {
  let to = start;
  for (let from = start; from < end;) {
    const stop = min(findQuoteOrLineEnd(from) + 1, end);
    const next = stop + <u32>isQuote(stop - 1);
    if (to !== from) memory.copy(to, from, stop - from);
    to += stop - from;
    from = next;
  }
  return to;
}

export function isQuote(at: usize): bool {
  return byteAt(at) === QUOTE;
}

export function isLineEnd(at: usize): bool {
  return byteAt(at) === LF || byteAt(at) === CR;
}

/** A CR before an LF is not counted. */
export function linesEndedAt(at: usize): u32 {
  return <u32>(byteAt(at) === LF || at + 1 === limit || byteAt(at + 1) !== LF);
}

function isBlank(at: usize): bool {
  return byteAt(at) <= SPACE && (byteAt(at) === SPACE || byteAt(at) === TAB);
}

function skipBlanks(at: usize): usize {
  while (isBlank(at) && byteAt(at) !== delimiter) at++;
  return at;
}

/** Gives 0 if there is none. Counts the lines and the doubled quotes on the way. */
function findClosingQuote(at: usize): usize {
  for (; at < limit; at++) {
    at = findQuoteOrLineEnd(at);
    if (!isQuote(at)) lineCount += linesEndedAt(at);
    else if (isQuote(++at)) escapeCount++;
    else return at - 1;
  }
  return 0;
}

function findFieldEnd(at: usize): usize {
  return findStop(at, delimiters);
}

function findQuoteOrLineEnd(at: usize): usize {
  return findStop(at, quotes);
}

/** The first line end, or the first of the byte that `wanted` repeats. */
function findStop(at: usize, wanted: v128): usize {
  let hits = 0;
  do {
    const bytes = v128.load(at);
    const lineEnds = v128.or(i8x16.eq(bytes, lineFeeds), i8x16.eq(bytes, returns));
    hits = i8x16.bitmask(v128.or(i8x16.eq(bytes, wanted), lineEnds));
    at += 16;
  } while (hits === 0);
  return at - 16 + ctz(hits);
}
