// Tells the parts of a job's latest run from those that an earlier run left in the same folder.
import type { BatchRule } from '../../contract/model.js';
import type { BatchRef } from '../../core/delivery.js';
import type { Problem } from '../../core/report.js';
import { isSettled, type Member } from './versions.js';

interface Folder {
  batch: string;
  rule: BatchRule;
  marker?: Member;
  /** The version that the marker overwrote. */
  earlierMarker?: Member;
  /** Whether a part overwrote nothing. */
  isNewName: (part: Member) => boolean;
}

/** Spark puts its job's id after the part's number, and Databricks its transaction's. */
const SPARK_PART = /^(.*\bpart-\d+)-(tid-\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/s;

const KEEP_OR_DROP =
  'Set batch.earlier_parts to keep if each run adds to the folder, or to drop if each run replaces the last. Or delete ' +
  'the earlier parts. Then retry.';

export function partsOfLatestRun(parts: Member[], folder: Folder): { parts: Member[]; problem?: Problem } {
  const { earlierParts } = folder.rule;
  if (earlierParts === 'keep') {
    // An operator took these out, and a later run must not be held up by them for ever.
    return {
      parts: parts.filter(({ delivery }) => delivery?.state !== 'unloaded' && delivery?.state !== 'rolled_back'),
    };
  }
  const { earlier, isCertain } = earlierRun(parts, folder);
  const latest = parts.filter((part) => !earlier.has(part));
  if (earlierParts === 'drop' && latest.length === 0) return { parts: ofLastRun(parts) };
  const hasBoth = earlier.size > 0 && latest.length > 0;
  const chosen = hasBoth && earlierParts === 'drop' && isCertain ? latest : parts;
  const example = hasBoth && chosen === parts ? [[...earlier][0], latest[0]] : rivalSparkParts(chosen);
  if (!example) return { parts: chosen };
  const remedy =
    earlierParts === 'drop'
      ? 'They cannot be told apart for certain: delete the earlier ones, then retry.'
      : KEEP_OR_DROP;
  const message = `Its folder has parts of two runs, such as ${example[0].key} and ${example[1].key}. ${remedy}`;
  return { parts, problem: { code: 'earlier_parts', message } };
}

/** With nothing new, as when only the marker is sent again, what the last run dropped stays dropped. */
function ofLastRun(parts: Member[]): Member[] {
  const runOf = (part: Member | undefined): string | undefined => part?.delivery?.batch?.marker;
  const last = runOf(parts.toSorted((a, b) => a.time - b.time).at(-1));
  return parts.filter((part) => runOf(part) === last);
}

function earlierRun(
  parts: Member[],
  { batch, rule, marker, earlierMarker, isNewName }: Folder,
): { earlier: Set<Member>; isCertain: boolean } {
  const ownRef = (part: Member): BatchRef | undefined =>
    part.delivery?.batch?.name === batch ? part.delivery.batch : undefined;
  if (!marker) {
    // With no marker to start a new run, a new part is a late one unless the contract says that runs replace each other.
    return { earlier: new Set(rule.earlierParts === 'drop' ? parts.filter(isSettled) : []), isCertain: true };
  }
  const before = parts.filter((part) => ![undefined, marker.delivery?.id].includes(ownRef(part)?.marker));
  // A part that came after its batch had loaded may have been the start of this run, sent slowly.
  const late = before.filter((part) => ownRef(part)?.late);
  if (before.length > late.length) return { earlier: new Set(before), isCertain: late.length === 0 };
  if (!earlierMarker || isSettled(earlierMarker) || parts.some(isSettled))
    return { earlier: new Set(), isCertain: true };
  // The earlier run never loaded, so only the times can tell. A marker is either the last of its run or the first.
  const isFirst = parts.every(({ time }) => time >= earlierMarker.time) && parts.some(({ time }) => time > marker.time);
  const earlier = parts.filter(({ time }) => (isFirst ? time < marker.time : time <= earlierMarker.time));
  const hasNewNames = parts.some((part) => !earlier.includes(part) && isNewName(part));
  // Parts that only overwrite others mend the earlier run.
  return { earlier: new Set(hasNewNames ? earlier : []), isCertain: parts.every(({ time }) => time <= marker.time) };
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
