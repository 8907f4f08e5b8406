/** A set of one file's rows, by position. It takes one bit for each row of the file. */
export class RowMask {
  size = 0;
  private readonly words: Int32Array;

  constructor(rowCount: number) {
    this.words = new Int32Array(Math.ceil(rowCount / 32));
  }

  has(row: number): boolean {
    return (this.words[Math.floor(row / 32)] & (1 << (row & 31))) !== 0;
  }

  add(row: number): void {
    if (this.has(row)) return;
    this.words[Math.floor(row / 32)] |= 1 << (row & 31);
    this.size++;
  }

  /** In ascending order. */
  *[Symbol.iterator](): Iterator<number> {
    for (let at = 0; at < this.words.length; at++) {
      for (let word = this.words[at]; word !== 0; word &= word - 1) yield at * 32 + 31 - Math.clz32(word & -word);
    }
  }

  /** Of the `count` rows from `first` on, those that are in the set, counted from `first`. */
  within(first: number, count: number): Int32Array {
    return this.select(first, count, true);
  }

  /** The same for those that are not. */
  others(first: number, count: number): Int32Array {
    return this.select(first, count, false);
  }

  private select(first: number, count: number, isMember: boolean): Int32Array {
    const rows = new Int32Array(count);
    let kept = 0;
    for (let row = 0; row < count; row++) if (this.has(first + row) === isMember) rows[kept++] = row;
    return rows.subarray(0, kept);
  }
}

/** Where `rows` lie once the file is written again without `dropped`. Both ascend, and dropped rows are left out. */
export function* positionsWithout(rows: Iterable<number>, dropped: Iterable<number>): Iterable<number> {
  const gaps = dropped[Symbol.iterator]();
  let [gap, passed] = [gaps.next(), 0];
  for (const row of rows) {
    for (; !gap.done && gap.value < row; gap = gaps.next()) passed++;
    if (gap.value !== row) yield row - passed;
  }
}
