// Tells the parts of a job's latest run from those that an earlier run left in the same folder. It goes by when the
// objects came, since the earlier run may never have loaded.
import { SPARK_PART } from '../../contract/keys.js';
import type { BatchRef } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { Problem } from '../../core/report.js';
import { markersFrom, pauseOf, quietAfter, timed, versionAt, wasBad, type Folder, type TimedFolder } from './folder.js';
import { betweenRuns, mayBeginNextRun, overwritingAfter } from './overwriting.js';
import { isSettled, lastMoment, type Member } from './versions.js';

const KEEP_OR_DROP =
  'Set batch.earlier_parts to keep if each run adds to the folder, or to drop if each run replaces the last. Or delete ' +
  'the earlier parts. Then retry.';

const DELETE_OR_RESEND =
  'They cannot be told apart for certain, so ask the vendor. If the earlier ones are left over, delete them, then ' +
  'retry. If they are one run after all, upload the whole batch again without a pause.';

const OR_KEEP = 'If each run adds to the folder, set batch.earlier_parts to keep, and retry.';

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
  const unset = isCertain ? KEEP_OR_DROP : `${DELETE_OR_RESEND} ${OR_KEEP}`;
  const remedy = earlierParts === 'drop' ? DELETE_OR_RESEND : unset;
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
    const extra = wasFormed(latest, folder) ? [] : betweenRuns(latest, end, folder);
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
    const isDoubtful =
      !wasFormed(latest, folder) &&
      (mayMend || hasStragglers(latest, end, folder) || mayBeginNextRun(earlier, end, folder));
    return { earlier, latest, isCertain: !isDoubtful || isOneSparkJob(latest, earlier) };
  }
  return { earlier: [], latest: parts, isCertain: true };
}

/** The times after which a new run may have begun, latest first. */
function endsOfEarlierRuns(parts: Member[], folder: TimedFolder): number[] {
  const { marker, earlierMarkers, rule, beforePauses } = folder;
  if (!marker) {
    // With no marker to start a new run, a new part is a late one unless the contract says that runs replace each other.
    return rule.earlierParts === 'drop' ? beforePauses.slice(0, -1).reverse() : [];
  }
  const byMarkers = earlierMarkers.flatMap((each, at) => endsOfRun(each, earlierMarkers[at - 1] ?? marker, folder));
  const nextParts = parts.filter((part) => !isOfOtherRun(part, folder));
  // The next run may be slow. Its first parts then load as late ones, or mend a batch that had a bad part.
  const judged = parts.filter((part) => isOfOtherRun(part, folder) && !refIn(folder, part)?.late);
  const byLedger = [...groupBy(judged, (part) => refIn(folder, part)?.marker)].flatMap(([id, run]) => {
    const own = earlierMarkers.find(({ delivery }) => delivery?.id === id);
    const until = own ? overwritingAfter(own, nextParts, folder) : Infinity;
    const certain = run.filter(({ key, time }) => time <= until || folder.versions.get(key)!.length === 1);
    return certain.length > 0 ? certain.reduce((last, { time }) => Math.max(last, time), 0) : [];
  });
  // The folder's first run may itself be the retry of one that died before its marker.
  return [...byMarkers, ...byLedger, 0].sort((a, b) => b - a);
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

/** Parts that came between two runs, which may be late ones of the first or early ones of the second. */
function hasStragglers(latest: Member[], end: number, folder: TimedFolder): boolean {
  if (!folder.marker) return false;
  const [marker, previous] = markersFrom(end, folder.marker, folder);
  const first = latest.reduce((earliest, { time }) => Math.min(earliest, time), marker.time);
  const hasPause = quietAfter(first, folder) + pauseOf(folder) <= marker.time;
  const mayBeEither = previous !== undefined && endsOfRun(previous, marker, folder).length > 1;
  return hasPause || mayBeEither || latest.some((part) => refIn(folder, part)?.late && isOfOtherRun(part, folder));
}

/** Whether a commit has already taken these parts for one run. */
function wasFormed(parts: Member[], folder: Folder): boolean {
  const run = refIn(folder, parts[0])?.marker;
  const isInRun = (part: Member): boolean => isSettled(part) && refIn(folder, part)?.marker === run;
  return run !== undefined && parts.every(isInRun) && parts.some((part) => !refIn(folder, part)?.late);
}

function refIn({ batch }: Folder, { delivery }: Member): BatchRef | undefined {
  return delivery?.batch?.name === batch ? delivery.batch : undefined;
}

function isOfOtherRun(part: Member, folder: Folder): boolean {
  return ![undefined, folder.marker?.delivery?.id].includes(refIn(folder, part)?.marker);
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
