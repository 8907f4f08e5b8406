// Why a table has each of its versions. A snapshot's summary tells of an operator's change, and its undo log of the
// files that came and went.
import type { Cause, CauseFile } from '../../core/cause.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { ObjectGoneError } from '../../core/errors.js';
import { plural } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { loadedIn } from '../../ledger/loaded-deliveries.js';
import type { StateEdit } from '../../ledger/table-state.js';
import { readUndoLog, undoEntriesAfter, type UndoLog } from '../../ledger/undo-log.js';
import type { HistoryEntry } from './describe.js';

export interface ExplainedEntry extends HistoryEntry {
  cause: Cause;
}

type Files = Pick<Cause, 'loaded' | 'removed'>;

/** `entries` are some of `history`, newest first. It reads one document for each of them. */
export async function withCauses(
  ctx: Context,
  name: string,
  entries: HistoryEntry[],
  history: HistoryEntry[],
): Promise<ExplainedEntry[]> {
  if (entries.length === 0) return [];
  const intermediates = new Set(
    history.flatMap(({ intermediate, sequenceNumber }) => (intermediate ? sequenceNumber : [])),
  );
  // A commit of two snapshots has one log, under the first.
  const firstOf = ({ sequenceNumber }: HistoryEntry): number =>
    sequenceNumber - Number(intermediates.has(sequenceNumber - 1));
  const undoEntries = await undoEntriesAfter(ctx, name, firstOf(entries[entries.length - 1]) - 1);
  const locations = new Map(undoEntries.map(({ sequence, location }) => [sequence, location]));
  return mapConcurrent(entries, REQUEST_CONCURRENCY, async (entry) => {
    const { edits, appended } = await logAt(ctx, locations.get(firstOf(entry)));
    const isSecond = firstOf(entry) < entry.sequenceNumber;
    const later = new Set(appended);
    const loaded = onlyIn(name, edits, 'after').filter(({ delivery }) => later.has(delivery) === isSecond);
    const files = { loaded, removed: isSecond ? [] : onlyIn(name, edits, 'before') };
    return { ...entry, cause: { ...reasonOf(entry, files, history), ...files } };
  });
}

/** A log goes once no rollback can need it, which may be while it is being looked for. */
async function logAt(ctx: Context, location: string | undefined): Promise<Pick<UndoLog, 'edits' | 'appended'>> {
  try {
    return location === undefined ? { edits: [] } : await readUndoLog(ctx, location);
  } catch (error) {
    if (error instanceof ObjectGoneError) return { edits: [] };
    throw error;
  }
}

function onlyIn(dataset: string, edits: StateEdit[], side: 'before' | 'after'): CauseFile[] {
  return edits.flatMap((edit) => {
    const others = loadedIn(dataset, edit, side === 'before' ? 'after' : 'before');
    return loadedIn(dataset, edit, side)
      .filter(({ id }) => !others.some((other) => other.id === id))
      .map(({ id, key, rows, parts }) => ({ delivery: id, key, rows, parts: parts?.length }));
  });
}

function reasonOf(
  { operation, summary, added, removed }: HistoryEntry,
  files: Files,
  history: HistoryEntry[],
): Pick<Cause, 'kind' | 'title'> {
  const keys = ['rollback-to', 'rebuild', 'erasure', 'unloaded', 'widened-by'];
  const [restored, rebuilt, erasure, unloaded, contract] = keys.map(
    (key): string | undefined => summary[`lakegate.${key}`],
  );
  if (restored) return { kind: 'rollback', title: `Rollback to ${versionName(restored, history)}` };
  if (rebuilt) return { kind: 'rebuild', title: `Rebuild${rangeName(rebuilt)}` };
  if (erasure) return { kind: 'erasure', title: `Erasure ${erasure}` };
  if (unloaded) return { kind: 'unload', title: 'Unload' };
  if (contract) return { kind: 'contract', title: `A wider column in version ${contract} of the contract` };
  if (operation !== 'replace') return { kind: 'load', title: files.removed.length > 0 ? 'Replacement' : 'Load' };
  if (removed.files === 0) return { kind: 'metadata', title: 'Manifests rewritten' };
  return { kind: 'compaction', title: `Compaction of ${plural(removed.files, 'data file')} into ${added.files}` };
}

function versionName(snapshotId: string, history: HistoryEntry[]): string {
  if (snapshotId === 'empty') return 'the empty table';
  const found = history.find((entry) => String(entry.snapshotId) === snapshotId);
  const time = found && new Date(found.committedAt).toISOString().slice(0, 19).replace('T', ' ');
  return time ? `the version of ${time} UTC` : `snapshot ${snapshotId}`;
}

/** A rebuild's summary has `all`, or its first and last date around two dots. */
function rangeName(range: string): string {
  const [from, to] = range === 'all' ? [] : range.split('..');
  return (from ? ` from ${from}` : '') + (to ? ` up to ${to}` : '');
}
