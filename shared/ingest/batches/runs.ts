// Tells the parts of a job's latest run from those that an earlier run left in the same folder. It goes by when the
// objects came, so that the answer is the same whether or not the earlier run was ever loaded.
import { SPARK_PART } from '../../contract/keys.js';
import type { BatchRule } from '../../contract/model.js';
import type { BatchRef } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { Problem } from '../../core/report.js';
import { isSettled, lastMoment, type Member, type Versions } from './versions.js';

export interface Folder {
  batch: string;
  rule: BatchRule;
  marker?: Member;
  /** The versions that the marker overwrote, newest first. */
  earlierMarkers: Member[];
  /** Of its data keys. */
  versions: Versions;
}

/** A folder with the arrival time of every version, in order. */
interface TimedFolder extends Folder {
  times: number[];
}

/** The pause that ends a run when the contract has no quiet time. */
const DEFAULT_PAUSE_MS = 60_000;

const KEEP_OR_DROP =
  'Set batch.earlier_parts to keep if each run adds to the folder, or to drop if each run replaces the last. Or delete ' +
  'the earlier parts. Then retry.';

const DELETE_OR_RESEND =
  'They cannot be told apart for certain: delete the earlier ones, then retry. If they are one run after all, upload ' +
  'the whole batch again without a pause.';

export function partsOfLatestRun(parts: Member[], folder: Folder): { parts: Member[]; problem?: Problem } {
  const { earlierParts } = folder.rule;
  if (earlierParts === 'keep') {
    // An operator took these out, and a later run must not be held up by them for ever.
    return {
      parts: parts.filter(({ delivery }) => delivery?.state !== 'unloaded' && delivery?.state !== 'rolled_back'),
    };
  }
  const { earlier, latest, isCertain } = splitRuns(parts, timed(folder));
  const hasBoth = earlier.length > 0;
  const chosen = hasBoth && earlierParts === 'drop' && isCertain ? latest : parts;
  const example = hasBoth && chosen === parts ? [earlier[0], latest[0]] : rivalSparkParts(chosen);
  if (!example) return { parts: chosen };
  const remedy = earlierParts === 'drop' ? DELETE_OR_RESEND : KEEP_OR_DROP;
  const message = `Its folder has parts of two runs, such as ${example[0].key} and ${example[1].key}. ${remedy}`;
  return { parts, problem: { code: 'earlier_parts', message } };
}

/**
 * Whether the marker has outlived its run: the job has deleted those parts, and what the folder now holds is the start
 * of another run, which needs a marker of its own.
 */
export function isMarkerSpent(parts: Member[], folder: Folder): boolean {
  const { marker, earlierMarkers, versions } = folder;
  if (!marker) return false;
  const withTimes = timed(folder);
  const from = earlierMarkers.length > 0 ? endsOfRun(earlierMarkers[0], marker, withTimes)[0] : 0;
  const until = quietAfter(lastMoment(marker), withTimes);
  const isOfRun = ({ time }: Member): boolean => time > from && time <= until;
  if (parts.length === 0 || parts.some(isOfRun)) return false;
  // A bucket without versions forgets the deleted parts, but the marker shows that it has completed a batch.
  if (marker.versionId === undefined && isSettled(marker)) return true;
  return [...versions.values()].some((ofKey) => !ofKey[0].isCurrent && ofKey.some(isOfRun) && !wasBad(ofKey[0]));
}

function splitRuns(parts: Member[], folder: TimedFolder): { earlier: Member[]; latest: Member[]; isCertain: boolean } {
  const { marker } = folder;
  for (const end of endsOfEarlierRuns(parts, folder)) {
    const isLatest = (part: Member): boolean =>
      part.time > end || (marker?.delivery !== undefined && refIn(folder, part)?.marker === marker.delivery.id);
    const [latest, earlier] = [parts.filter(isLatest), parts.filter((part) => !isLatest(part))];
    const overwritten = latest.map((part) => versionAt(end, part, folder));
    // A marker that is only sent again, and parts that only mend bad ones, start no new run.
    if (overwritten.every(wasBad)) continue;
    const extra = wasFormed(latest, folder) ? [] : notOverwritten(latest, end, folder);
    if (extra.length > 0) {
      return {
        earlier: [...extra, ...earlier],
        latest: latest.filter((part) => !extra.includes(part)),
        isCertain: false,
      };
    }
    // To overwrite a part that never loaded may be to mend it, and a bucket without versions would not even show that.
    const mayMend =
      overwritten.some((part) => part && !isSettled(part)) ||
      (latest[0].versionId === undefined && !earlier.every(isSettled));
    const isDoubtful = !wasFormed(latest, folder) && (mayMend || hasStragglers(latest, end, folder));
    return { earlier, latest, isCertain: !isDoubtful || isOneSparkJob(latest, earlier) };
  }
  return { earlier: [], latest: parts, isCertain: true };
}

