// The entries of a Delta log, under the protocol's own names.

export const LOG_FOLDER = '_delta_log';
export const LAST_CHECKPOINT = '_last_checkpoint';

export interface Protocol {
  minReaderVersion: number;
  minWriterVersion: number;
  readerFeatures?: string[];
  writerFeatures?: string[];
}

export interface MetaData {
  id: string;
  format: { provider: 'parquet'; options: Record<string, string> };
  schemaString: string;
  partitionColumns: string[];
  configuration: Record<string, string>;
}

export interface FileAction {
  /** A URI, relative to the table. */
  path: string;
  dataChange: boolean;
  /** Only another writer's actions have one. */
  deletionVector?: { storageType: string; pathOrInlineDv: string; offset?: number } | null;
}

export interface Add extends FileAction {
  partitionValues: Record<string, string>;
  size: number;
  modificationTime: number;
  stats?: string;
}

interface Remove extends FileAction {
  deletionTimestamp: number;
}

interface CommitInfo {
  timestamp: number;
  operation: string;
  engineInfo: string;
  /** `source` is the Iceberg metadata file whose state this version has. */
  lakegate?: { formatVersion: 1; source: string; snapshotId?: string };
}

/** Exactly one is set. */
export interface Action {
  commitInfo?: CommitInfo;
  protocol?: Protocol;
  metaData?: MetaData;
  add?: Add;
  remove?: Remove;
}

export function entryName(version: number): string {
  return `${padded(version)}.json`;
}

export function checkpointName(version: number): string {
  return `${padded(version)}.checkpoint.parquet`;
}

/** Undefined for a file that belongs to no version. */
export function parseLogName(name: string): { version: number; kind: 'entry' | 'checkpoint' | 'other' } | undefined {
  if (!/^\d{20}\./.test(name)) return undefined;
  const version = Number(name.slice(0, 20));
  const kind = name === entryName(version) ? 'entry' : name === checkpointName(version) ? 'checkpoint' : 'other';
  return { version, kind };
}

function padded(version: number): string {
  return String(version).padStart(20, '0');
}

export function encodeEntry(actions: Action[]): Uint8Array {
  return Buffer.concat(actions.map((action) => Buffer.from(`${JSON.stringify(action)}\n`)));
}

/** A line at a time, so that a caller who wants only the first does not pay for the rest. */
export function* decodeEntry(bytes: Uint8Array): Generator<Action> {
  const decoder = new TextDecoder();
  for (let start = 0; start < bytes.length;) {
    const newline = bytes.indexOf(0x0a, start);
    const end = newline < 0 ? bytes.length : newline;
    const line = decoder.decode(bytes.subarray(start, end));
    if (line.trim() !== '') yield JSON.parse(line) as Action;
    start = end + 1;
  }
}

/** The protocol's reconciliation: of the actions on one thing, the newest stands. `actions` are oldest first. */
export function reconcile(actions: Iterable<Action>): Action[] {
  const newest = new Map<string, Action>();
  for (const action of actions) {
    const file = action.add ?? action.remove;
    if (file) newest.set(identityOf(file), action);
    else if (action.protocol) newest.set('protocol', action);
    else if (action.metaData) newest.set('metaData', action);
  }
  return [...newest.values()];
}

export function identityOf({ path, deletionVector: vector }: Omit<FileAction, 'dataChange'>): string {
  return JSON.stringify(vector ? [path, vector.storageType, vector.pathOrInlineDv, vector.offset] : [path]);
}
