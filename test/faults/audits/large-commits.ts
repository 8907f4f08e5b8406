// A commit keeps to its limits, and a delivery that it settles after its swap names the snapshot that has its rows.
import { commitLimitsOf } from '../../../shared/core/settings.js';
import type { UndoLog, Unfinished } from '../../../shared/ledger/undo-log.js';
import { demand, type Audit } from './audit.js';
import { describe } from './observer.js';

const PATIENCE_MS = 30_000;

export function largeCommits(): Audit {
  /** By delivery, the commit that has yet to settle it. */
  const pending = new Map<string, { at: number; snapshotId?: number }>();
  const logs = new Set<string>();
  return {
    afterStep(seen, { swaps, moves }, world) {
      for (const { before, after } of moves) {
        const commit = pending.get(after.id);
        if (!commit || before?.state === after.state) continue;
        pending.delete(after.id);
        world.count(`settled after the swap: ${after.state}`);
        if (world.now() > commit.at + PATIENCE_MS) world.count('large commit interrupted');
        const isNew = (state: string) =>
          after.timeline.slice(before!.timeline.length).some((entry) => entry.state === state);
        const isRight = after.reason?.code !== 'held' && (!isNew('loaded') || after.snapshotId === commit.snapshotId);
        demand(isRight, 'a commit has the last word on its deliveries', () => describe(after));
        if (isNew('loaded') && after.state === 'superseded') world.count('loaded and superseded after the swap');
      }
      for (const { plan, snapshot } of swaps.map(({ after }) => after)) {
        const { location } = seen.body<Unfinished>(`table#${plan.name}`, 'unfinished') ?? {};
        if (location === undefined || logs.has(location)) continue;
        logs.add(location);
        const settling = seen.lake.json<UndoLog>(location, 'A pause').moves.filter(({ leavesInbox }) => leavesInbox);
        for (const { id } of settling) pending.set(id, { at: world.now(), snapshotId: snapshot?.['snapshot-id'] });
        // A file that goes back to the validators is not read.
        const read = settling.filter(({ state }) => state !== 'validating').map(({ id }) => id);
        const rows = seen.inbox().filter(({ dataset }) => dataset === plan.name);
        const bytes = rows.reduce((sum, row) => sum + (read.includes(row.delivery) ? row.stagedBytes! : 0), 0);
        const { files, stagedBytes } = commitLimitsOf(world.settings);
        const isWithin = read.length <= 1 || (read.length <= files && bytes <= stagedBytes);
        demand(isWithin, 'a commit keeps to its limits', () => `It took ${read.length} files, of ${bytes} bytes.`);
        const next = rows.find(({ delivery }) => !read.includes(delivery));
        if (next && read.length === files) world.count('commit full of files');
        if (next && read.length > 1 && bytes + next.stagedBytes! > stagedBytes)
          world.count('commit full of statistics');
      }
    },
  };
}
