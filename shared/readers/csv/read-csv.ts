import { MB } from '../../core/limits.js';
import type { ReadOptions, RecordBatch } from '../records.js';
import { Batcher } from './batcher.js';
import { readLayout } from './layout.js';
import { recordTooLarge, unclosedQuote } from './scanner.js';
import { TextWindow } from './window.js';

/** Each column of a batch has a fixed cost, so a table this wide is read in larger steps. */
const WIDE_COLUMNS = 64;

/** Reads delimited text, about `windowBytes` to a batch. No string or object is made for a well-formed row. */
export async function* readCsv(
  utf8: AsyncIterable<Uint8Array>,
  options: ReadOptions,
  windowBytes: number = MB,
): AsyncIterable<RecordBatch> {
  const { limits } = options;
  const window = new TextWindow(utf8, windowBytes);
  try {
    const layout = await readLayout(window, options);
    const batcher = new Batcher(window, layout, options);
    if (layout.columns.length >= WIDE_COLUMNS) window.wantCapacity(3 * windowBytes);
    for (let hasYielded = false; ;) {
      const batch = batcher.nextBatch();
      if (batcher.isAtFooter) {
        yield batch;
        yield { ...batch, rowCount: 0, misshapen: [], skipped: await window.skipRest() };
        return;
      }
      const isFinal = batcher.needsText && window.isLast;
      if (batch.rowCount > 0 || batch.misshapen.length > 0 || (isFinal && !hasYielded)) {
        hasYielded = true;
        yield batch;
      }
      if (isFinal) break;
      if (!batcher.needsText) continue;
      // One byte may be the CR of a line end whose LF is still to come.
      if (window.end - window.start > limits.maxRecordBytes + 1) throw recordTooLarge(window.line, limits);
      await window.advance();
    }
    if (window.start < window.end) throw unclosedQuote(window.line);
  } finally {
    await window.close();
  }
}