/** The times after which a new run may have begun, latest first. */
function endsOfEarlierRuns(parts: Member[], folder: TimedFolder): number[] {
  const { marker, earlierMarkers, rule, times } = folder;
  if (!marker) {
    // With no marker to start a new run, a new part is a late one unless the contract says that runs replace each other.
    const beforePauses = times.filter((time, at) => times[at + 1] - time >= pauseOf(folder));
    return rule.earlierParts === 'drop' ? beforePauses.reverse() : [];
  }
  const byMarkers = earlierMarkers.flatMap((each, at) => endsOfRun(each, earlierMarkers[at - 1] ?? marker, folder));
  const next = parts.filter((part) => !isOfOtherRun(part, folder));
  const ends = new Map(earlierMarkers.map((each) => [each.delivery?.id, overwritingAfter(each, marker, next, folder)]));
  // The next run may be slow. Its first parts then load as late ones, or mend a batch that had a bad part.
  const mayBeginNext = (part: Member): boolean => {
    const { late, marker: own } = refIn(folder, part)!;
    return late || (folder.versions.get(part.key)!.length > 1 && part.time > (ends.get(own) ?? Infinity));
  };
  const judged = parts.filter((part) => isOfOtherRun(part, folder) && !mayBeginNext(part));
  const byLedger = [...groupBy(judged, (part) => refIn(folder, part)?.marker).values()].map((run) =>
    run.reduce((last, { time }) => Math.max(last, time), 0),
  );
  return [...byMarkers, ...byLedger].sort((a, b) => b - a);
}

/** The time after which the parts `next` may have begun to overwrite the run of `earlier`, if they overwrite it. */
function overwritingAfter(earlier: Member, current: Member, next: Member[], folder: TimedFolder): number {
  const end = quietAfter(lastMoment(earlier), folder);
  if (!next.some((part) => versionAt(end, part, folder))) return Infinity;
  const start = markedStart(markersFrom(earlier.time, current, folder), folder) ?? 0;
  return Math.max(end, lastPauseBefore(start, folder));
}

/**
 * A run ends at the first pause after its marker. If the next marker came before any pause, the parts between the two
 * are the next run's, unless that marker too has parts close behind it: this vendor may then send its markers first.
 */
function endsOfRun(marker: Member, next: Member, folder: TimedFolder): number[] {
  const end = quietAfter(lastMoment(marker), folder);
  if (end + pauseOf(folder) <= next.time) return [end];
  const mayBeFirst = quietAfter(lastMoment(next), folder) > lastMoment(next);
  // A part whose time is in whole seconds may have followed the marker within its second.
  return mayBeFirst ? [Math.floor(next.time / 1000) * 1000 - 1, lastMoment(marker)] : [lastMoment(marker)];
}

/** When the last of the parts came that follow `start` with no pause. */
function quietAfter(start: number, folder: TimedFolder): number {
  return folder.times.reduce((end, time) => (time > end && time - end < pauseOf(folder) ? time : end), start);
}

/** Parts that came between two runs, which may be late ones of the first or early ones of the second. */
function hasStragglers(latest: Member[], end: number, folder: TimedFolder): boolean {
  if (!folder.marker) return false;
  const [marker, previous] = markersFrom(end, folder.marker, folder);
  const first = latest.reduce((earliest, { time }) => Math.min(earliest, time), marker.time);
  const hasPause = quietAfter(first, folder) + pauseOf(folder) <= marker.time;
  const mayBeEither = previous !== undefined && endsOfRun(previous, marker, folder).length > 1;
  return hasPause || mayBeEither || latest.some((part) => refIn(folder, part)?.late && isOfOtherRun(part, folder));
}

/** The parts that came between two runs, when the second overwrote the first: it may have left a late one behind. */
function notOverwritten(latest: Member[], end: number, folder: TimedFolder): Member[] {
  const overwriting = latest.filter((part) => versionAt(end, part, folder));
  if (!folder.marker || overwriting.length === 0) return [];
  const markers = markersFrom(end, folder.marker, folder);
  const start = markedStart(markers, folder) ?? firstOverwrite(overwriting, end, markers[0], folder);
  const cut = lastPauseBefore(start, folder);
  return latest.filter(({ time }) => time <= cut);
}

