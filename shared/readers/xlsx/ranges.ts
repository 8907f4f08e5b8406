// The ranges of a sheet that change what its cells mean: merged cells, and the totals rows of tables.
import { BadFileError } from '../../core/errors.js';
import type { Archive } from '../records.js';
import type { Sheet } from './workbook.js';

/** Rows count from 1 and columns from 0. Both ends are included. */
export interface CellRange {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

const MERGED_CELL = /<(?:[\w.-]{1,40}:)?mergeCell\s[^<>]{0,200}?\bref\s*=\s*["']([^"'<>]{0,40})["']/g;
const LONGEST_TAG = 320;
const MAX_MERGES = 1_000_000;

export function rangeOf(reference: string): CellRange | undefined {
  const match = /^([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})$/.exec(reference.replaceAll('$', '').toUpperCase());
  const columnOf = (letters: string): number =>
    [...letters].reduce((sum, letter) => sum * 26 + parseInt(letter, 36) - 9, 0) - 1;
  return match ? { left: columnOf(match[1]), top: +match[2], right: columnOf(match[3]), bottom: +match[4] } : undefined;
}

export function cellKey(line: number, column: number): number {
  return line * 2 ** 15 + column;
}

/**
 * By the key of their first cell. A sheet lists them after its rows, so this goes through it once beforehand, looking
 * only for that tag. That takes a small part of the time that parsing it would.
 */
export async function readMerges(zip: Archive, { name, part }: Sheet): Promise<Map<number, CellRange>> {
  const merges = new Map<number, CellRange>();
  let carried: Uint8Array = new Uint8Array(0);
  for await (const chunk of zip.stream(part)) {
    const bytes = Buffer.concat([carried, chunk]);
    carried = bytes.subarray(-LONGEST_TAG);
    if (!bytes.includes('mergeCell')) continue;
    for (const [, reference] of bytes.toString('latin1').matchAll(MERGED_CELL)) {
      const range = rangeOf(reference);
      if (range) merges.set(cellKey(range.top, range.left), range);
    }
    if (merges.size > MAX_MERGES) {
      throw new BadFileError(
        'file_too_large',
        `The sheet "${name}" has more than ${MAX_MERGES} merged ranges. Send it as CSV.`,
      );
    }
  }
  return merges;
}
