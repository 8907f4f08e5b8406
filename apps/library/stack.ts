import { connect as contextOf, DEFAULT_DIR } from './context.js';
import type { Contract } from './contract.js';
import type { FileInput } from './file-input.js';

/** The local stack in a folder (default: `.lakegate`), or a deployed one. */
export type ConnectOptions = { dir?: string; stage?: never } | { stage: string; region?: string; dir?: never };

export interface Stack {
  /** Creates the dataset's table or evolves it. An unsafe change throws a UsageError, and changes nothing. */
  applyContract(contract: Contract, options?: ApplyOptions): Promise<AppliedContract>;
  /** The contract that is in force, with the version to give as `ifVersion`. */
  showContract(name: string): Promise<{ version: number; text: string }>;
  /** Uploads a file to the raw zone and waits for its outcome. A bad file is an outcome, not an error. */
  drop(file: FileInput, options: DropOptions): Promise<Delivery>;
  /** Streams the deliveries that match, latest arrival first. */
  listDeliveries(options?: ListOptions): AsyncIterable<ListedDelivery>;
  /** Acts on deliveries as they were listed. One that has changed since, or that the action does not suit, is skipped. */
  resolve(action: Action, deliveries: ListedDelivery[], options?: { reason?: string }): Promise<Resolution>;
  /** Waits until a date is complete and the table's mirrors show it. At the timeout, `complete` is false. */
  wait(dataset: string, options: WaitOptions): Promise<DateOutcome>;
  /** Reads the table's files again from the raw zone, waits for that, and swaps the result in unless something stops it. */
  rebuildTable(name: string, options?: RebuildOptions): Promise<RebuildOutcome>;
  /** Gives up the table's open rebuild. Says whether there was one. */
  cancelRebuild(name: string): Promise<boolean>;
  /** Streams the rows of one version of a table. */
  readTable(name: string, options?: ReadOptions): AsyncIterable<Row>;
  readTable<R extends NestedRow>(name: string, options?: ReadOptions): AsyncIterable<R>;
}

export interface ApplyOptions {
  /** The version that the change was reviewed against, or 0 for no table. If another is in force, it is refused. */
  ifVersion?: number;
  /** Refuses a change that would hide stored values. */
  noDrop?: boolean;
}

export interface AppliedContract {
  dataset: string;
  /** The version of the contract that is now in force. */
  version: number;
  action: 'create' | 'update' | 'unchanged';
  changes: string[];
  warnings: string[];
}

export interface RebuildOptions {
  /** Default: that of the open rebuild, or else the one in force. */
  contract?: Contract;
  /** Only these business dates, as yyyy-MM-dd. */
  from?: string;
  to?: string;
  /** Stops before the swap. */
  dryRun?: boolean;
  allowQuarantined?: boolean;
  allowGone?: boolean;
  /** For the deliveries' timelines. */
  reason?: string;
  onProgress?: (steps: { done: number; total: number }) => void;
}

export interface RebuildOutcome {
  /** Unless it is `swapped`, the table is as it was and the rebuild stays open. */
  outcome: 'swapped' | 'dry_run' | 'stopped';
  stoppedBy: ('quarantined' | 'gone')[];
  snapshot?: string;
  changes: string[];
  warnings: string[];
  rows: { before: number; after: number };
  dates: { date: string; before: number; after: number }[];
  /** The files that would now be quarantined, and those that the raw zone no longer has. */
  quarantined: { id: string; key: string; reason?: { code: string; message: string } }[];
  gone: { id: string; key: string }[];
}

/** Into a dataset's folder under the file's own name, or under a key. */
export type DropOptions = ({ dataset: string; key?: never } | { key: string; dataset?: never }) & {
  /** Default: 900. After that, drop throws an InfraError, and the file is still processed. */
  timeoutSeconds?: number;
};

/** What became of one upload. */
export interface Delivery {
  id: string;
  key: string;
  dataset?: string;
  /** Such as `loaded`, `quarantined`, `duplicate`, `superseded`, `ignored` or `failed`. */
  state: string;
  reason?: { code: string; message: string };
  rows?: { read: number; accepted: number; rejected: number; skipped?: number };
}

export interface ListOptions {
  dataset?: string;
  /** Such as `quarantined`. */
  state?: string;
  /** A part of the key, in any case. */
  search?: string;
  /** The business date, as yyyy-MM-dd. */
  date?: string;
  /** The code of the reason, or of any rule that a quarantined file broke. */
  rule?: string;
}

export interface ListedDelivery extends Delivery {
  /** Tells `resolve` whether the delivery has changed since. */
  stamp: string;
}

/** `replay` is for failed deliveries, and `hold` quarantines staged or waiting ones. */
export type Action = 'retry' | 'replay' | 'release' | 'hold' | 'discard';

/** By the deliveries' ids. A file that was sent back to be checked may not have its verdict yet. */
export interface Resolution {
  done: string[];
  skipped: { id: string; why: string }[];
}

export interface WaitOptions {
  /** As yyyy-MM-dd. */
  date: string;
  /** Default: 900. With 0, it looks once. */
  timeoutSeconds?: number;
}

export interface DateOutcome {
  dataset: string;
  date: string;
  complete: boolean;
  /** What `expect.each` and `expect.files` still ask for. */
  absent?: { each?: Record<string, string[]>; files?: number };
  /** All of it is loaded, but a mirror does not show that yet. */
  mirrorsBehind: boolean;
  /** A batch counts as one file. */
  files: number;
  rows: { loaded: number; rejected: number };
}

/** Give at most one of `snapshot`, `tag` and `asOf`. Default: the current version. */
export interface ReadOptions {
  snapshot?: string;
  tag?: string;
  asOf?: Date;
  columns?: string[];
  /** As `lakegate table read --where` takes it. */
  where?: string;
  /** Adds `_delivery_id` and `_source_line`. */
  lineage?: boolean;
}

/** `long` and `decimal` values are strings, so that no digit is lost. Dates and times are ISO 8601 text. */
export type Row = Record<string, string | number | boolean | null>;

/** A struct or a map is an object, and a list an array. */
export type NestedCell = Row[string] | NestedCell[] | { [key: string]: NestedCell };

/** For a table with nested columns: `readTable<NestedRow>(name)`. */
export type NestedRow = Record<string, NestedCell>;

/** Throws a UsageError when there is no such stack. Nothing needs closing afterwards. */
export async function connect(options: ConnectOptions = {}): Promise<Stack> {
  // Loaded late, so that a program which only checks files starts quickly.
  const { stackOver } = await import('./operations.js');
  return stackOver(await contextOf({ ...options, dir: options.dir ?? DEFAULT_DIR }));
}
