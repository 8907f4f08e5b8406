// The history of a batch's folder: what came when, and the pauses between.
import type { BatchRule } from '../../contract/model.js';
import type { Member, Versions } from './versions.js';

export interface Folder {
  batch: string;
  rule: BatchRule;
  marker?: Member;
  /** The versions that the marker overwrote, newest first. */
  earlierMarkers: Member[];
  /** Of its data keys. */
  versions: Versions;
}

export interface TimedFolder extends Folder {
  /** When each version came, in order. */
  times: number[];
  /** Those of the times that a pause follows, which the last one always is. */
  beforePauses: number[];
}

/** The pause that ends a run when the contract has no quiet time. */
const DEFAULT_PAUSE_MS = 60_000;

export function timed(folder: Folder): TimedFolder {
  const times = [...folder.versions.values()].flatMap((ofKey) => ofKey.map(({ time }) => time));
  times.sort((a, b) => a - b);
  const beforePauses = times.filter((time, at) => (times[at + 1] ?? Infinity) - time >= pauseOf(folder));
  return { ...folder, times, beforePauses };
}

export function pauseOf({ rule }: Folder): number {
  return rule.settleMs || DEFAULT_PAUSE_MS;
}

/** When the last of the parts came that follow `start` with no pause. */
export function quietAfter(start: number, folder: TimedFolder): number {
  return folder.times.reduce((end, time) => (time > end && time - end < pauseOf(folder) ? time : end), start);
}

/** When the last part came that a whole pause follows, before `moment`. 0 if there is none. */
export function lastPauseBefore(moment: number, folder: TimedFolder): number {
  return folder.beforePauses.findLast((time) => time + pauseOf(folder) <= moment) ?? 0;
}

/** The last version of a part's key that had come by `moment`. */
export function versionAt(moment: number, { key }: Member, { versions }: Folder): Member | undefined {
  return versions.get(key)?.find(({ time }) => time <= moment);
}

/** A run's marker, and the one before it. */
export type Markers = [Member, Member | undefined];

/** Of the run that began after `end`. */
export function markersFrom(end: number, current: Member, { earlierMarkers }: Folder): Markers {
  const markers = [current, ...earlierMarkers];
  const own = Math.max(
    0,
    markers.findLastIndex(({ time }) => time > end),
  );
  return [markers[own], markers.at(own + 1)];
}

/** Whether it was ever quarantined for a fault of its own, and not while it waited for its batch. */
export function wasBad(member: Member | undefined): boolean {
  const timeline = member?.delivery?.timeline ?? [];
  return timeline.some(({ state }, at) => state === 'quarantined' && timeline[at - 1].state !== 'waiting');
}
