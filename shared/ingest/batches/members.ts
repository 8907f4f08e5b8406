// Which object versions make up a batch. They come from a listing of the raw zone, never from the order of events.
import { findCount } from '../../contract/key-templates.js';
import { isDataKey, isMarkerKey, folderOf } from '../../contract/keys.js';
import type { Source, BatchRule } from '../../contract/model.js';
import { compareText } from '../../core/column-type.js';
import { groupBy } from '../../core/group-by.js';
import type { Problem } from '../../core/report.js';
import { plural } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import { readStaged, type ListedPart } from '../../ledger/inbox.js';
import { MAX_PARTS } from './manifest.js';
import type { OpenBatch } from './open-batches.js';
import { isMarkerSpent, partsOfLatestRun } from './runs.js';
import { listVersions, isSettled, lastMoment, type Member, type Versions } from './versions.js';

export interface Members {
  /** Or the manifest. */
  marker?: Member;
  /** In key order. */
  parts: Member[];
  /** Overwritten, deleted or dropped: they are closed when the batch is. */
  others: Member[];
  /** What the vendor has yet to send. */
  absent: string[];
  /** It does not load before this time. */
  quietAt: number;
  problem?: Problem;
  /** By key, the rows that a manifest says a part has. */
  statedRows?: Map<string, number>;
}

type Chosen = Omit<Members, 'others'>;

/** How long a batch waits, once one of its numbered parts has been sent again, for the others to follow. */
export const RESEND_WAIT_MS = 60_000;

export async function findMembers(ctx: Context, batch: OpenBatch, source: Source, rule: BatchRule): Promise<Members> {
  const { name, kind } = batch;
  if (kind === 'manifest') return byManifest(ctx, batch, rule);
  const isOurs = (key: string): boolean => {
    if (kind === 'marker') return isDataKey(source, key) || isMarkerKey(source, key);
    return (
      isDataKey(source, key) && (rule.count === undefined ? folderOf(key) : findCount(rule.count, key)?.batch) === name
    );
  };
  const versions = await listVersions(
    ctx,
    batch,
    [kind === 'count' ? name.slice(0, name.indexOf('{n}')) : name],
    isOurs,
  );
  const all = [...versions.values()].flat();
  const current = all.filter(({ isCurrent }) => isCurrent);
  const parts = current.filter(({ key }) => isDataKey(source, key));
  const members = { parts, absent: [], quietAt: latestTime(current) + rule.settleMs };
  const found: Chosen =
    kind === 'count'
      ? byCount(members, all, batch, rule)
      : kind === 'unlisted'
        ? unlisted(members, batch)
        : await byFolder(ctx, members, versions, batch, source, rule);
  return withOthers(found, kind === 'unlisted' ? all.filter(isWaitingIn(batch)) : all);
}

function withOthers(found: Chosen, all: Member[]): Members {
  const chosen = new Set([found.marker, ...found.parts]);
  return { ...found, others: all.filter((member) => !chosen.has(member)) };
}

function latestTime(members: Member[]): number {
  return members.reduce((latest, { time }) => Math.max(latest, time), 0);
}

function byCount(members: Chosen, all: Member[], { name, rows }: OpenBatch, { count = '' }: BatchRule): Chosen {
  const { parts, quietAt } = members;
  const total = findCount(count, rows[0].key)?.total ?? 0;
  const numbers = new Set(parts.map(({ key }) => findCount(count, key)?.n));
  const first = numbers.has(0) ? 0 : 1;
  const expected = Array.from({ length: Math.min(total, MAX_PARTS) }, (_, index) => first + index);
  const spelt = rows.map(({ key }) => key.slice(name.indexOf('{n}'), key.length - name.split('{n}')[1].length));
  const width = spelt.find((number) => number.startsWith('0'))?.length ?? 0;
  const absent = expected
    .filter((n) => !numbers.has(n))
    .map((n) => name.replace('{n}', String(n).padStart(width, '0')));
  const message = `It has ${parts.length} parts, and their keys say ${total}. Delete those that do not belong, then retry.`;
  const problem = parts.length > total && absent.length === 0 ? { code: 'part_count', message } : undefined;
  const isResent = (all.length > parts.length || parts.some(isSettled)) && !parts.every(isSettled);
  return {
    parts,
    absent,
    problem,
    quietAt: isResent ? Math.max(quietAt, latestTime(parts) + RESEND_WAIT_MS) : quietAt,
  };
}

function isWaitingIn({ rows }: OpenBatch): (member: Member) => boolean {
  const ids = new Set(rows.map((row) => row.delivery));
  return ({ delivery }) => ids.has(delivery?.id ?? '');
}

