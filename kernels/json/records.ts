// Fills a table with a run of JSON objects whose keys are all in the dictionary. It refuses nothing: it stops before
// any record that it is not sure of, and leaves that to the general parser.
import { byteAt, matchLength, COMMA, QUOTE, BACKSLASH, SPACE } from '../core/bytes';
import { findText, textAt } from '../core/dictionary';
import {
  CLOSE_OBJECT,
  endsLine,
  findSpecial,
  kind,
  lineEnds,
  NESTED,
  NULL,
  NUMBER,
  OPEN_OBJECT,
  MOST_DEPTH,
  resetLineEnds,
  skipColon,
  skipNumber,
  skipSpace,
  skipString,
  skipValue,
  spaceCount,
  TEXT,
  codeUnitAt,
} from './values';

/** Where the run ended: the offset after its last record, and the line there. The caller sets both. */
export let runEnd: u32 = 0;
export let runLine: f64 = 0;
/** How many of its cells have escapes, or space between their tokens. */
export let rewriteCount: u32 = 0;

let origin: usize = 0;
let keyColumns: usize = 0;
let successors: usize = 0;
let starts: usize = 0;
let ends: usize = 0;
let kinds: usize = 0;
let stride: u32 = 0;
let rewrites: usize = 0;

/**
 * Offsets count from `originAt`. `columnsAt` has the column of each key, and `successorsAt` a zero for each key and one
 * more. There each key notes the one that came after it, since records mostly keep one order.
 */
export function setKeys(originAt: usize, columnsAt: usize, successorsAt: usize): void {
  origin = originAt;
  keyColumns = columnsAt;
  successors = successorsAt;
}

/**
 * Each column has `rows` cells, which must start as zeros. A kind is stored plus one, so a zero is a key that the record
 * lacks. `rewritesAt` has room for the number of each cell.
 */
export function setTable(startsAt: usize, endsAt: usize, kindsAt: usize, rows: u32, rewritesAt: usize): void {
  starts = startsAt;
  ends = endsAt;
  kinds = kindsAt;
  stride = rows;
  rewrites = rewritesAt;
}

/** In an array each record takes the comma after it. Otherwise it must have a line to itself. Gives the row count. */
export function scanObjects(lines: usize, mostRows: u32, isInArray: bool, maxBytes: f64, maxDepth: f64): u32 {
  rewriteCount = 0;
  for (let row: u32 = 0; row < mostRows; row++) {
    const rewritten = rewriteCount;
    resetLineEnds();
    const start = skipSpace(origin + runEnd);
    const linesBefore = lineEnds;
    let end = scanObject(start, row, <i32>min<f64>(maxDepth, MOST_DEPTH) - 1);
    if (end === 0 || <f64>(end - start) > maxBytes) end = 0;
    else if (isInArray) end = skipComma(end);
    else if (lineEnds > linesBefore || !endsLine(end)) end = 0;
    if (end === 0) {
      rewriteCount = rewritten;
      return row;
    }
    store<f64>(lines + 8 * row, runLine + linesBefore);
    runLine += lineEnds;
    runEnd = end - origin;
  }
  return mostRows;
}

/** Turns the kinds of the table's `count` cells into CellKinds, and rewrites in the text the cells that need it. */
export function finishCells(count: u32): void {
  finishKinds(count);
  for (let at = rewrites; at < rewrites + 4 * rewriteCount; at += 4) {
    const cell = load<u32>(at);
    const start = origin + load<u32>(starts + 4 * cell);
    const end = origin + load<u32>(ends + 4 * cell);
    store<u32>(
      ends + 4 * cell,
      (byteAt(kinds + cell) === NESTED ? compact(start, end) : unescape(start, end)) - origin,
    );
  }
}

function finishKinds(count: u32): void {
  const ones = i8x16.splat(1);
  for (let at = kinds; at < kinds + count; at += 16) {
    const stored = v128.load(at);
    v128.store(at, v128.bitselect(i8x16.splat(<i8>NULL), i8x16.sub(stored, ones), i8x16.lt_u(stored, ones)));
  }
}

