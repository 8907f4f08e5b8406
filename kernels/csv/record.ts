// Splits one record into field offsets. Scanning changes no byte, so a record can be scanned again.
import { byteAt, matchLength, repeated, BACKSLASH, CR, LF, QUOTE, SPACE, TAB } from '../core/bytes';

/** Offsets count from this address. */
export let origin: usize = 0;
export let limit: usize = 0;
/** The first byte of the delimiter, and all of it. */
let delimiter: i32 = 0;
let delimiterAt: usize = 0;
let delimiterLength: usize = 0;
/** -1 where the dialect has none. */
let quote: i32 = 0;
let escape: i32 = 0;
/** A delimiter of one byte, double quotes and no escape. */
let isPlain = true;
/** Sixteen of each. They are variables because V8 would build a constant vector anew for every use. */
let delimiters = i32x4.splat(0);
let lineFeeds = i32x4.splat(0);
let returns = i32x4.splat(0);
let quotes = i32x4.splat(0);
let escapes = i32x4.splat(0);
const spaces = repeated(SPACE);
const twos = repeated(2);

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
/** How many doubled quotes and escapes it has. */
export let escapeCount: u32 = 0;

/** The byte before the offset `end` must end a line, which spares the loops a test for the end of the text. */
export function attachText(originAt: usize, end: u32): void {
  origin = originAt;
  limit = originAt + end;
}

export function setDialect(delimiterStart: usize, length: usize, quoteByte: i32, escapeByte: i32): void {
  delimiterAt = delimiterStart;
  delimiterLength = length;
  delimiter = byteAt(delimiterStart);
  quote = quoteByte;
  escape = escapeByte;
  isPlain = length === 1 && quote === QUOTE && escape < 0;
  delimiters = repeated(delimiter);
  lineFeeds = repeated(LF);
  returns = repeated(CR);
  // -1 gives 0xff, which UTF-8 never has.
  quotes = repeated(quote);
  escapes = repeated(escape);
}

/**
 * Gives the field count of the record at the offset `from`, or -1 if a quote is still open at the limit. The start of
 * its first field goes to `slot`, and each later offset (its end, the next start) `step` bytes further. Fields past
 * `width` are only counted. The end of a field that needs `unescapeField` is stored inverted.
 */
export function scanRecord(from: u32, slot: usize, step: usize, width: u32): i32 {
  return isPlain ? scanAs<Plain>(from, slot, step, width) : scanAs<General>(from, slot, step, width);
}

/** The compiler makes a function for each of these two types, so that plain CSV pays nothing for other dialects. */
type Plain = u8;
type General = u32;

function isPlainType<Dialect>(): bool {
  return sizeof<Dialect>() === sizeof<Plain>();
}

