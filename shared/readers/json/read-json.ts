import { InputWindow } from '../../core/input-window.js';
import { MB } from '../../core/limits.js';
import { countLineEnds, TextFault } from '../lines.js';
import type { ReadOptions, RecordBatch } from '../records.js';
import { Layout } from './layout.js';
import { RowJoiner } from './row-joiner.js';
import { planRows, type RowPlan } from './row-plan.js';
import { RowSplitter } from './row-splitter.js';

/**
 * Reads JSON Lines, JSON arrays, objects written one after another, and records wrapped in an envelope. A reader that
 * writes another format's records as JSON passes a `plan`, and then no envelope is guessed.
 */
export async function* readJson(
  utf8: AsyncIterable<Uint8Array>,
  options: ReadOptions,
  windowBytes: number = MB,
  plan?: RowPlan,
): AsyncIterable<RecordBatch> {
  const chunks = utf8[Symbol.asyncIterator]();
  const window = new InputWindow(chunks, windowBytes);
  try {
    if (options.format.rows ?? options.format.names) yield* readRows(window, plan ?? planRows(options), options);
    else yield* readWholeRecords(window, new Layout(window, options, plan?.routes));
  } finally {
    await chunks.return?.();
  }
}

async function advance(window: InputWindow, { at, line }: { at: number; line: number }): Promise<void> {
  try {
    await window.advance(at);
  } catch (error) {
    if (!(error instanceof TextFault)) throw error;
    throw error.onLine(line + countLineEnds(window.text.bytes.subarray(0, window.text.length)));
  }
}

async function* readWholeRecords(window: InputWindow, layout: Layout): AsyncGenerator<RecordBatch> {
  let isFirst = true;
  while (!window.final) {
    await advance(window, layout);
    layout.restart();
    for (let hasMore = true; hasMore;) {
      const from = layout.at;
      const { batch, isFull } = layout.read();
      // Each batch has a fixed cost, so a few rows that are left over wait for the next input.
      hasMore = isFull && (window.final || window.end - layout.at > (layout.at - from) / 4);
      if (batch.rowCount + batch.misshapen.length === 0 && !(isFirst && window.final)) continue;
      isFirst = false;
      yield batch;
    }
  }
}

async function* readRows(window: InputWindow, plan: RowPlan, options: ReadOptions): AsyncGenerator<RecordBatch> {
  const joiner = new RowJoiner(plan, options);
  const splitter = new RowSplitter(window, plan, joiner, options);
  try {
    while (!window.final) {
      await advance(window, splitter);
      splitter.read();
      yield* joiner.batches();
    }
    splitter.finish();
    const skipped = splitter.emptyRecords;
    if (skipped > 0 || joiner.rowCount === 0)
      yield { rowCount: 0, lines: new Float64Array(0), columns: [], misshapen: [], skipped };
  } finally {
    await joiner.discard();
  }
}
