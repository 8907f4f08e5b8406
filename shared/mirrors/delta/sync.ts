// A _delta_log over the table's own Parquet files, with one Delta version for each step.
import { InfraError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import { allFields } from '../../core/nested-type.js';
import type { ObjectAddress } from '../../core/ports/objects.js';
import { currentSnapshot, tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { historyLimits } from '../../iceberg/properties.js';
import { findObject } from '../../ledger/missing-objects.js';
import {
  deleteFolder,
  fileIndexOf,
  filesChanged,
  ForeignHeadError,
  readIfPresent,
  readVersion,
  type Mirror,
  type Run,
} from '../common/mirror.js';
import type { Step } from '../common/records.js';
import { decodeEntry, encodeEntry, entryName, type Action } from './actions.js';
import { addsColumns, followingCommit, restoringCommit } from './commit.js';
import { checkpointIfDue, cutLog, dropIfCut, listLog, logLocation, logPrefix, replayLog, trimLog } from './log.js';

export const deltaMirror: Mirror = {
  format: 2,

  needsMending: (head, { metadata }) => hasQuotedDecimals(head, metadata),

  async check(run, head) {
    if (!head) {
      for await (const { version } of listLog(run)) throw foreignVersion(run, version);
      return;
    }
    if (await run.ctx.objects.head(entryAddress(run, head.position + 1))) throw foreignVersion(run, head.position + 1);
    if (!(await findObject(run.ctx, entryAddress(run, head.position)))) {
      throw new ForeignHeadError(`${logLocation(run, entryName(head.position))} has been deleted.`);
    }
  },

  async advanceTo(run, head, step) {
    const { ctx } = run;
    const location = logLocation(run, entryName(step.position));
    if (!(await isPublished(run, step))) {
      const body = encodeEntry(await (step.over === undefined ? follow(run, head, step) : restore(run, step)));
      await run.heartbeat();
      const outcome = await ctx.objects.putIf(addressOf(location), body, 'absent');
      if (outcome === 'conflict' && !(await isPublished(run, step))) {
        throw new InfraError('contention', `Another write to ${location} was under way.`);
      }
    }
    await checkpointIfDue(run, step.position, step.updatedAt);
  },

  /** Forward, as a new version: engines cache a log by its version numbers, and would miss one that began again. */
  async takeOver(run) {
    let last = -1;
    for await (const { version } of listLog(run)) last = version;
    // A log that cannot be replayed is refused now, while the operator is there to read why.
    await replayLog(run, last);
    return { position: last + 1, over: `version ${last}` };
  },

  tidy(run, head, metadata) {
    const { clock, settings } = run.ctx;
    return trimLog(run, head.position, clock.now() - Math.max(historyLimits(metadata).retentionMs, settings.graceMs));
  },

  forget: (run, head) => cutLog(run, head.position, head.updatedAt),

  withdraw: (run, step) => dropIfCut(run, step.position),

  remove: (run) => deleteFolder(run, logPrefix(run)),
};

async function follow(run: Run, head: Step | undefined, step: Step): Promise<Action[]> {
  const from = head && (await readVersion(run.ctx, head)).metadata;
  const to = await readVersion(run.ctx, step);
  const index = fileIndexOf(run, to.metadata);
  const { added, removed } = await filesChanged(index, from, to.metadata);
  const restates = from && (addsColumns(from, to.metadata) || hasQuotedDecimals(head, to.metadata));
  const live = restates ? await index.liveFiles(currentSnapshot(to.metadata)) : [];
  const fresh = new Set(added.map(({ location }) => location));
  return followingCommit(from, to, { added, removed, restated: live.filter(({ location }) => !fresh.has(location)) });
}

/** Format 1 wrote a decimal's bounds as strings, on which Delta Kernel throws. */
function hasQuotedDecimals({ format = 1 }: Step, metadata: TableMetadata): boolean {
  return format === 1 && allFields(tableFields(metadata)).some(({ type }) => type.kind === 'decimal');
}

async function restore(run: Run, step: Step): Promise<Action[]> {
  const present = (await replayLog(run, step.position - 1)).flatMap(({ add }) => add ?? []);
  const to = await readVersion(run.ctx, step);
  return restoringCommit(present, to, await fileIndexOf(run, to.metadata).liveFiles(currentSnapshot(to.metadata)));
}

function entryAddress(run: Run, version: number): ObjectAddress {
  return addressOf(logLocation(run, entryName(version)));
}

async function isPublished(run: Run, { position, location }: Step): Promise<boolean> {
  const entry = await readIfPresent(run.ctx, logLocation(run, entryName(position)));
  if (entry && sourceOf(entry) !== location) throw foreignVersion(run, position);
  return entry !== undefined;
}

function sourceOf(entry: Uint8Array): string | undefined {
  try {
    const [first] = decodeEntry(entry);
    return first.commitInfo?.lakegate?.source;
  } catch {
    return undefined;
  }
}

function foreignVersion(run: Run, version: number): ForeignHeadError {
  return new ForeignHeadError(`${logLocation(run, '')} has a version ${version} that Lakegate did not write.`);
}