function scanObject(at: usize, row: u32, depthLeft: i32): usize {
  if (byteAt(at) !== OPEN_OBJECT) return 0;
  let key = -1;
  do {
    at = skipSpace(at + 1);
    key = keyAt(at, successors + 4 * key + 4);
    if (key < 0) return 0;
    const start = skipColon(at + load<u32>(textAt(key)));
    const cell = load<u32>(keyColumns + 4 * key) * stride + row;
    // A cell that has a kind already means that the record repeats a key.
    const end = start === 0 || byteAt(kinds + cell) !== 0 ? 0 : takeValue(cell, start, depthLeft);
    if (end === 0) return 0;
    at = skipSpace(end);
  } while (byteAt(at) === COMMA);
  return byteAt(at) === CLOSE_OBJECT ? at + 1 : 0;
}

/** The index of the key that starts here, or -1. */
function keyAt(at: usize, successor: usize): i32 {
  const expected = load<i32>(successor);
  const length = load<u32>(textAt(expected));
  if (matchLength(textAt(expected) + 4, at, length) >= length) return expected;
  const end = byteAt(at) === QUOTE ? skipString(at) : 0;
  const found = end === 0 ? -1 : findText(at, end - at);
  if (found >= 0) store<i32>(successor, found);
  return found;
}

/** Gives the end of the value, or 0. Plain strings and numbers take no call, which would cost as much as they do. */
function takeValue(cell: u32, at: usize, depthLeft: i32): usize {
  if (byteAt(at) === QUOTE) {
    const stop = findSpecial(at + 1);
    if (byteAt(stop) === QUOTE) return storeCell(cell, TEXT, at + 1, stop) + 1;
  } else if (byteAt(at) <= 0x39) {
    return storeCell(cell, NUMBER, at, skipNumber(at));
  }
  const spacesBefore = spaceCount;
  const end = skipValue(at, depthLeft);
  const quote = <u32>(kind === TEXT);
  storeCell(cell, kind, at + quote, kind === NULL ? at : end - quote);
  if (kind === TEXT || spaceCount !== spacesBefore) store<u32>(rewrites + 4 * rewriteCount++, cell);
  return end;
}

function storeCell(cell: u32, cellKind: i32, start: usize, end: usize): usize {
  const base = origin;
  store<u8>(kinds + cell, cellKind + 1);
  store<u32>(starts + 4 * cell, start - base);
  store<u32>(ends + 4 * cell, end - base);
  return end;
}

function skipComma(at: usize): usize {
  at = skipSpace(at);
  return byteAt(at) === COMMA ? at + 1 : 0;
}

// The two ways in which a cell's text differs from its spelling. Both work in place, on JSON that has been scanned, and
// give the new end.

/** Of the text between a string's quotes. */
function unescape(start: usize, end: usize): usize {
  let to = start;
  for (let at = start; at < end;) {
    if (byteAt(at) !== BACKSLASH) {
      store<u8>(to++, byteAt(at++));
      continue;
    }
    let code = codeUnitAt(at);
    const isPair = code >> 10 === 0xd800 >> 10;
    const size = isPair ? 12 : code < 0 ? 2 : 6;
    if (isPair) code = 0x10000 + ((code - 0xd800) << 10) + codeUnitAt(at + 6) - 0xdc00;
    to = storeCodePoint(code < 0 ? escapedByte(byteAt(at + 1)) : code, to);
    at += size;
  }
  return to;
}

/** Drops the space between the tokens of a nested value. */
function compact(start: usize, end: usize): usize {
  let to = start;
  for (let at = start, isInString = false; at < end; at++) {
    const byte = byteAt(at);
    if (isInString || byte > SPACE) store<u8>(to++, byte);
    if (byte === BACKSLASH) store<u8>(to++, byteAt(++at));
    else if (byte === QUOTE) isInString = !isInString;
  }
  return to;
}

/** What b, f, n, r and t stand for. Any other stands for itself. */
function escapedByte(letter: i32): i32 {
  if (letter === 0x6e) return 10;
  if (letter === 0x72) return 13;
  if (letter === 0x74) return 9;
  return letter === 0x62 ? 8 : letter === 0x66 ? 12 : letter;
}

function storeCodePoint(code: i32, to: usize): usize {
  const following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  store<u8>(to++, following === 0 ? code : (0xff80 >> following) | (code >> (6 * following)));
  for (let shift = 6 * following - 6; shift >= 0; shift -= 6) store<u8>(to++, 0x80 | ((code >> shift) & 0x3f));
  return to;
}
