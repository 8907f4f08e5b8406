import { loadCells, loadDictionary, plainTexts, type Cells } from '../../core/kernel-cells.js';
import { kernels } from '../../core/kernels.js';
import { copyIn, copyOut, inWorkspace, reserve, wordsAt } from '../../core/workspace.js';

/** A fixed list of words that cells are looked up in as bytes, so that no string is made per cell. */
export class WordSet {
  private readonly plain: Uint8Array;
  private readonly size: number;
  private readonly longest: number;

  constructor(words: readonly string[]) {
    const texts = words.map((word) => Buffer.from(word));
    this.plain = plainTexts(texts);
    this.size = texts.length;
    this.longest = texts.reduce((longest, text) => Math.max(longest, text.length), 0);
  }

  /** 1 for each valid cell that is one of the words. */
  flagsOf(cells: Cells, rowCount: number): Uint8Array {
    const flags = new Uint8Array(rowCount);
    this.rowsOutside(cells, rowCount, { flags, count: this.size });
    return flags;
  }

  /** For each cell, its index among the words, or -1. The words must be distinct, and valid cells not empty. */
  indexesOf(cells: Cells, rowCount: number): Int32Array {
    return inWorkspace(() => {
      loadDictionary(this.plain, this.size);
      loadCells(cells, 0, rowCount, this.longest + 1);
      const indexes = reserve(4 * rowCount);
      kernels.findWords(indexes);
      return wordsAt(indexes, rowCount).slice();
    });
  }

  /** Of some valid cells that are not empty: makes null those that are one of the words, and gives the others. */
  dropFrom(cells: Cells & { valid: Uint8Array }, rows: Int32Array): Int32Array {
    return inWorkspace(() => {
      loadDictionary(this.plain, this.size);
      const { valid } = loadCells(cells, 0, cells.valid.length, this.longest + 1);
      const left = copyIn(rows);
      const leftCount = kernels.dropWords(left, rows.length);
      copyOut(valid, cells.valid);
      return wordsAt(left, leftCount).slice();
    });
  }

  /** The valid cells that are none of the words. Also flags those that are among the `first.count` distinct words. */
  rowsOutside(cells: Cells, rowCount: number, first?: { flags: Uint8Array; count: number }): Int32Array {
    return inWorkspace(() => {
      loadDictionary(this.plain, this.size);
      loadCells(cells, 0, rowCount, this.longest + 1);
      const [flags, left] = [reserve(rowCount), reserve(4 * rowCount)];
      const leftCount = kernels.readWords(flags, left, first?.count ?? 0);
      if (first) copyOut(flags, first.flags, rowCount);
      return wordsAt(left, leftCount).slice();
    });
  }
}
