import type { ColumnBatch, Storage, BytesVector, Vector } from '../../core/batch.js';
import { hasNulls, loadCells } from '../../core/kernel-cells.js';
import { kernels, type Address } from '../../core/kernels.js';
import { copyIn, inWorkspace, bytesAt, copyOut, reserve } from '../../core/workspace.js';
import { ByteBuffer } from '../../parquet/byte-buffer.js';
import type { Slice } from '../../parquet/slices.js';
import { fixedVectorOver, SLOT_BYTES, slotsOf } from '../../parquet/slots.js';
import { repeatsOneRange } from '../../parquet/write/piece.js';

export interface SortedRows {
  batch: ColumnBatch;
  /** By partition, where its rows are. */
  slices: Slice[];
}

/** Copies of rows of many partitions, in order of arrival. One pool serves them all, so a partition costs no memory. */
export class RowPool {
  private readonly columns: PooledColumn[];
  private readonly partitions = new ByteBuffer();

  constructor(storages: Storage[]) {
    this.columns = storages.map((storage) => new PooledColumn(storage));
  }

  get memoryBytes(): number {
    return this.columns.reduce((sum, column) => sum + column.memoryBytes, this.partitions.length);
  }

  /** `partitions` has one number per row of the slice. */
  add(batch: ColumnBatch, slice: Slice, partitions: Int32Array): void {
    inWorkspace(() => this.columns.forEach((column, index) => column.append(batch.columns[index], slice)));
    this.partitions.append(partitions);
  }

  /**
   * Empties the pool. What it returns is valid until the next `add`. Whole columns are sorted in turn, because one
   * column fits the processor's cache and the pool does not.
   */
  drain(partitionCount: number): SortedRows {
    const { order, slices } = sortRows(this.partitions.words.subarray(0, this.partitions.length / 4), partitionCount);
    this.partitions.length = 0;
    const columns = inWorkspace(() => {
      const orderAt = copyIn(order);
      return this.columns.map((column) => column.drain(orderAt));
    });
    return { batch: { rowCount: order.length, columns }, slices };
  }
}

/** A counting sort, which keeps the order of rows within a partition. */
function sortRows(partitions: Int32Array, partitionCount: number): { order: Int32Array; slices: Slice[] } {
  const starts = new Int32Array(partitionCount + 1);
  for (let row = 0; row < partitions.length; row++) starts[partitions[row] + 1]++;
  for (let partition = 0; partition < partitionCount; partition++) starts[partition + 1] += starts[partition];
  const slices = Array.from({ length: partitionCount }, (_, at) => ({ from: starts[at], to: starts[at + 1] }));
  const order = new Int32Array(partitions.length);
  for (let row = 0; row < partitions.length; row++) order[starts[partitions[row]]++] = row;
  return { order, slices };
}

/** A growing copy of a column. Its text lies in the order of its rows, so neighbouring rows are one stretch of bytes. */
class PooledColumn {
  private readonly valid = new ByteBuffer();
  /** Slots, or text. */
  private readonly data = new ByteBuffer();
  private readonly starts = new ByteBuffer();
  private readonly ends = new ByteBuffer();
  /** Counts a repeated range every time, since sorting may part the rows that share it. */
  private dataBytes = 0;
  /** Whether all rows so far have one text, as in a lineage column. `data` then holds it once. */
  private isConstant = true;

  constructor(private readonly storage: Storage) {}

  get memoryBytes(): number {
    return this.valid.length + this.dataBytes + this.starts.length + this.ends.length;
  }

  append(vector: Vector, { from, to }: Slice): void {
    if (vector.storage !== this.storage)
      throw new Error(`Expected a ${this.storage} vector, but got ${vector.storage}`);
    if (vector.valid) this.valid.append(vector.valid.subarray(from, to));
    else this.valid.appendRepeated(1, to - from);
    if (vector.storage === 'bytes') {
      this.isConstant &&= this.appendConstant(vector, from, to);
      if (!this.isConstant) inWorkspace(() => this.appendText(vector, from, to));
      return;
    }
    this.data.append(slotsOf(vector, from, to));
    this.dataBytes = this.data.length;
  }

  /** Puts the rows in the order at that address and empties the column. The result is valid until the next `append`. */
  drain(order: Address): Vector {
    const { storage, data } = this;
    const count = this.valid.length;
    const valid = hasNulls(this.valid.contents()) ? reorder(this.valid, order, count) : undefined;
    const vector =
      storage === 'bytes'
        ? inWorkspace(() => this.drainText(order, count, valid))
        : fixedVectorOver(storage, reorder(data, order, count, SLOT_BYTES[storage]), valid);
    for (const buffer of [this.valid, data, this.starts, this.ends]) buffer.recycle();
    this.dataBytes = 0;
    this.isConstant = true;
    return vector;
  }

  /** False, with nothing appended, unless these rows have the same text as all before them. */
  private appendConstant(vector: BytesVector, from: number, to: number): boolean {
    if (vector.valid || !repeatsOneRange(vector, from, to)) return false;
    const text = vector.data.subarray(vector.starts[from], vector.ends[from]);
    const [first, size] = [this.ends.length / 4, 4 * (to - from)];
    if (first === 0) this.data.append(text);
    else if (Buffer.compare(text, this.data.contents()) !== 0) return false;
    this.dataBytes += text.length * (to - from);
    this.starts.appendRepeated(0, size);
    this.ends.appendRepeated(0, size);
    this.ends.words.fill(text.length, first, first + to - from);
    return true;
  }

  private appendText(vector: BytesVector, from: number, to: number): void {
    const { size, starts, ends } = loadCells(vector, from, to);
    this.dataBytes += size;
    this.pack(size);
    this.starts.append(bytesAt(starts, starts + 4 * (to - from)));
    this.ends.append(bytesAt(ends, ends + 4 * (to - from)));
  }

  private drainText(order: Address, count: number, valid: Uint8Array | undefined): BytesVector {
    if (!this.isConstant) this.reorderText(order, count);
    return { storage: 'bytes', valid, data: this.data.contents(), starts: this.starts.words, ends: this.ends.words };
  }

  private reorderText(order: Address, count: number): void {
    const { data } = this;
    const starts = takeSlots(this.starts, order, count, 4);
    const ends = takeSlots(this.ends, order, count, 4);
    kernels.setCells(copyIn(data.contents()), starts, ends, copyIn(this.valid.contents()), count);
    data.length = 0;
    this.pack(this.dataBytes);
    copyOut(starts, this.starts.contents());
    copyOut(ends, this.ends.contents());
  }

  /** Appends the text of the kernels' cells, which is at most `size` bytes, and points their ranges at it. */
  private pack(size: number): void {
    const out = reserve(size);
    this.data.append(bytesAt(out, kernels.packCells(out, this.data.length)));
  }
}

function takeSlots(buffer: ByteBuffer, order: Address, count: number, slotBytes: number): Address {
  const out = reserve(buffer.length);
  inWorkspace(() => kernels.takeSlots(copyIn(buffer.contents()), slotBytes, order, count, out));
  return out;
}

function reorder(buffer: ByteBuffer, order: Address, count: number, slotBytes = 1): Uint8Array {
  inWorkspace(() => copyOut(takeSlots(buffer, order, count, slotBytes), buffer.contents()));
  return buffer.contents();
}
