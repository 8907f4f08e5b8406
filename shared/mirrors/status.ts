import type { TableMetadata } from '../iceberg/metadata.js';
import { versionNumber } from '../iceberg/version.js';
import type { Context } from '../ledger/context.js';
import { loadTable, type Table } from '../table/catalog.js';
import { enabledMirrors } from './common/mirror.js';
import { MIRROR_NAMES, readRecords, type MirrorName, type MirrorRecord, type Step } from './common/records.js';
import { instantTime } from './hudi/format.js';

export interface MirrorStatus {
  mirror: MirrorName;
  /**
   * `failing`: its last run failed, and it is tried again. `stopped`: it waits for an operator. `retired`: it is no
   * longer in `publish`, and still shows its head. `unavailable`: the stack has no Glue, or no table bucket.
   */
  state: 'current' | 'lagging' | 'failing' | 'stopped' | 'retired' | 'unavailable';
  /** Undefined until the mirror is first written. `version` is Delta's version or Hudi's instant. */
  head?: { metadataLocation: string; snapshotId?: number; version?: string };
  /** What the table is called in Glue or S3 Tables. */
  name?: string;
  /** How many versions of the table's metadata came after the head. */
  versionsBehind: number;
  /** How long the oldest of those has waited. It counts from the oldest that the metadata still tells of. */
  lagMs: number;
  lastError?: { message: string; at: number };
  /** The reason. */
  stopped?: string;
}

/** From the ledger alone: no mirror is read. */
export async function mirrorStatuses(ctx: Context, name: string): Promise<MirrorStatus[]> {
  const records = await readRecords(ctx, name);
  const table = await loadTable(ctx, name);
  const enabled = await enabledMirrors(ctx, table.metadata);
  return MIRROR_NAMES.flatMap((mirror) => {
    const record = records.find((each) => each.mirror === mirror);
    const isEnabled = enabled.includes(mirror);
    if (!isEnabled && !record?.head && !record?.pending && !record?.stopped) return [];
    return statusOf(record ?? { mirror }, table, isEnabled, ctx.clock.now());
  });
}

function statusOf(record: MirrorRecord, table: Table, isEnabled: boolean, now: number): MirrorStatus {
  const { mirror, head, pending, lastError, stopped } = record;
  const versionsBehind = versionNumber(table.location) - (head ? versionNumber(head.location) : -1);
  // A restarted mirror is wrong until its step is taken, though its head may be the table's latest version.
  const since = versionsBehind > 0 ? waitingSince(record, table.metadata) : (pending?.agreedAt ?? now);
  return {
    mirror,
    state: isEnabled ? stateOf(record, versionsBehind) : 'retired',
    head: head && { metadataLocation: head.location, snapshotId: head.snapshotId, version: versionIn(mirror, head) },
    name: head?.name,
    versionsBehind,
    lagMs: Math.max(0, now - since),
    lastError,
    stopped,
  };
}

function stateOf(
  { unavailable, stopped, lastError, pending }: MirrorRecord,
  versionsBehind: number,
): MirrorStatus['state'] {
  if (unavailable) return 'unavailable';
  if (stopped) return 'stopped';
  if (lastError) return 'failing';
  return versionsBehind > 0 || pending ? 'lagging' : 'current';
}

function versionIn(mirror: MirrorName, { position }: Step): string | undefined {
  return mirror === 'delta' ? String(position) : mirror === 'hudi' ? instantTime(position) : undefined;
}

/** A mirror without a head may only just have been turned on, so the table's past does not count against it. */
function waitingSince({ head, pending }: MirrorRecord, metadata: TableMetadata): number {
  const past = [...metadata['metadata-log'], ...metadata.snapshots].map((entry) => entry['timestamp-ms']);
  const missed = head ? past.filter((time) => time > head.updatedAt) : [];
  return Math.min(metadata['last-updated-ms'], pending?.updatedAt ?? Infinity, ...missed);
}