/** Only an operator loads these. They then join what the table holds of their folder. */
function unlisted(members: Chosen, batch: OpenBatch): Chosen {
  const keys = new Set(batch.rows.map(({ key }) => key));
  const isLoaded = ({ delivery }: Member): boolean => delivery?.state === 'loaded';
  const parts = members.parts.filter((part) => isLoaded(part) || keys.has(part.key));
  const isDealtWith = (part: Member): boolean => isSettled(part) && part.delivery?.state !== 'waiting';
  return { ...members, parts, absent: parts.every(isDealtWith) ? [] : ['a manifest that lists these parts'] };
}

async function byFolder(
  ctx: Context,
  members: Chosen,
  versions: Versions,
  batch: OpenBatch,
  source: Source,
  rule: BatchRule,
): Promise<Chosen> {
  const markers = [...versions.values()]
    .flat()
    .filter(({ key }) => folderOf(key) === batch.name && isMarkerKey(source, key));
  markers.sort((a, b) => b.time - a.time);
  const marker = markers.find(({ isCurrent }) => isCurrent);
  // A job that runs again deletes its marker first, and may have begun while the folder was being listed.
  const isThere = marker && (await ctx.objects.head({ bucket: ctx.settings.buckets.raw, key: marker.key }));
  const folder = {
    batch: batch.name,
    rule,
    marker,
    earlierMarkers: markers.filter((other) => other.key === marker?.key && !isSameUpload(other, marker)),
    versions: new Map([...versions].filter(([key]) => isDataKey(source, key))),
  };
  const isUnmarked = !marker || isThere?.lastModified !== marker.lastModified || isMarkerSpent(members.parts, folder);
  if (rule.complete !== undefined && isUnmarked) return { ...members, absent: [batch.name + rule.complete] };
  return { ...members, marker, ...partsOfLatestRun(members.parts, folder) };
}

/** Without version ids, a late event for a replaced marker reads the new one, which then has two deliveries. */
function isSameUpload(a: Member, b: Member): boolean {
  return a === b || (a.versionId === undefined && b.versionId === undefined && a.lastModified === b.lastModified);
}

/** A manifest fixes the versions that had come when it did. Those that follow wait for the next manifest. */
async function byManifest(ctx: Context, batch: OpenBatch, { settleMs }: BatchRule): Promise<Members> {
  const lists = new Map<string, ListedPart[]>();
  for (const row of batch.rows.filter(({ key }) => key === batch.name)) {
    lists.set(row.delivery, (await readStaged(ctx, row)).listed ?? []);
  }
  const keys = new Set([batch.name, ...[...lists.values()].flat().map(({ key }) => key)]);
  const prefixes = [...groupBy(keys, folderOf).values()].map(commonPrefix);
  const versions = await listVersions(ctx, batch, prefixes, (key) => keys.has(key));
  const manifests = versions.get(batch.name) ?? [];
  const marker = manifests.find(({ delivery }) => delivery?.state !== 'discarded' || delivery.batch?.judged);
  if (!marker) return { parts: [], others: [], absent: [batch.name], quietAt: 0 };
  const listed = lists.get(marker.delivery?.id ?? '');
  const end = marker.time + settleMs;
  const cameAfter = ({ time }: Member): boolean => time > lastMoment({ time: end });
  const chosen = (listed ?? []).map(({ key, bytes }) => {
    const sized = (versions.get(key) ?? []).filter(({ size }) => (bytes ?? size) === size);
    // Only the last version before the manifest can be meant, even if an older one is what the table holds.
    const inTurn = [...sized.filter((member) => !cameAfter(member)).slice(0, 1), ...sized.filter(cameAfter).reverse()];
    const part = inTurn.find((member) => !isBad(member)) ?? inTurn.at(-1);
    return part ?? (bytes !== undefined && versions.has(key) ? `${key} with ${plural(bytes, 'byte')}` : key);
  });
  const parts = chosen.filter((part) => typeof part !== 'string').sort((a, b) => compareText(a.key, b.key));
  const stated = (listed ?? []).flatMap(({ key, rows }) => (rows === undefined ? [] : [[key, rows] as const]));
  const found = {
    marker,
    parts,
    absent: chosen.filter((part) => typeof part === 'string'),
    quietAt: settleMs && end,
    statedRows: new Map(stated),
  };
  const chosenAt = new Map(parts.map(({ key, time }) => [key, time]));
  const isPast = (member: Member): boolean => !cameAfter(member) || member.time < (chosenAt.get(member.key) ?? 0);
  return withOthers(found, [...versions.values()].flat().filter(isPast));
}

/** A later version of such a part mends it. One that only ran out of retries is sound, and must be replayed. */
function isBad({ delivery }: Member): boolean {
  if (!delivery || delivery.batch?.judged) return false;
  const { state, reason } = delivery;
  return state === 'quarantined' || state === 'discarded' || (state === 'failed' && reason?.code === 'crashed');
}

function commonPrefix(keys: string[]): string {
  const sorted = keys.toSorted();
  const [first, last] = [[...sorted[0]], [...sorted[sorted.length - 1]]];
  const differsAt = first.findIndex((character, at) => character !== last[at]);
  return (differsAt < 0 ? first : first.slice(0, differsAt)).join('');
}
