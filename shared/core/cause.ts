import { formatCount, plural } from './wording.js';

/** A file, or a batch of them, that a version of a table took in or gave up. */
export interface CauseFile {
  delivery: string;
  /** Its key, or the batch's name. */
  key: string;
  /** Only for a batch. */
  parts?: number;
}

/** Why a table has one of its versions. */
export interface Cause {
  kind: 'load' | 'unload' | 'rollback' | 'rebuild' | 'erasure' | 'compaction' | 'metadata';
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

/** Such a version holds the same rows in other files, so its counts of added and removed rows would only alarm. */
export function keepsRows({ kind }: Cause): boolean {
  return kind === 'compaction' || kind === 'metadata';
}
