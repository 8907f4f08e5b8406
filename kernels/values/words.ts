import { byteAt } from '../core/bytes';
import { cellEnd, cellStart, isValid, rowCount, valid } from '../core/cells';
import { findText } from '../core/dictionary';
import { kind, MOST_DEPTH, NESTED, skipValue } from '../json/values';

/** Looks each cell up in the dictionary. Its byte in `values` says whether it is among the first `firstCount` words. */
export function readWords(values: usize, left: usize, firstCount: u32): u32 {
  let leftCount: u32 = 0;
  memory.fill(values, 0, rowCount);
  for (let row: u32 = 0; row < rowCount; row++) {
    if (!isValid(row)) continue;
    const length = cellEnd(row) - cellStart(row);
    const index = findText(length === 0 ? values : cellStart(row), length);
    if (index < 0) store<u32>(left + 4 * leftCount++, row);
    else store<u8>(values + row, <u32>(<u32>index < firstCount));
  }
  return leftCount;
}

/** Writes each cell's index in the dictionary, or -1. */
export function findWords(indexes: usize): void {
  for (let row: u32 = 0; row < rowCount; row++) {
    store<i32>(indexes + 4 * row, isValid(row) ? findText(cellStart(row), cellEnd(row) - cellStart(row)) : -1);
  }
}

/** Of the `count` rows at `left`, marks those that are in the dictionary as not valid, and keeps only the others there. */
export function dropWords(left: usize, count: u32): u32 {
  let leftCount: u32 = 0;
  for (let at = left; at < left + 4 * count; at += 4) {
    const row = load<u32>(at);
    if (findText(cellStart(row), cellEnd(row) - cellStart(row)) >= 0) store<u8>(valid + row, 0);
    else store<u32>(left + 4 * leftCount++, row);
  }
  return leftCount;
}

/** Leaves the cells that are not surely a JSON object or array. */
export function checkDocuments(left: usize): u32 {
  let leftCount: u32 = 0;
  for (let row: u32 = 0; row < rowCount; row++) {
    if (!isValid(row)) continue;
    // A zero stops the scan. The byte may be the first of another cell.
    const end = cellEnd(row);
    const after = byteAt(end);
    store<u8>(end, 0);
    if (skipValue(cellStart(row), MOST_DEPTH) !== end || kind !== NESTED) store<u32>(left + 4 * leftCount++, row);
    store<u8>(end, after);
  }
  return leftCount;
}
