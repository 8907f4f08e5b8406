// A Hudi table of server-side copies, with an instant for each step. A copy is invisible until its instant is there.
import type { Field } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { InfraError } from '../../core/errors.js';
import { groupBy } from '../../core/group-by.js';
import { addressOf } from '../../core/location.js';
import { tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import {
  deleteFolder,
  fileIndexOf,
  filesAt,
  filesChanged,
  ForeignHeadError,
  readVersion,
  timeAfter,
  type Mirror,
  type Run,
} from '../common/mirror.js';
import type { Step } from '../common/records.js';
import {
  baseFileName,
  emptyBaseFile,
  fileIdOf,
  hudiCommit,
  instantFile,
  instantTime,
  parseBaseFileName,
  PARTITION_FILE,
  partitionProperties,
  PROPERTIES_FILE,
  sourceIdOf,
  tableProperties,
  type Change,
  type Instant,
} from './format.js';
import {
  cleanHudi,
  deleteAllReplaced,
  hudiAddress,
  hudiLocation,
  listHudiFiles,
  readTimeline,
  replacedBy,
} from './timeline.js';

export const hudiMirror: Mirror = {
  format: 2,

  needsMending: ({ format = 1 }) => format === 1,

  async check(run, head) {
    assertAt(run, (await readTimeline(run)).at(-1), head);
  },

  async advanceTo(run, head, step) {
    const time = instantTime(step.position);
    let newest: Instant | undefined = (await readTimeline(run)).at(-1);
    const { metadata } = await readVersion(run.ctx, step);
    const nothing: Change = { added: [], replacedIds: [], fields: tableFields(metadata), source: step.location };
    if (!isOfStep(newest, step)) {
      assertAt(run, newest, head);
      if (head && !head.format) await mend(run, nothing.fields);
      newest = await commit(run, time, { ...nothing, ...(await copyChanges(run, head, metadata, time)) });
    }
    // Daft looks only at plain commits, so the last instant must be one.
    if (newest!.action === 'replacecommit') await commit(run, instantTime(step.position + 1), nothing);
    if (head) return;
    // Last, so that readers find no table until it is whole, and not an empty one.
    await putOnce(run, PARTITION_FILE, partitionProperties(time));
    await putOnce(run, PROPERTIES_FILE, tableProperties(run.table));
  },

  nextPlace: (run, head) => ({ position: timeAfter(run, head && head.position + 1) }),

  async audit(run, head) {
    const present = await listHudiFiles(run);
    const liveIds = newestCopies(present, instantTime(head.position + 1));
    return (await filesAt(run, head)).flatMap(({ location, bytes }) => {
      const fileId = liveIds.get(sourceIdOf(location));
      const isThere = fileId !== undefined && present.get(baseFileName(fileId)) === bytes;
      return isThere ? [] : [{ object: location, fault: 'Its copy of this file is gone, or has another size.' }];
    });
  },

  tidy: cleanHudi,

  forget: async (run, _, isNow) => (isNow ? deleteAllReplaced(run) : undefined),

  async remove(run) {
    const { bucket, key } = hudiAddress(run, PROPERTIES_FILE);
    await run.ctx.objects.delete(bucket, [key]);
    await deleteFolder(run, hudiAddress(run, '').key);
  },
};

/** Copies the files that the table has gained, and finds the groups of those that it has lost. */
async function copyChanges(
  run: Run,
  head: Step | undefined,
  to: TableMetadata,
  time: string,
): Promise<Pick<Change, 'added' | 'replacedIds'>> {
  const { ctx } = run;
  const from = head && (await readVersion(ctx, head)).metadata;
  const { added, removed } = await filesChanged(fileIndexOf(run, to), from, to);
  const present = await listHudiFiles(run);
  await mapConcurrent(added, REQUEST_CONCURRENCY, async ({ location }) => {
    const name = baseFileName(fileIdOf(location, time));
    // What an earlier run copied is kept, so that a large table is mirrored over several.
    if (!present.has(name))
      await run.heartbeat().then(() => ctx.objects.copy(addressOf(location), hudiAddress(run, name)));
  });
  const liveIds = newestCopies(present, time);
  const replacedIds = removed.map(({ location }) => {
    const fileId = liveIds.get(sourceIdOf(location));
    if (!fileId) throw new ForeignHeadError(`The copy of ${location} in ${hudiLocation(run)} has been deleted.`);
    return fileId;
  });
  const slices = replacedIds.map((fileId) => baseFileName(fileId, time));
  await putEmpty(
    run,
    tableFields(to),
    slices.filter((name) => !present.has(name)),
  );
  return { added, replacedIds };
}

/** File ids by source id. A file that rollbacks have brought back has several copies, and the last is the live one. */
function newestCopies(present: Map<string, number>, before: string): Map<string, string> {
  const copies = [...present.keys()].sort().flatMap((name) => parseBaseFileName(name) ?? []);
  return new Map(copies.filter(({ time }) => time < before).map((copy) => [copy.sourceId, copy.fileId]));
}

async function commit(run: Run, time: string, change: Change): Promise<Instant> {
  const instant: Instant = { time, action: change.replacedIds.length > 0 ? 'replacecommit' : 'commit' };
  const isEmpty = change.added.length + change.replacedIds.length === 0;
  const unchanged = isEmpty ? newestLiveCopy(await listHudiFiles(run)) : undefined;
  await putOnce(run, instantFile(instant), JSON.stringify(hudiCommit(time, { ...change, unchanged })));
  return instant;
}

/** The group of a live copy has no other slice. */
function newestLiveCopy(present: Map<string, number>): Change['unchanged'] {
  const groups = groupBy(present.keys(), (name) => name.split('_')[0]);
  const live = [...groups.values()].flatMap((names) => (names.length === 1 && parseBaseFileName(names[0])) || []);
  const { fileId } = live.sort((a, b) => a.time.localeCompare(b.time)).at(-1) ?? {};
  return fileId === undefined ? undefined : { fileId, bytes: present.get(baseFileName(fileId))! };
}

/** Format 1 had no empty slices, and lacked a property without which Daft refuses the table. */
async function mend(run: Run, fields: Field[]): Promise<void> {
  const present = await listHudiFiles(run);
  const slices = await mapConcurrent(await readTimeline(run), REQUEST_CONCURRENCY, async (instant) => {
    await run.heartbeat();
    const fileIds = (await replacedBy(run, instant)).filter((fileId) => present.has(baseFileName(fileId)));
    return fileIds.map((fileId) => baseFileName(fileId, instant.time)).filter((name) => !present.has(name));
  });
  await putEmpty(run, fields, slices.flat());
  await run.heartbeat();
  await run.ctx.objects.put(hudiAddress(run, PROPERTIES_FILE), Buffer.from(tableProperties(run.table)));
}

async function putEmpty(run: Run, fields: Field[], paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const empty = await emptyBaseFile(fields);
  await mapConcurrent(paths, REQUEST_CONCURRENCY, (path) => putOnce(run, path, empty));
}

async function putOnce(run: Run, path: string, body: string | Uint8Array): Promise<void> {
  const { objects } = run.ctx;
  const address = hudiAddress(run, path);
  await run.heartbeat();
  if ((await objects.putIf(address, Buffer.from(body), 'absent')) === 'written') return;
  if (!(await objects.head(address)))
    throw new InfraError('contention', `Another write to ${address.key} was under way.`);
}

/** A step that replaces files has a second instant, a millisecond later. */
function isOfStep(instant: Instant | undefined, { position }: Step): boolean {
  return instant?.time === instantTime(position) || instant?.time === instantTime(position + 1);
}

function assertAt(run: Run, newest: Instant | undefined, head: Step | undefined): void {
  if (head ? isOfStep(newest, head) : !newest) return;
  const expected = head && instantTime(head.position);
  const fate =
    (newest?.time ?? '') > (expected ?? '')
      ? `has an instant ${newest?.time} that Lakegate did not write`
      : `has lost its instant ${expected}`;
  throw new ForeignHeadError(`${hudiLocation(run)} ${fate}.`);
}
