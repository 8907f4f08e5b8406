// The pages of different columns end at different rows, so they are cut and joined into batches.
import { storageOf, type BytesVector, type Vector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import { cutVector } from '../slices.js';
import { fixedVectorOver, SLOT_BYTES, slotsOf } from '../slots.js';

export interface Rows {
  vector: Vector;
  count: number;
  /** The levels of a page, where its column has any. A leaf in a list or a map has entries in place of rows. */
  definitions?: Uint8Array;
  repetitions?: Uint8Array;
}

export function nullVector(type: ColumnType, count: number): Vector {
  const storage = storageOf(type);
  const valid = new Uint8Array(count);
  if (storage !== 'bytes') return fixedVectorOver(storage, new Uint8Array(count * SLOT_BYTES[storage]), valid);
  return { storage, valid, data: new Uint8Array(0), starts: new Int32Array(count), ends: new Int32Array(count) };
}

/** Hands out the rows of one column chunk in order, in any amounts. */
export class RowCursor {
  private page: Rows | undefined;
  private used = 0;

  constructor(private readonly pages: Iterator<Rows, void>) {}

  take(count: number): Vector {
    const pieces: Rows[] = [];
    for (let left = count; left > 0;) {
      const page = this.currentPage();
      const taken = Math.min(left, page.count - this.used);
      pieces.push({ vector: cutVector(page.vector, { from: this.used, to: this.used + taken }), count: taken });
      this.used += taken;
      left -= taken;
    }
    return pieces.length === 1 ? pieces[0].vector : join(pieces, count);
  }

  private currentPage(): Rows {
    if (this.page && this.used < this.page.count) return this.page;
    const next = this.pages.next();
    if (next.done) throw new Error('The data file has a column with fewer rows than its row group');
    this.used = 0;
    return (this.page = next.value);
  }
}

function join(pieces: Rows[], count: number): Vector {
  const valid = pieces.some(({ vector }) => vector.valid)
    ? concat(pieces.map((piece) => piece.vector.valid ?? new Uint8Array(piece.count).fill(1)))
    : undefined;
  const { storage } = pieces[0].vector;
  if (storage === 'bytes')
    return {
      ...joinText(
        pieces.map(({ vector }) => vector as BytesVector),
        count,
      ),
      valid,
    };
  const slots = pieces.map((piece) => slotsOf(piece.vector as Exclude<Vector, BytesVector>, 0, piece.count));
  return fixedVectorOver(storage, concat(slots), valid);
}

/** Pages of one dictionary share its bytes, which are then not copied. */
function joinText(pieces: BytesVector[], count: number): BytesVector {
  const starts = new Int32Array(count);
  const ends = new Int32Array(count);
  const sources: Uint8Array[] = [];
  let base = 0;
  let at = 0;
  for (const piece of pieces) {
    if (piece.data.length > 0 && piece.data !== sources.at(-1)) {
      base += sources.at(-1)?.length ?? 0;
      sources.push(piece.data);
    }
    for (let row = 0; row < piece.starts.length; row++, at++) {
      starts[at] = base + piece.starts[row];
      ends[at] = base + piece.ends[row];
    }
  }
  return {
    storage: 'bytes',
    isBinary: pieces.some(({ isBinary }) => isBinary),
    valid: undefined,
    data: sources.length === 1 ? sources[0] : concat(sources),
    starts,
    ends,
  };
}

/** Unlike Buffer.concat, this gives a buffer of its own, so that it is aligned for any type. */
function concat(parts: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}
