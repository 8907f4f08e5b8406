import { formatCount, plural } from './wording.js';

/** A file, or a batch of them, that a version of a table took in or gave up. */
export interface CauseFile {
  delivery: string;
  /** Its key, or the batch's name. */
  key: string;
  /** Those that it was accepted with. */
  rows: number;
  /** Only for a batch. */
  parts?: number;
}

/** Why a table has one of its versions. */
export interface Cause {
  kind: 'load' | 'unload' | 'rollback' | 'rebuild' | 'erasure' | 'compaction' | 'contract' | 'metadata';
  /** What happened, without the files' names. */
  title: string;
  loaded: CauseFile[];
  /** Those whose rows all left the table. */
  removed: CauseFile[];
}

/** As in `a.csv, b.csv and 3 more`. It holds a vendor's text. */
export function fileNames(files: CauseFile[], listed: number): string {
  const more = files.length > listed ? ` and ${formatCount(files.length - listed)} more` : '';
  return files.slice(0, listed).map(fileName).join(', ') + more;
}

export function fileName({ key, parts }: CauseFile): string {
  return parts === undefined ? key : `${key} (${plural(parts, 'part')})`;
}

/** A snapshot's own counts include the rows of each data file that was only written again, so people get the difference. */
export function netRows({ added, removed }: Record<'added' | 'removed', { rows: number }>): number {
  return added.rows - removed.rows;
}
