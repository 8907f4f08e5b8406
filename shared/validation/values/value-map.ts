// A column's `map`: exact spellings, and the values that they stand for.
import type { BytesVector, Vector } from '../../core/batch.js';
import type { ColumnType, Value } from '../../core/column-type.js';
import { CellKind } from '../../readers/records.js';
import type { Dialect } from './dialect.js';
import type { BatchCells } from './fast-path.js';
import { parseText } from './parse-text.js';
import { WordSet } from './word-set.js';

export class ValueMap {
  private readonly indexes: Map<string, number>;
  private readonly words: WordSet;
  private readonly values: Value[];

  /** The values are spelt as `min` and `one_of` are, and were checked with the contract. */
  constructor(type: ColumnType, map: Record<string, string | null>, dialect: Dialect) {
    const keys = Object.keys(map);
    this.indexes = new Map(keys.map((key, index) => [key, index]));
    this.words = new WordSet(keys);
    this.values = Object.values(map).map((text) =>
      text ? (parseText(type, text, dialect, CellKind.Temporal) as Value) : null,
    );
  }

  /** Undefined for a text that is no key. */
  valueOf(text: string): Value | undefined {
    return this.values[this.indexes.get(text) ?? -1];
  }

  /** For each row, the index of its key or -1. Rows with a key are marked as not valid, so that nothing else reads them. */
  claim(cells: BatchCells): Int32Array {
    const { valid, rowCount } = cells;
    const found = this.words.indexesOf(cells, rowCount);
    const ofEmpty = this.indexes.get('') ?? -1;
    for (let row = 0; row < rowCount; row++) {
      if (valid[row] === 0) found[row] = ofEmpty;
      else if (found[row] >= 0) valid[row] = 0;
    }
    return found;
  }

  /** Puts in the values of the rows that `claim` found. */
  fill(vector: Vector, valid: Uint8Array, found: Int32Array): Vector {
    for (let row = 0; row < found.length; row++) {
      const value = found[row] < 0 ? null : this.values[found[row]];
      if (value === null) continue;
      valid[row] = 1;
      storeValue(vector, row, value);
    }
    return vector.storage === 'bytes' ? this.withTexts(vector, valid, found) : vector;
  }

  /** The file's text cannot be changed, so the column gets its own: the map's values, then the other cells. */
  private withTexts(source: BytesVector, valid: Uint8Array, found: Int32Array): BytesVector {
    const texts = this.values.map((value) => Buffer.from((value as string | null) ?? ''));
    let size = 0;
    const offsets = texts.map(({ length }) => (size += length) - length);
    const starts = new Int32Array(found.length);
    const ends = new Int32Array(found.length);
    for (let row = 0; row < found.length; row++) {
      const index = found[row];
      starts[row] = index < 0 ? size : offsets[index];
      if (index >= 0) ends[row] = starts[row] + texts[index].length;
      else ends[row] = size += valid[row] * (source.ends[row] - source.starts[row]);
    }
    const data = Buffer.concat(texts, size);
    for (let row = 0; row < found.length; row++) {
      if (found[row] >= 0) continue;
      for (let to = starts[row], from = source.starts[row]; to < ends[row];) data[to++] = source.data[from++];
    }
    return { storage: 'bytes', valid: undefined, data, starts, ends };
  }
}

/** Text stays where it is, so for text this does nothing. */
export function storeValue(vector: Vector, row: number, value: NonNullable<Value>): void {
  if (vector.storage === 'bytes') return;
  if (vector.storage === 'int64') {
    vector.values[row] = BigInt(value);
  } else if (vector.storage === 'int128') {
    const view = new DataView(vector.values.buffer, row * 16, 16);
    view.setBigInt64(0, BigInt(value) >> 64n);
    view.setBigUint64(8, BigInt(value));
  } else {
    vector.values[row] = Number(value);
  }
}
