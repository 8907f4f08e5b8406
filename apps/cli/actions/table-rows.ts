import type { Value } from '../../../shared/core/column-type.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import { formatCount, harmless, plural } from '../../../shared/core/wording.js';
import type { VersionSelector } from '../../../shared/iceberg/resolve-snapshot.js';
import type { ColumnChoice } from '../../../shared/table/read/columns.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import { diffTable } from '../../../shared/table/read/diff.js';
import { scanTable, type Scan } from '../../../shared/table/read/scan.js';
import { selectorOf } from '../../../shared/table/read/selector.js';
import { connect } from '../../library/context.js';
import { note, paint, printChunk, warn } from '../terminal/output.js';
import { formatJsonRows, jsonRowFormatter } from '../terminal/rows.js';
import { formatRowTable } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface RowOptions extends StackOptions, ColumnChoice {}

export interface ReadOptions extends RowOptions, VersionSelector {
  where?: string;
  limit?: number;
}

/** What a terminal is shown when no --limit is given. A pipe gets every row. */
const SCREEN_ROWS = 100;

export async function read(name: string, options: ReadOptions): Promise<void> {
  const scan = await scanTable(await connect(options), name, options);
  if (scan.warning) warn(scan.warning);
  if (options.json || !process.stdout.isTTY) {
    for await (const rows of rowChunks(scan, options.limit)) await printChunk(formatJsonRows(scan.fields, rows));
    return;
  }
  const rows = await firstRows(scan, options.limit ?? SCREEN_ROWS + 1);
  const shown = rows.slice(0, options.limit ?? SCREEN_ROWS);
  const more = shown.length < rows.length ? ' shown. For more, give --limit, or --json for all' : '';
  await printChunk(`${formatRowTable(scan.fields, shown)}\n${paint('dim', plural(shown.length, 'row') + more)}\n`);
}

export async function firstRows(scan: Scan, limit: number): Promise<Value[][]> {
  const chunks: Value[][][] = [];
  for await (const rows of rowChunks(scan, limit)) chunks.push(rows);
  return chunks.flat();
}

async function* rowChunks({ batches }: Scan, limit = Infinity): AsyncIterable<Value[][]> {
  let left = limit;
  for await (const batch of batches) {
    const rowCount = Math.min(batch.rowCount, left);
    yield rowsOf({ ...batch, rowCount });
    if ((left -= rowCount) === 0) return;
  }
}

export async function diff(
  name: string,
  { from, to }: { from: string; to?: string },
  options: RowOptions,
): Promise<void> {
  const ctx = await connect(options);
  const tags = (await describeTable(ctx, name)).tags.map((tag) => tag.name);
  const versions = { from: selectorOf(from, tags), to: to === undefined ? undefined : selectorOf(to, tags) };
  const { warnings, schemaChanges, fields, rows } = await diffTable(ctx, name, { ...options, ...versions });
  warnings.forEach(warn);
  for (const { description } of schemaChanges) note(harmless(description));
  const format = jsonRowFormatter(fields);
  const counts = { added: 0, removed: 0 };
  for await (const { change, row } of rows) {
    counts[change]++;
    const text = format(row);
    const marked = change === 'added' ? paint('green', `+ ${text}`) : paint('red', `- ${text}`);
    await printChunk(`${options.json ? `{"change":"${change}","row":${text}}` : marked}\n`);
  }
  if (!options.json) note(`${plural(counts.added, 'row')} added, ${formatCount(counts.removed)} removed.`);
}
