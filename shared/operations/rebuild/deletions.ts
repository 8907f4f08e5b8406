// When the raw zone's objects were deleted, which decides what a rebuild's batches consist of.
import { folderOf } from '../../contract/keys.js';
import type { Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { ObjectInfo } from '../../core/ports/objects.js';
import type { Version } from '../../ledger/rebuild/script.js';

/** A key whose deletion has left no time. */
export interface Vanished {
  /** When its first version came. */
  since: number;
  /** Its `deletedAt` is the earliest that it can have gone. */
  last: Version;
}

/** Keys that come within this time of each other are taken for one run. */
const PAUSE_MS = 60_000;

/** S3 gives a deletion's time in whole seconds, or not at all. A batch that took the version came before it. */
export function deletionTime(
  { info, delivery }: { info?: ObjectInfo; delivery?: Delivery },
  time: number,
  isLast: boolean,
): number | undefined {
  const { timeline = [] } = delivery ?? {};
  const isClosedUnused = timeline.some(({ reason }) => reason?.code === 'not_in_batch');
  const usedUntil = Math.max(time, isClosedUnused ? 0 : (endOfWait(delivery) ?? 0)) + 1;
  if (info?.deletedAt !== undefined) return Math.max(info.deletedAt, Math.min(usedUntil, info.deletedAt + 999));
  return isLast && !info?.isLatest ? usedUntil : undefined;
}

/** When a look at its batch first took it. */
export function endOfWait(delivery: Delivery | undefined): number | undefined {
  const { timeline = [] } = delivery ?? {};
  return timeline.find(({ state }, at) => state !== 'validating' && timeline[at - 1]?.state === 'waiting')?.at;
}

/**
 * Has the keys that were in a folder at one time go together, when the last of them does. If they went one by one, a part
 * that survives as the quarantine's copy would for a moment be all that its folder holds, and load as a whole batch.
 */
export function deleteTogether(vanished: Vanished[]): void {
  for (const inFolder of groupBy(vanished, ({ last }) => folderOf(last.key)).values()) {
    const runs: { until: number; members: Version[] }[] = [];
    for (const { since, last } of inFolder.sort((a, b) => a.since - b.since)) {
      if (since > (runs.at(-1)?.until ?? -Infinity) + PAUSE_MS) runs.push({ until: 0, members: [] });
      const run = runs[runs.length - 1];
      run.until = Math.max(run.until, last.deletedAt ?? 0);
      run.members.push(last);
    }
    for (const { until, members } of runs) for (const version of members) version.deletedAt = until;
  }
}
