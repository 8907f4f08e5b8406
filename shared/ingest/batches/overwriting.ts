// Finds where a run began that overwrites the keys of the one before. Its first parts look like corrections.
import {
  lastPauseBefore,
  markersFrom,
  pauseOf,
  quietAfter,
  versionAt,
  wasBad,
  type Markers,
  type TimedFolder,
} from './folder.js';
import { lastMoment, type Member } from './versions.js';

/** Of the parts that came after `end`, those that an overwriting run may have left behind. Never the newest. */
export function betweenRuns(latest: Member[], end: number, folder: TimedFolder): Member[] {
  if (!folder.marker) return [];
  const markers = markersFrom(end, folder.marker, folder);
  const rewrittenAt = lastRewritten(latest, markers, folder);
  if (rewrittenAt <= end && !overwriteAny(latest, end, folder)) return [];
  const newest = latest.reduce((last, { time }) => Math.max(last, time), 0);
  const cut = lastPauseBefore(Math.min(newest, startOfRun(latest, end, rewrittenAt, markers, folder)), folder);
  return latest.filter(({ time }) => time <= cut);
}

/** The time after which the run of `nextParts` may have begun to overwrite that of `earlier`. Infinity if it does not. */
export function overwritingAfter(earlier: Member, nextParts: Member[], folder: TimedFolder): number {
  const end = quietAfter(lastMoment(earlier), folder);
  if (!folder.marker || !overwriteAny(nextParts, end, folder)) return Infinity;
  const start = markedStart(markersFrom(earlier.time, folder.marker, folder), folder) ?? 0;
  return Math.max(end, lastPauseBefore(start, folder));
}

/** Whether the parts that loaded by `end` all came after their marker's run, and so may be the start of the next. */
export function mayBeginNextRun(loaded: Member[], end: number, folder: TimedFolder): boolean {
  if (!folder.marker) return false;
  const markers = markersFrom(end, folder.marker, folder);
  const [, previous] = markers;
  if (!previous || markedStart(markers, folder) !== undefined) return false;
  const previousEnd = quietAfter(lastMoment(previous), folder);
  return loaded.every(({ time }) => time > previousEnd);
}

function overwriteAny(parts: Member[], end: number, folder: TimedFolder): boolean {
  return parts.some((part) => versionAt(end, part, folder));
}

function startOfRun(latest: Member[], end: number, rewrittenAt: number, markers: Markers, folder: TimedFolder): number {
  const [marker, previous] = markers;
  const runEnd = quietAfter(lastMoment(marker), folder);
  const parts = latest.filter(({ time }) => time <= runEnd);
  // A part with no verdict may be bad, unless its whole run is from before the ledger's time.
  const isSound = (version: Member | undefined): version is Member =>
    version !== undefined && (version.delivery ? wasPassed(version) : !previous?.delivery);
  const marked = markedStart(markers, folder);
  if (marked !== undefined && marked > rewrittenAt) return marked;
  const after = rewrittenAt > end ? quietAfter(rewrittenAt, folder) : end;
  // To overwrite a bad part may be only to mend it.
  return parts
    .filter((part) => part.time > after && isSound(versionAt(after, part, folder)))
    .reduce((first, { time }) => Math.min(first, time), marker.time);
}

/**
 * When the last part came that got other bytes after a pause, by the end of the marker's run, and not to mend it. That
 * part and those near it were corrections, or of a run that died. 0 if there is none.
 */
function lastRewritten(parts: Member[], [marker]: Markers, folder: TimedFolder): number {
  const runEnd = quietAfter(lastMoment(marker), folder);
  return parts.reduce((last, part) => {
    const final = versionAt(runEnd, part, folder);
    if (!final) return last;
    const cut = lastPauseBefore(final.time, folder);
    const isRewritten = (old: Member): boolean => old.time <= cut && old.etag !== final.etag && !wasBad(old);
    return Math.max(last, folder.versions.get(part.key)!.find(isRewritten)?.time ?? 0);
  }, 0);
}

/** When a run began, if its vendor shows it: by deleting the last marker, or by sending the new one first. */
function markedStart([marker, previous]: Markers, folder: TimedFolder): number | undefined {
  const runEnd = quietAfter(lastMoment(marker), folder);
  const hasPartIn = (from: number, to: number): boolean => folder.times.some((time) => time > from && time <= to);
  const { deletedAt = 0, lastModified = 0 } = previous ?? {};
  // Some jobs delete their marker only to write it again, and within one second S3 does not say which came first.
  if (deletedAt > lastModified && hasPartIn(lastMoment({ time: deletedAt }), runEnd)) return deletedAt;
  const isFirst = runEnd > lastMoment(marker) && !hasPartIn(marker.time - pauseOf(folder), marker.time - 1);
  return isFirst ? marker.time : undefined;
}

function wasPassed(member: Member): boolean {
  const timeline = member.delivery?.timeline ?? [];
  return timeline.some(({ state }) => state === 'waiting' || state === 'staged') && !wasBad(member);
}
