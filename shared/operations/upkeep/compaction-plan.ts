// Which data files to merge. Every merge leaves fewer files or deletes, or moves rows to the current partitioning, so
// plans run out.
import { compareValues } from '../../core/column-type.js';
import { bytesOf, partitionName, statsFor, type ColumnStats, type DataFile } from '../../core/data-file.js';

interface CompactionRules {
  targetBytes: number;
  /** The table's current partition spec. */
  specId: number;
  /** In an upsert table, the first key column. Upserts skip files by its bounds. */
  keyFieldId?: number;
  /** Without it, every delete file is folded into its data file. */
  mergesOnRead?: boolean;
}

/** A file of this share of the target is left alone: any two smaller ones fit in one file. */
const FULL_SHARE = 1 / 2;
/** Below this share of the target, reading a file costs more in requests than in bytes. */
const TINY_SHARE = 1 / 128;
/** A file joins others only if it is at most this many times their size, so each rewrite grows it by half or more. */
const MAX_IMBALANCE = 2;
/** Under `merge_on_read`, a file of any size is written again once this share of its rows is deleted. */
const FOLDED_SHARE = 1 / 10;
/** Bounds the time of one merge, which cannot be resumed. */
export const MAX_GROUP_FILES = 2000;

/** Groups of files, each to be rewritten as one file per partition. `files` come in the order they were added. */
export function planCompaction(files: DataFile[], rules: CompactionRules): DataFile[][] {
  const isSmall = (file: DataFile): boolean => file.bytes < rules.targetBytes * FULL_SHARE;
  const merges = neighbourhoods(files, rules).flatMap((neighbours) => {
    const bins = runsOf(inKeyOrder(neighbours, rules), isSmall, rules).flatMap((run) => pack(run, rules));
    return neighbours[0].specId === rules.specId ? bins.flatMap((bin) => balanced(bin, rules)) : bins;
  });
  const merged = new Set(merges.flat());
  const isDue = ({ deletes, rowCount }: DataFile): boolean =>
    deletes !== undefined && (!rules.mergesOnRead || deletes.rowCount >= rowCount * FOLDED_SHARE);
  return [...merges, ...files.filter((file) => isDue(file) && !merged.has(file)).map((file) => [file])];
}

/** The files of each partition. Those of an older spec are taken together, since their rows are partitioned anew. */
function neighbourhoods(files: DataFile[], { specId }: CompactionRules): DataFile[][] {
  const groups = new Map<string | number, DataFile[]>();
  for (const file of files) {
    const name = file.specId === specId ? partitionName(file) : file.specId;
    if (!groups.get(name)?.push(file)) groups.set(name, [file]);
  }
  return [...groups.values()];
}

function keyBounds({ columns }: DataFile, { keyFieldId }: CompactionRules): Pick<ColumnStats, 'lower' | 'upper'> {
  return (keyFieldId === undefined ? undefined : statsFor(columns, keyFieldId)) ?? {};
}

function inKeyOrder(files: DataFile[], rules: CompactionRules): DataFile[] {
  const bounded = files.map((file) => ({ file, lower: keyBounds(file, rules).lower }));
  bounded.sort(({ lower: a }, { lower: b }) =>
    a === undefined || b === undefined ? Number(a !== undefined) - Number(b !== undefined) : compareValues(a, b),
  );
  return bounded.map(({ file }) => file);
}

/** The chosen files, cut wherever merging would stretch their keys' bounds over a file that stays. */
function runsOf(files: DataFile[], isChosen: (file: DataFile) => boolean, rules: CompactionRules): DataFile[][] {
  const runs: DataFile[][] = [[]];
  let reach: ColumnStats['upper'];
  for (const file of files) {
    const { lower, upper } = keyBounds(file, rules);
    if (isChosen(file)) {
      runs[runs.length - 1].push(file);
      if (upper !== undefined && (reach === undefined || compareValues(upper, reach) > 0)) reach = upper;
    } else if (lower !== undefined && reach !== undefined && compareValues(lower, reach) > 0) {
      runs.push([]);
    }
  }
  return runs;
}

function pack(files: DataFile[], { targetBytes }: CompactionRules): DataFile[][] {
  const bins: DataFile[][] = [];
  let bytes = Infinity;
  for (const file of files) {
    if (bytes + file.bytes > targetBytes || bins[bins.length - 1].length === MAX_GROUP_FILES) {
      bins.push([]);
      bytes = 0;
    }
    bins[bins.length - 1].push(file);
    bytes += file.bytes;
  }
  return bins;
}

/** Leaves out a file that dwarfs the rest. Otherwise each small delivery would have it rewritten again. */
function balanced(bin: DataFile[], rules: CompactionRules): DataFile[][] {
  if (bin.length < 2) return [];
  const largest = bin.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  const allowed = Math.max(rules.targetBytes * TINY_SHARE, MAX_IMBALANCE * (bytesOf(bin) - largest.bytes));
  if (largest.bytes <= allowed) return [bin];
  return runsOf(bin, (file) => file !== largest, rules).flatMap((run) => balanced(run, rules));
}
