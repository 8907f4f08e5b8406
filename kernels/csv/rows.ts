// Fills a table of field offsets with the records that fit the header.
import {
  escapeCount,
  extent,
  findLineEnd,
  hasStrayQuote,
  isLineEnd,
  isQuote,
  limit,
  lineCount,
  linesEndedAt,
  nextRecord,
  origin,
  scanRecord,
  skipBlanks,
  startsWith,
  unescapeField,
} from './record';

/** The offset of the first unread record, its line, and the table's next free row. The caller sets all three. */
export let position: u32 = 0;
export let line: f64 = 0;
export let tableRow: u32 = 0;
/** Set once `scanRows` has changed the text. */
export let hasUnescaped = false;

let commentAt: usize = 0;
let commentLength: usize = 0;
let footerAt: usize = 0;
let footerLength: usize = 0;
let padsShortRows = false;

/** A length of 0 means that the file has no comments, or no footer. */
export function setRowRules(comment: usize, commentBytes: usize, footer: usize, footerBytes: usize, pads: bool): void {
  commentAt = comment;
  commentLength = commentBytes;
  footerAt = footer;
  footerLength = footerBytes;
  padsShortRows = pads;
}

/** Gives the offset of the line end if a comment starts at this offset, and otherwise the offset itself. */
export function skipComment(from: u32): u32 {
  const isComment = commentLength > 0 && startsWith(origin + from, commentAt, commentLength);
  return isComment ? findLineEnd(origin + from) - origin : from;
}

/** A note that holds the delimiter is saved in quotes, so its text may follow one. */
export function startsFooter(from: u32): bool {
  if (footerLength === 0) return false;
  const text = skipBlanks(origin + from);
  return (
    startsWith(origin + from, footerAt, footerLength) || startsWith(text + <u32>isQuote(text), footerAt, footerLength)
  );
}

/**
 * The table has two runs of `stride` offsets for each of `width` fields: its starts, then its ends. Returns true if it
 * stopped at a whole record that the caller must look at: a misshapen one, one of more than `maxBytes`, or the footer.
 */
export function scanRows(table: usize, stride: u32, width: u32, rowWidth: u32, lines: usize, maxBytes: u32): bool {
  const hasLineRules = commentLength + footerLength > 0;
  while (tableRow < stride && origin + position < limit) {
    if (hasLineRules) {
      if (startsFooter(position)) return true;
      position = skipComment(position);
    }
    if (isLineEnd(origin + position)) {
      line += linesEndedAt(origin + position++);
      continue;
    }
    const slot = table + 4 * tableRow;
    const count = scanRecord(position, slot, 4 * stride, width);
    if (count < 0) return false;
    if (nextRecord - position > maxBytes && lengthOfRecord() > maxBytes) return true;
    // In a table of one column, "" is how writers tell a null from a blank line.
    if (extent > 0 || (count === 1 && width === 1 && isQuote(origin + position))) {
      if (hasStrayQuote || !fitsHeader(count, width, rowWidth)) return true;
      for (let run = 2 * <u32>count; run < 2 * width; run++) store<u32>(slot + 4 * stride * run, 0);
      if (escapeCount > 0) unescape(slot, 4 * stride, width);
      store<f64>(lines + 8 * tableRow++, line);
    }
    position = nextRecord;
    line += lineCount;
  }
  return false;
}

/** Of the record just scanned at `position`. Its line end does not count. */
export function lengthOfRecord(): u32 {
  return nextRecord - position - 1 - <u32>isLineEnd(origin + nextRecord - 2);
}

function fitsHeader(count: u32, width: u32, rowWidth: u32): bool {
  if (padsShortRows && count <= width) return true;
  // Among padded rows, one without padding that ends in an empty field may be a padded one that lost a field.
  if (count === width) return rowWidth <= width || extent === width;
  return count === rowWidth && extent <= width;
}

function unescape(slot: usize, step: usize, width: u32): void {
  hasUnescaped = true;
  for (const last = slot + 2 * step * width; slot < last; slot += 2 * step) {
    const end = load<i32>(slot + step);
    if (end < 0) store<u32>(slot + step, unescapeField(origin + load<u32>(slot), origin + ~end) - origin);
  }
}
