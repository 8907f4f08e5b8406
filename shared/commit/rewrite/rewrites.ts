// What to write for the files that have lost rows: the file again without them, or a delete file.
import type { WriteRules } from '../../contract/model.js';
import { bytesOf, partitionName, type DataFile } from '../../core/data-file.js';
import { groupBy, groupsUpTo } from '../../core/group-by.js';
import { MB } from '../../core/limits.js';
import { TARGET_FILE_BYTES } from '../../iceberg/writer/table-writer.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import type { Loss } from './row-removals.js';

/** Files that are written in one step. */
export interface Rewrite {
  /** `rows` merges what is left of the files into new ones, and `deletes` gives each a new delete file. */
  writes: 'rows' | 'deletes';
  files: DataFile[];
  /** Of the first change that needs it. */
  turn: number;
  /** What it takes, as a number of bytes to rewrite. */
  cost: number;
}

type Input = Pick<Loss, 'file' | 'turn'>;

/** A file that loses more than this share of its rows is rewritten under `merge_on_read` too. */
const MAX_DELETED_SHARE = 1 / 2;
/** A step's requests take about as long as rewriting this much. */
const STEP_BYTES = MB;

/** In the order of their turns. `incoming` are upserts' staged files, which are always written again. */
export function planRewrites(losses: Loss[], incoming: Input[], { deletes }: WriteRules): Rewrite[] {
  const isMasked = ({ file, rows }: Loss): boolean =>
    deletes === 'merge_on_read' && rows.size <= file.rowCount * MAX_DELETED_SHARE;
  const byTurn = (a: { turn: number }, b: { turn: number }): number => a.turn - b.turn;
  const masked = losses.filter(isMasked).sort(byTurn);
  const copied = [...losses.filter((loss) => !isMasked(loss)), ...incoming].sort(byTurn);
  // One partition at a time, so that the writer never has to buffer the table on disk.
  const partitions = groupBy(copied, ({ file }) => `${file.specId} ${partitionName(file)}`);
  return [
    ...[...partitions.values()].flatMap((inputs) => packed('rows', inputs, ({ bytes }) => bytes, TARGET_FILE_BYTES)),
    ...packed('deletes', masked, () => 1, REQUEST_CONCURRENCY),
  ].sort(byTurn);
}

function packed(
  writes: Rewrite['writes'],
  inputs: Input[],
  sizeOf: (file: DataFile) => number,
  most: number,
): Rewrite[] {
  return [...groupsUpTo(inputs, most, ({ file }) => sizeOf(file))].map((group) => {
    const files = group.map(({ file }) => file);
    return { writes, files, turn: group[0].turn, cost: STEP_BYTES + (writes === 'rows' ? bytesOf(files) : 0) };
  });
}