function scanAs<Dialect>(from: u32, slot: usize, step: usize, width: u32): i32 {
  const base = origin;
  const separator = delimiter;
  const plain = isPlainType<Dialect>();
  const extraBytes: usize = plain ? 0 : delimiterLength - 1;
  let at = base + from - extraBytes;
  let count: u32 = 0;
  let lastFilled: u32 = 0;
  lineCount = 1;
  escapeCount = 0;
  hasStrayQuote = hasRunawayQuote = false;
  do {
    at += extraBytes;
    for (let goesOn = plain && byteAt(at) !== QUOTE; goesOn;) {
      const found = findBareFields(at);
      const stops = found & ~ALL_BARE;
      if (stops === 0 || count + <u32>popcnt(stops) > width) break;
      goesOn = found !== stops;
      const filled = stops & ~((stops << 1) | 1);
      if (filled !== 0) lastFilled = count + <u32>popcnt(stops << clz(filled));
      count += <u32>popcnt(stops);
      slot = storeFields(at - base, stops, slot, step);
      at += 64 - <u32>clz(stops);
    }
    if (isBlank(at)) at = skipBlanks(at);
    let start = at;
    let end: usize;
    let inversion: u32 = 0;
    if (byteAt(at) === (plain ? QUOTE : quote)) {
      const linesBefore = lineCount;
      const escapesBefore = escapeCount;
      end = findClosingQuote<Dialect>(++start);
      if (end === 0) return -1;
      const afterQuote = skipBlanks(end + 1);
      at = plain ? findStop(afterQuote, delimiters) : findFieldEnd(afterQuote);
      if (!plain && at === 0) return -1;
      if (at === afterQuote) {
        inversion = -(<i32>(escapeCount > escapesBefore));
      } else {
        hasStrayQuote = true;
        if (lineCount > linesBefore) hasRunawayQuote = true;
        start--;
        end = at;
      }
    } else {
      const escapesBefore = escapeCount;
      end = at = plain ? findStop(at, delimiters) : findFieldEnd(at);
      if (!plain && at === 0) return -1;
      if (!plain) inversion = -(<i32>(escapeCount > escapesBefore));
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

/** Set beside the delimiters when nothing else among the bytes needs a closer look. */
const ALL_BARE = (<u64>1) << 63;

/**
 * A bit for each delimiter in the next 63 bytes, up to the first quote, control character or padding. Most fields are
 * short and bare, and a search for each would take several times as long. `at` is the start of a field.
 */
function findBareFields(at: usize): u64 {
  const a = v128.load(at);
  const b = v128.load(at, 16);
  const c = v128.load(at, 32);
  const d = v128.load(at, 48);
  const stops = equalBits(a, b, c, d, delimiters);
  const padding = equalBits(a, b, c, d, spaces) & ((stops << 1) | (stops >> 1) | 1);
  const odd = (bitsOf(oddLanes(a), oddLanes(b), oddLanes(c), oddLanes(d)) & ~stops) | padding;
  return odd === 0 ? stops | ALL_BARE : stops & ((odd & (0 - odd)) - 1);
}

/** Quotes and control characters: with one bit flipped, those are the bytes up to a space. */
function oddLanes(bytes: v128): v128 {
  return i8x16.le_u(v128.xor(bytes, twos), spaces);
}

function equalBits(a: v128, b: v128, c: v128, d: v128, wanted: v128): u64 {
  return bitsOf(i8x16.eq(a, wanted), i8x16.eq(b, wanted), i8x16.eq(c, wanted), i8x16.eq(d, wanted));
}

function bitsOf(a: v128, b: v128, c: v128, d: v128): u64 {
  const low = <u32>(i8x16.bitmask(a) | (i8x16.bitmask(b) << 16));
  const high = <u32>(i8x16.bitmask(c) | (i8x16.bitmask(d) << 16));
  return (<u64>low) | ((<u64>high) << 32);
}

/** Of the fields that follow each other from the offset `first` and end at the bits of `stops`. Gives the next slot. */
function storeFields(first: u32, stops: u64, slot: usize, step: usize): usize {
  let start = first;
  do {
    const end = first + <u32>ctz(stops);
    store<u32>(slot, start);
    store<u32>(slot + step, end);
    slot += 2 * step;
    start = end + 1;
    stops &= stops - 1;
  } while (stops !== 0);
  return slot;
}

/** Undoes the doubled quotes and the escapes of a field in place, and gives its new end. */
export function unescapeField(start: usize, end: usize): usize {
  if (escape < 0) return halveQuotes(start, end);
  const isBackslash = escape === BACKSLASH;
  if (isBackslash && end - start === 2 && byteAt(start) === escape && byteAt(start + 1) === 0x4e) return start;
  // The caller puts a line end before the text, so this byte is always part of it.
  const isQuoted = isQuote(start - 1);
  let to = start;
  for (let from = start; from < end; from++) {
    let byte = byteAt(from);
    if (byte === escape) {
      byte = byteAt(++from);
      if (isBackslash) byte = byte === 0x6e ? LF : byte === 0x72 ? CR : byte === 0x74 ? TAB : byte;
    } else if (isQuoted && byte === quote) {
      from++;
    }
    store<u8>(to++, byte);
  }
  return to;
}

function halveQuotes(start: usize, end: usize): usize {
  let to = start;
  for (let from = start; from < end;) {
    const stop = min(findStop(from, quotes) + 1, end);
    const next = stop + <u32>isQuote(stop - 1);
    if (to !== from) memory.copy(to, from, stop - from);
    to += stop - from;
    from = next;
  }
  return to;
}

export function isQuote(at: usize): bool {
  return byteAt(at) === quote;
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

export function skipBlanks(at: usize): usize {
  while (isBlank(at) && byteAt(at) !== delimiter) at++;
  return at;
}

/** Gives 0 if there is none. Counts the lines, the doubled quotes and the escapes on the way. */
function findClosingQuote<Dialect>(at: usize): usize {
  const plain = isPlainType<Dialect>();
  for (; at < limit; at++) {
    at = plain ? findStop(at, quotes) : findStopOrEscape(at, quotes);
    if (!plain && byteAt(at) === escape) at = passEscape(at);
    else if (!isQuote(at)) lineCount += linesEndedAt(at);
    else if (isQuote(++at)) escapeCount++;
    else return at - 1;
  }
  return 0;
}

/** For the dialects that are not plain. Gives 0 if the last line end is escaped. */
function findFieldEnd(at: usize): usize {
  for (; at < limit; at++) {
    at = findStopOrEscape(at, delimiters);
    if (byteAt(at) === escape) at = passEscape(at);
    else if (isLineEnd(at) || startsWith(at, delimiterAt, delimiterLength)) return at;
  }
  return 0;
}

/** Gives the last byte of what is escaped, which may be a line end. */
function passEscape(at: usize): usize {
  escapeCount++;
  if (!isLineEnd(++at)) return at;
  lineCount++;
  return at + 1 - linesEndedAt(at);
}

export function startsWith(at: usize, text: usize, length: usize): bool {
  return byteAt(at) === byteAt(text) && matchLength(at, text, length) >= length;
}

function findStopOrEscape(at: usize, wanted: v128): usize {
  let hits = 0;
  do {
    const bytes = v128.load(at);
    const lineEnds = v128.or(i8x16.eq(bytes, lineFeeds), i8x16.eq(bytes, returns));
    hits = i8x16.bitmask(v128.or(v128.or(i8x16.eq(bytes, wanted), i8x16.eq(bytes, escapes)), lineEnds));
    at += 16;
  } while (hits === 0);
  return at - 16 + ctz(hits);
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

export function findLineEnd(at: usize): usize {
  return findStop(at, lineFeeds);
}
