// A Hudi table of server-side copies, with one instant for each step. A copy is invisible until its instant is there.
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile } from '../../core/data-file.js';
import { InfraError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { ObjectAddress } from '../../core/ports/objects.js';
import { tableFields } from '../../iceberg/metadata.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import {
  deleteFolder,
  fileIndexOf,
  filesChanged,
  ForeignHeadError,
  readVersion,
  type Mirror,
  type Run,
} from '../common/mirror.js';
import type { Step } from '../common/records.js';
import {
  baseFileName,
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
} from './format.js';
import { cleanHudi, deleteAllReplaced, hudiAddress, hudiLocation, listHudiFiles, readTimeline } from './timeline.js';

export const hudiMirror: Mirror = {
  async check(run, head) {
    assertAt(run, (await readTimeline(run)).at(-1)?.time, head);
  },

  async advanceTo(run, head, step) {
    const time = instantTime(step.position);
    const newest = (await readTimeline(run)).at(-1)?.time;
    if (newest !== time) {
      assertAt(run, newest, head);
      await commit(run, head, step);
    }
    if (head) return;
    // Last, so that readers find no table until it is whole, and not an empty one.
    await putOnce(run, hudiAddress(run, PARTITION_FILE), partitionProperties(time));
    await putOnce(run, hudiAddress(run, PROPERTIES_FILE), tableProperties(run.table));
  },

  nextPosition: (head, now) => Math.max(now, (head?.position ?? 0) + 1),

  tidy: cleanHudi,

  forget: async (run, _, isNow) => (isNow ? deleteAllReplaced(run) : undefined),

  async remove(run) {
    const { bucket, key } = hudiAddress(run, PROPERTIES_FILE);
    await run.ctx.objects.delete(bucket, [key]);
    await deleteFolder(run, hudiAddress(run, '').key);
  },
};

async function commit(run: Run, head: Step | undefined, step: Step): Promise<void> {
  const { ctx } = run;
  const time = instantTime(step.position);
  const from = head && (await readVersion(ctx, head)).metadata;
  const { metadata } = await readVersion(ctx, step);
  const { added, removed } = await filesChanged(fileIndexOf(run, metadata), from, metadata);
  const present = await listHudiFiles(run);
  await mapConcurrent(added, REQUEST_CONCURRENCY, async ({ location }) => {
    const name = baseFileName(fileIdOf(location, time));
    // What an earlier run copied is kept, so that a large table is mirrored over several.
    if (!present.has(name))
      await run.heartbeat().then(() => ctx.objects.copy(addressOf(location), hudiAddress(run, name)));
  });
  const replacedIds = liveIdsOf(run, removed, present, time);
  const body = hudiCommit(time, { added, replacedIds, fields: tableFields(metadata), source: step.location });
  const file = instantFile({ time, action: replacedIds.length > 0 ? 'replacecommit' : 'commit' });
  await putOnce(run, hudiAddress(run, file), JSON.stringify(body));
}

/** A file that rollbacks have brought back has several copies, and the last one before this instant is the live one. */
function liveIdsOf(run: Run, files: DataFile[], present: Set<string>, time: string): string[] {
  const copies = [...present].sort().flatMap((name) => parseBaseFileName(name) ?? []);
  const newest = new Map(copies.filter((copy) => copy.time < time).map((copy) => [copy.sourceId, copy.fileId]));
  return files.map(({ location }) => {
    const fileId = newest.get(sourceIdOf(location));
    if (!fileId) throw new ForeignHeadError(`The copy of ${location} in ${hudiLocation(run)} has been deleted.`);
    return fileId;
  });
}

async function putOnce({ ctx, heartbeat }: Run, address: ObjectAddress, text: string): Promise<void> {
  await heartbeat();
  if ((await ctx.objects.putIf(address, Buffer.from(text), 'absent')) === 'written') return;
  if (!(await ctx.objects.head(address)))
    throw new InfraError('contention', `Another write to ${address.key} was under way.`);
}

function assertAt(run: Run, newest: string | undefined, head: Step | undefined): void {
  const expected = head && instantTime(head.position);
  if (newest === expected) return;
  const fate =
    (newest ?? '') > (expected ?? '')
      ? `has an instant ${newest} that Lakegate did not write`
      : `has lost its instant ${expected}`;
  throw new ForeignHeadError(`${hudiLocation(run)} ${fate}.`);
}
