import type { SchemaElement } from 'hyparquet/src/types.js';
import { checkPageSize, type Page } from './pages.js';
import { RunReader } from './rle.js';
import { widthOf } from './to-plain.js';

export interface Cells {
  bytes: Uint8Array;
  starts: Int32Array;
  ends: Int32Array;
  kinds: Uint8Array;
}

export interface SizedCells extends Cells {
  /** No cell has more bytes. */
  longest: number;
}

/** Which entries of a slice are null: those whose definition level is not `defined`. */
export interface Nulls {
  count: number;
  /** Empty when no entry is null. */
  definitions: Uint8Array;
  defined: number;
}

/** -1 for a null and otherwise 0. Loops mask with it, since scattered nulls would defeat the branch predictor. */
export function nullMask(definition: number, defined: number): number {
  return (definition - defined) >> 31;
}

/** Gives a cell for each of a page's next `count` entries, of which at least one is not null. */
export type SliceReader = (count: number, nulls: Nulls) => SizedCells;

/** Turns the values of one column into cells. */
export interface Decoder {
  /** Each chunk starts with none. */
  setDictionary(page: Page | undefined): void;
  open(page: Page): SliceReader;
}

export function checkDictionary(page: Page, element: SchemaElement): Page {
  if (page.count * (widthOf(element) || 4) > page.values.length) throw new Error('a dictionary ends early');
  checkPageSize(page.count * 16);
  return page;
}

/** Undefined unless the page's values are indexes into the dictionary. */
export function indexRuns({ encoding, values }: Page): RunReader | undefined {
  const isIndexed = encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY';
  return isIndexed ? new RunReader(values.subarray(1), values[0]) : undefined;
}
