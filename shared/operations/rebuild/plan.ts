// Turns a table's history into a rebuild's script, or adds to the script what has happened since. It does no I/O.
import { folderOf, isMarkerKey, sourceOfKey } from '../../contract/keys.js';
import type { Contract } from '../../contract/model.js';
import { OBJECT_GONE, type Delivery } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import { RESEND_WAIT_MS } from '../../ingest/batches/members.js';
import { lastMoment } from '../../ingest/batches/versions.js';
import type { Script, Step, Version } from '../../ledger/rebuild/script.js';
import { endOfWait } from './deletions.js';
import type { History } from './history.js';
import { closingOf } from './operators.js';

export const EMPTY_SCRIPT: Script = { versions: [], steps: [], planned: [], horizon: 0 };

/** In a folder's run of arrivals, each of this many is followed by a look. Looks then thin out, as they do in the pipeline. */
const FEW_PARTS = 20;
const PAUSE_MS = 60_000;

/**
 * `restart`: an operator has taken out, or changed their mind about, a file that the shadow has already built on.
 * `shadow` holds the shadow's deliveries.
 */
export function extendScript(
  script: Script,
  history: History,
  contract: Contract,
  shadow: Map<string, Delivery>,
): Script | 'current' | 'restart' {
  const earlier = new Map(script.versions.map((version) => [version.id, version]));
  const now = new Map(history.versions.map((version) => [version.id, version]));
  const hasCounted = ({ id, role }: Version): boolean => {
    const { state = '', reason, batch } = shadow.get(id) ?? {};
    const isUnused = batch === undefined && (['quarantined', 'failed'].includes(state) || reason?.code === OBJECT_GONE);
    return role === 'read' && !isUnused;
  };
  if (script.versions.some((version) => !now.has(version.id) && hasCounted(version))) return 'restart';
  const fresh: Version[] = [];
  const versions: Version[] = [];
  for (const version of history.versions) {
    const old = earlier.get(version.id);
    // A file that has been read is not lost with its raw version. One that is being retried keeps its part until that ends.
    const staysAsItIs =
      old &&
      (partOf(old) === partOf(version) ||
        version.role === 'pending' ||
        (version.role === 'gone' && old.role === 'read'));
    if (old && staysAsItIs)
      versions.push({
        ...old,
        deletedAt: version.role === 'gone' ? (old.deletedAt ?? version.deletedAt) : version.deletedAt,
      });
    if (staysAsItIs) continue;
    // A file that a rollback has brought back takes its old place, while one that is retried comes anew.
    const isBack = old?.role === 'left_out' && old.seed.state !== 'discarded';
    if (old && (hasCounted(old) || isBack)) return 'restart';
    const next = { ...version, seed: { ...version.seed, generation: (old?.seed.generation ?? 0) + 1 } };
    versions.push(next);
    if (version.role !== 'pending') fresh.push(next);
  }
  // A machine's clock may be behind those that formed the batches.
  const horizon = [...history.deliveries.values()].reduce(
    (latest, { timeline, eventTime }) => Math.max(latest, eventTime, timeline.at(-1)?.at ?? 0),
    fresh.reduce((latest, { time }) => Math.max(latest, time), Math.max(history.readAt, script.horizon)),
  );
  const planned = new Set(script.planned);
  const looks = [...batchSteps(versions, history, contract)].filter(
    ([name, { at }]) => !planned.has(name) && at <= horizon,
  );
  if (fresh.length + looks.length === 0) return script === EMPTY_SCRIPT ? { ...script, versions, horizon } : 'current';
  const files = fresh.map(({ id, time }): Step => ({ kind: 'file', id, at: time }));
  const steps = [...files, ...looks.map(([, step]) => step)]
    .map((step) => ({ ...step, at: Math.max(step.at, script.horizon) }))
    .sort((a, b) => a.at - b.at);
  if (versions.some(({ key }) => sourceOfKey(contract, key)?.batch)) steps.push({ kind: 'look', at: horizon });
  const distinct = steps.filter(
    (step, at) => step.kind !== 'look' || steps[at - 1]?.kind !== 'look' || steps[at - 1].at !== step.at,
  );
  return {
    versions,
    steps: [...script.steps, ...distinct],
    planned: [...planned, ...looks.map(([name]) => name)],
    horizon,
  };
}

/** The same for two versions that play the same part. */
function partOf({ role, seed }: Version): string {
  return role === 'read' ? JSON.stringify([seed.released, seed.batch]) : role;
}

/** The moments at which a batch can have become ready, and those at which an operator closed one, each with a name. */
function batchSteps(versions: Version[], { deliveries }: History, contract: Contract): Map<string, Step> {
  const steps = new Map<string, Step>();
  // A manifest whose event was lost has only the whole second, and a look within that would miss some of its parts.
  const manifestEnds = new Set(
    versions.flatMap(({ key, time }) => {
      const source = sourceOfKey(contract, key);
      return source?.batch?.manifest !== undefined && isMarkerKey(source, key) ? time + source.batch.settleMs : [];
    }),
  );
  const lookAt = (time: number): void => {
    const second = time - (time % 1000);
    const at = manifestEnds.has(second) ? lastMoment({ time: second }) : time;
    steps.set(`look ${at}`, { kind: 'look', at });
  };
  const closed = new Set<string>();
  for (const inFolder of groupBy(versions, ({ key }) => folderOf(key)).values()) {
    let run = 0;
    for (const [position, { id, key, time, deletedAt }] of inFolder.entries()) {
      const source = sourceOfKey(contract, key);
      if (!source?.batch) continue;
      const { settleMs, count, complete } = source.batch;
      const gap = (inFolder[position + 1]?.time ?? Infinity) - time;
      const endsRun = gap > Math.max(settleMs, PAUSE_MS);
      const isDue = ++run <= FEW_PARTS || Number.isInteger(Math.log2(run));
      const delivery = deliveries.get(id);
      const isMarker = isMarkerKey(source, key);
      // With little quiet time, a look that the pipeline never took would find the last run's marker, and take the
      // next run's first part for a late one.
      const takenAt = endOfWait(delivery) ?? (isMarker ? time : Infinity);
      const wasOvertaken = complete !== undefined && gap > settleMs && takenAt >= time + gap;
      const isWanted = isMarker || (gap > settleMs && (isDue || settleMs > 0));
      if (endsRun || (isWanted && !wasOvertaken)) lookAt(time + settleMs);
      if (count !== undefined && gap > RESEND_WAIT_MS) lookAt(time + RESEND_WAIT_MS);
      if (endsRun) run = 0;
      // A job deletes its parts one by one, and only the end of that can leave a batch.
      if (deletedAt !== undefined) lookAt(Math.ceil((deletedAt + 1) / 1000) * 1000 - 1);
      const closing = delivery && closingOf(delivery);
      const closeName = closing && `${delivery.batch?.name} ${Math.floor(closing.at / 1000)}`;
      if (!closing || closed.has(closeName!)) continue;
      closed.add(closeName!);
      steps.set(`close ${id} ${closing.at}`, { kind: 'close', id, by: closing.by, at: Math.max(closing.at, time) });
    }
  }
  return steps;
}
