// What has been delivered for one date, and whether that makes it complete. A record is table state, so it changes only
// with the table's pointer and a rollback restores it. It holds counts, so its size does not grow with the files.
import type { Contract } from '../../contract/model.js';
import type { Absent } from '../../core/absent.js';
import { digest } from '../../core/digest.js';
import type { LedgerKey } from '../items.js';

type Counts = Record<string, number>;

export interface DateRecord {
  date: string;
  /** The files that are no part of a batch. */
  files: number;
  /** How many parts each batch has, by a digest of its name. */
  batches: Counts;
  /** How many files each key has, by its digest. Kept only for `expect.files`, to which a re-send adds nothing. */
  keys: Counts;
  /** How many files and parts have each value of a field or of `source`, by `name=value`. */
  values: Counts;
  rows: number;
  rejected: number;
  /** As it was last judged. */
  complete: boolean;
  /** How often it has become complete. */
  completions: number;
  /** The number of the table's metadata version when it was last written. */
  version: number;
}

/** What one file, or one part of a batch, gives to its date. */
export interface Contribution {
  date: string;
  /** The file's key, or the batch's name. */
  name: string;
  isPart: boolean;
  /** Its fields, and `source`. */
  facts: Record<string, string>;
  rows: number;
  rejected: number;
}

// These keep a record under DynamoDB's 400 KB. The values that `expect.each` names are always counted.
const MAX_NAMES = 3000;
const MAX_OTHER_VALUES = 2000;
const MAX_OTHER_LENGTH = 40;
const NAME_LENGTH = 12;

export function datesPartition(dataset: string): string {
  return `dates#${dataset}`;
}

export function dateKey(dataset: string, date: string): LedgerKey {
  return { pk: datesPartition(dataset), sk: date };
}

/** Lists the dates that were complete and no longer are, so that `status` finds them however old they are. */
export function reopenedKey(dataset: string): LedgerKey {
  return { pk: datesPartition(dataset), sk: 'reopened' };
}

export function emptyRecord(date: string): DateRecord {
  const counts = { files: 0, batches: {}, keys: {}, values: {}, rows: 0, rejected: 0 };
  return { date, ...counts, complete: false, completions: 0, version: 0 };
}

/** A batch counts as one. */
export function fileCountOf({ files, batches }: DateRecord): number {
  return files + Object.keys(batches).length;
}

/** The record with these contributions added (1) or taken away (-1). */
export function counted(record: DateRecord, contract: Contract, contributions: Contribution[], by: 1 | -1): DateRecord {
  const next = structuredClone(record);
  const tracksKeys = contract.expect?.files !== undefined && contract.write.resend !== 'append';
  const batches = counter(next.batches, by, (_, size) => size < MAX_NAMES);
  const keys = counter(next.keys, by, (_, size) => tracksKeys && size < MAX_NAMES);
  for (const { name, isPart, rows, rejected } of contributions) {
    (isPart ? batches : keys)(digest(name).slice(0, NAME_LENGTH));
    if (!isPart) next.files = Math.max(0, next.files + by);
    next.rows = Math.max(0, next.rows + by * rows);
    next.rejected = Math.max(0, next.rejected + by * rejected);
  }
  countValues(next.values, contract, contributions, by);
  return next;
}

export function countValues(values: Counts, { expect }: Contract, contributions: Contribution[], by: 1 | -1): void {
  const expected = new Set(Object.entries(expect?.each ?? {}).flatMap(([fact, all]) => all.map((v) => `${fact}=${v}`)));
  const admits = (label: string, size: number): boolean =>
    expected.has(label) || (size < MAX_OTHER_VALUES && label.length <= MAX_OTHER_LENGTH);
  const count = counter(values, by, admits);
  for (const { facts } of contributions) for (const [fact, value] of Object.entries(facts)) count(`${fact}=${value}`);
}

/** Gives a function that counts a label in place. A new label is counted only if `admits` says so. */
function counter(
  counts: Counts,
  by: number,
  admits: (label: string, size: number) => boolean,
): (label: string) => void {
  let size = Object.keys(counts).length;
  return (label) => {
    if (label in counts) {
      if ((counts[label] += by) === 0) delete counts[label];
    } else if (by > 0 && admits(label, size++)) counts[label] = by;
  };
}

/** Undefined when the date lacks nothing that the contract expects today. */
export function absentFrom(record: DateRecord, { expect }: Pick<Contract, 'expect'>): Absent | undefined {
  const each = Object.entries(expect?.each ?? {})
    .map(([fact, values]) => [fact, values.filter((value) => !(`${fact}=${value}` in record.values))] as const)
    .filter(([, values]) => values.length > 0);
  const resent = Object.values(record.keys).reduce((sum, count) => sum + count - 1, 0);
  const files = (expect?.files ?? 1) - (fileCountOf(record) - resent);
  if (each.length === 0 && files <= 0) return undefined;
  return {
    each: each.length > 0 ? Object.fromEntries(each) : undefined,
    files: files > 0 && expect?.files !== undefined ? files : undefined,
  };
}

/** A date that was complete stays so when the contract comes to expect more, as it does when a store opens. */
export function isComplete(record: DateRecord, contract: Pick<Contract, 'expect'>): boolean {
  return record.complete || absentFrom(record, contract) === undefined;
}
