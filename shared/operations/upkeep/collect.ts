// The only code that deletes a table's files.
//
// A writer has half the grace period to make its files reachable, and nothing brings back a file that has stopped being
// so: a rollback can restore only what a retained snapshot reaches. An unreachable file of that age is thus dead for
// good, and only such a file becomes a candidate. The grace period that it then waits is all for its last readers.
import { mapConcurrent } from '../../core/concurrent.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { DELETE_BATCH, lakeLocation, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { finishes, timeLimit, assertWithinGrace } from '../../ledger/time-limit.js';
import { undoEntryDelete } from '../../ledger/undo-log.js';
import { readCollectorState, writeCollectorState, type Candidate, type CollectorState } from './candidates.js';
import { readRoots, type Roots } from './roots.js';

interface Collection {
  filesDeleted: number;
  bytesDeleted: number;
  /** Unreachable files that a later scan may delete. */
  filesWaiting: number;
  journalEntriesPruned: number;
  /** False when the deadline came first. */
  finished: boolean;
}

export const COLLECTED_FOLDERS = ['data', 'metadata', 'staged', 'journal', 'tombstones'];
/** Bounds memory. Files beyond it are found once these are gone. */
const MAX_CANDIDATES = 2_000_000;

interface Scan {
  ctx: Context;
  name: string;
  dryRun: boolean;
  heartbeat: () => Promise<void>;
  roots: Roots;
  /** A file's waiting is counted from after one reading of the roots to before another, however slow they were. */
  beforeRoots: number;
  afterRoots: number;
  candidates: Map<string, Candidate>;
  resume: CollectorState['resume'];
  tally: Omit<Collection, 'finished'>;
}

/** Deletes the files that this scan and one a grace period earlier both found unreachable, and notes the new ones. */
export async function collectGarbage(
  ctx: Context,
  name: string,
  deadline: Deadline,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<Collection> {
  const { heartbeat } = timeLimit(ctx, deadline);
  const tally = { filesDeleted: 0, bytesDeleted: 0, filesWaiting: 0, journalEntriesPruned: 0 };
  let swept = false;
  await finishes(async () => {
    const beforeRoots = ctx.clock.now();
    const roots = await readRoots(ctx, name, heartbeat);
    assertWithinGrace(ctx, beforeRoots);
    swept = await sweep({ ctx, name, dryRun, heartbeat, roots, beforeRoots, afterRoots: ctx.clock.now(), tally });
  });
  return { ...tally, finished: swept };
}

async function sweep(start: Omit<Scan, 'candidates' | 'resume'>): Promise<boolean> {
  const { ctx, name, dryRun, tally } = start;
  const stored = await readCollectorState(ctx, name);
  const standing = stored.candidates.filter(([path]) => isGarbage(start, path));
  const scan: Scan = { ...start, candidates: new Map(standing.map((one) => [one[0], one])), resume: stored.resume };
  const finished = await finishes(async () => {
    await deleteDue(scan);
    await findCandidates(scan);
  });
  const { candidates, resume } = scan;
  tally.filesWaiting += candidates.size - (dryRun ? tally.filesDeleted : 0);
  const changed = candidates.size !== standing.length || standing.length !== stored.candidates.length;
  if (!dryRun && (changed || tally.filesDeleted > 0 || resume !== stored.resume)) {
    await writeCollectorState(ctx, name, { candidates: [...candidates.values()], resume });
  }
  return finished;
}

function isGarbage({ ctx, name, roots }: Pick<Scan, 'ctx' | 'name' | 'roots'>, path: string): boolean {
  const isOurs = COLLECTED_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
  return isOurs && !roots.reachable.has(lakeLocation(ctx, `${name}/${path}`));
}

async function deleteDue(scan: Scan): Promise<void> {
  const { ctx, name, roots, tally } = scan;
  const due = [...scan.candidates.values()].filter(([, , since]) => scan.beforeRoots - since >= ctx.settings.graceMs);
  for (let at = 0; at < due.length; at += DELETE_BATCH) {
    await scan.heartbeat();
    const batch = due.slice(at, at + DELETE_BATCH);
    const keys = batch.map(([path]) => `${name}/${path}`);
    // An entry goes with its undo log and no sooner, so that it cannot vanish under another collector's scan.
    const entries = keys.flatMap((key) => roots.spentEntries.get(lakeLocation(ctx, key)) ?? []);
    if (!scan.dryRun) {
      await mapConcurrent(entries, REQUEST_CONCURRENCY, (entry) => ctx.items.write(undoEntryDelete(name, entry)));
      await ctx.objects.delete(ctx.settings.buckets.lake, keys);
      for (const [path] of batch) scan.candidates.delete(path);
    }
    tally.filesDeleted += batch.length;
    tally.bytesDeleted += batch.reduce((sum, [, bytes]) => sum + bytes, 0);
    tally.journalEntriesPruned += entries.length;
  }
}

async function findCandidates(scan: Scan): Promise<void> {
  const first = Math.max(0, COLLECTED_FOLDERS.indexOf(scan.resume?.folder ?? COLLECTED_FOLDERS[0]));
  let cursor = scan.resume?.cursor;
  for (const folder of COLLECTED_FOLDERS.slice(first)) {
    do {
      scan.resume = { folder, cursor };
      await scan.heartbeat();
      cursor = await notePage(scan, folder, cursor);
    } while (cursor !== undefined);
  }
  scan.resume = undefined;
}

async function notePage(scan: Scan, folder: string, cursor: string | undefined): Promise<string | undefined> {
  const { ctx, name, candidates } = scan;
  const page = await ctx.objects.list(ctx.settings.buckets.lake, `${name}/${folder}/`, { cursor });
  for (const { key, size, lastModified } of page.objects) {
    const path = key.slice(name.length + 1);
    if (candidates.has(path) || !isGarbage(scan, path)) continue;
    const mayYetBeCommitted = scan.beforeRoots - lastModified < ctx.settings.graceMs / 2;
    if (mayYetBeCommitted || candidates.size >= MAX_CANDIDATES) scan.tally.filesWaiting++;
    else candidates.set(path, [path, size, scan.afterRoots]);
  }
  return page.cursor;
}