/** When a run began, if its vendor shows it: by deleting the last marker, or by sending the new one first. */
function markedStart([marker, previous]: Markers, folder: TimedFolder): number | undefined {
  const runEnd = quietAfter(lastMoment(marker), folder);
  const hasPartIn = (from: number, to: number): boolean => folder.times.some((time) => time > from && time <= to);
  const deletedAt = previous?.deletedAt;
  // Some jobs delete their marker only to write it again.
  if (deletedAt !== undefined && hasPartIn(lastMoment({ time: deletedAt }), runEnd)) return deletedAt;
  const isFirst = runEnd > lastMoment(marker) && !hasPartIn(marker.time - pauseOf(folder), marker.time - 1);
  return isFirst ? marker.time : undefined;
}

/** A slow run begins when it overwrites a sound part. To overwrite any other may be only to mend it. */
function firstOverwrite(overwriting: Member[], end: number, marker: Member, folder: TimedFolder): number {
  const lastPause = lastPauseBefore(marker.time, folder);
  // If a sound part that came between is overwritten again, it was the first run's, and so were those near it.
  const rewrittenAt = overwriting
    .map((part) => (part.time > lastPause ? versionAt(lastPause, part, folder) : undefined))
    .reduce((last, version) => (version && wasSound(version) ? Math.max(last, version.time) : last), 0);
  const after = rewrittenAt > end ? quietAfter(rewrittenAt, folder) : end;
  return overwriting
    .filter(({ key, time }) => time > after && wasSound(folder.versions.get(key)![1]))
    .reduce((first, { time }) => Math.min(first, time), marker.time);
}

/** When the last part came that is a pause before both the next and `moment`, or 0. */
function lastPauseBefore(moment: number, folder: TimedFolder): number {
  const { times } = folder;
  return times.findLast((time, at) => time + pauseOf(folder) <= Math.min(times[at + 1] ?? Infinity, moment)) ?? 0;
}

/** The last version of a part's key that had come by `moment`. */
function versionAt(moment: number, { key }: Member, { versions }: Folder): Member | undefined {
  return versions.get(key)?.find(({ time }) => time <= moment);
}

/** A run's marker, and the one before it. */
type Markers = [Member, Member | undefined];

/** Of the run that began after `end`. */
function markersFrom(end: number, current: Member, { earlierMarkers }: Folder): Markers {
  const markers = [current, ...earlierMarkers];
  const own = Math.max(
    0,
    markers.findLastIndex(({ time }) => time > end),
  );
  return [markers[own], markers.at(own + 1)];
}

/** Whether a commit has already taken these parts for one run. */
function wasFormed(parts: Member[], folder: Folder): boolean {
  const run = refIn(folder, parts[0])?.marker;
  const isInRun = (part: Member): boolean => isSettled(part) && refIn(folder, part)?.marker === run;
  return run !== undefined && parts.every(isInRun) && parts.some((part) => !refIn(folder, part)?.late);
}

function timed(folder: Folder): TimedFolder {
  const times = [...folder.versions.values()].flatMap((ofKey) => ofKey.map(({ time }) => time));
  return { ...folder, times: times.sort((a, b) => a - b) };
}

function pauseOf({ rule }: Folder): number {
  return rule.settleMs || DEFAULT_PAUSE_MS;
}

function refIn({ batch }: Folder, { delivery }: Member): BatchRef | undefined {
  return delivery?.batch?.name === batch ? delivery.batch : undefined;
}

function isOfOtherRun(part: Member, folder: Folder): boolean {
  return ![undefined, folder.marker?.delivery?.id].includes(refIn(folder, part)?.marker);
}

/** Whether it was ever held for a fault of its own. Only a part that its validator has passed can be held for its batch. */
function wasBad(member: Member | undefined): boolean {
  const timeline = member?.delivery?.timeline ?? [];
  return timeline.some(({ state }, at) => state === 'quarantined' && timeline[at - 1].state !== 'waiting');
}

function wasSound(member: Member | undefined): boolean {
  const isPassed = member?.delivery?.timeline.some(({ state }) => state === 'waiting' || state === 'staged');
  return isPassed === true && !wasBad(member);
}

function isOneSparkJob(latest: Member[], earlier: Member[]): boolean {
  const jobOf = ({ key }: Member): string | undefined => SPARK_PART.exec(key)?.[2];
  const job = jobOf(latest[0]);
  return (
    job !== undefined && latest.every((part) => jobOf(part) === job) && !earlier.some((part) => jobOf(part) === job)
  );
}

/** Two parts with one number and different job ids. They show a second run even when no marker does. */
function rivalSparkParts(parts: Member[]): [Member, Member] | undefined {
  const seen = new Map<string, { part: Member; job: string }>();
  for (const part of parts) {
    const [, number, job] = SPARK_PART.exec(part.key) ?? [];
    if (job === undefined) continue;
    const rival = seen.get(number);
    if (rival && rival.job !== job) return [rival.part, part];
    seen.set(number, { part, job });
  }
  return undefined;
}
