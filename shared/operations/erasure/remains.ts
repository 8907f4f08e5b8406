// What is left of erased rows once no snapshot has them: the mirrors' histories, the files that nothing refers to any
// more, and what Lakegate cannot reach.
import { tidyRebuild } from '../../commit/rebuild-tidy.js';
import { matchesSource } from '../../contract/keys.js';
import { sourcesOf, type Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Delivery } from '../../core/delivery.js';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import { InfraError, UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import { erasureState, withErasureRound } from '../../iceberg/properties.js';
import { versionNumber } from '../../iceberg/version.js';
import { NO_DEADLINE, type Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { readStaged } from '../../ledger/inbox.js';
import { lakeLocation, listLakeObjects, REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { unlessGone } from '../../ledger/missing-objects.js';
import { listClosedRebuilds } from '../../ledger/rebuild/records.js';
import { readRecord, readRecords } from '../../mirrors/common/records.js';
import { MIRRORS, startRun, syncMirrors } from '../../mirrors/sync.js';
import { loadTable } from '../../table/catalog.js';
import { changeTable } from '../../table/change-table.js';
import { activate, contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { readCollectorState, writeCollectorState, type Candidate } from '../upkeep/candidates.js';
import { COLLECTED_FOLDERS } from '../upkeep/collect.js';
import { readRoots } from '../upkeep/roots.js';

export interface BeyondReach {
  /** Those that the rows are known to have come from. */
  rawVersions: Delivery[];
  /** Those that may hold such rows too: not all of their rows were there to be searched. */
  uncheckedRawVersions: Delivery[];
  /** Other datasets that take the same keys, and have tables of their own. */
  sharedWith: string[];
  /** When the files that held the rows will have been deleted. Undefined if they have been. */
  filesUntil?: number;
  /** When the old object versions of the lake and the quarantine will have expired, where those keep any. */
  oldVersionsUntil: number;
  /** When S3 Tables, which alone can, will have deleted its copies of those files. Undefined without that mirror. */
  s3TablesUntil?: number;
}

/** As in stack/buckets.yml. */
const OLD_VERSION_DAYS = 36;
/** By S3 Tables' defaults, a file that no snapshot has is hidden once it is 3 days old, and deleted 10 days later. */
const UNREFERENCED_COPY_DAYS = 13;
/** Of the maintain function. */
const UPKEEP_PERIOD_MS = HOUR_MS;

/** Starts the table's next round. No validator, compaction or commit that began before can then bring its files in. */
export async function nextRound(
  tx: TableTransaction,
  change?: Partial<ReturnType<typeof erasureState>>,
): Promise<void> {
  const version = await readContractVersion(tx.ctx, contractHashOf(tx.metadata));
  tx.activate(activate(tx.ctx, withErasureRound(tx.metadata, change), version));
}

/** A rebuild that was swapped in or cancelled leaves its shadow's deliveries, with their messages, for the sweep. */
export async function clearEndedRebuilds(ctx: Context, name: string): Promise<void> {
  for (const closed of (await listClosedRebuilds(ctx)).filter(({ dataset }) => dataset === name)) {
    if ((await tidyRebuild(ctx, closed, { lastStart: Infinity, resend: true })) === 'done') continue;
    throw new InfraError('contention', `An ended rebuild of ${name} is being cleared away. Run this again.`);
  }
}

/** Brings every mirror up to date, and then has it forget its earlier versions. */
export async function clearMirrors(ctx: Context, name: string, isNow: boolean): Promise<void> {
  const wanted = versionNumber((await loadTable(ctx, name)).location);
  const outcomes = await syncMirrors(ctx, name, NO_DEADLINE);
  for (const { mirror, head, pending, stopped, lastError, unavailable } of await readRecords(ctx, name)) {
    const shown = head ?? pending;
    if (!shown) continue;
    if (head && versionNumber(head.location) >= wanted) {
      await MIRRORS[mirror].forget?.(startRun(ctx, name, NO_DEADLINE), head, isNow);
      continue;
    }
    const cause = `The rows have left ${name}, but its ${mirror} mirror still has them`;
    const again = `Then finish with "lakegate table erase ${name}".`;
    const isPublished = outcomes.some((outcome) => outcome.mirror === mirror);
    if (isPublished && unavailable) {
      const remedy = `Deploy with it again, or take ${mirror} out of publish and remove that mirror.`;
      throw new UsageError('mirror_behind', `${cause}, and the stack has lost its service. ${remedy} ${again}`);
    }
    if (isPublished && !stopped)
      throw new InfraError('mirror_behind', `${cause}. ${lastError?.message ?? ''} Wait for it. ${again}`);
    const [state, flag] = isPublished ? ['has stopped', 'restart'] : ['is no longer published', 'remove'];
    throw new UsageError(
      'mirror_behind',
      `${cause}, and ${state}. Run "lakegate table mirror ${name} --${flag} ${mirror}". ${again}`,
    );
  }
}

/**
 * Has the collector's next run delete whatever the table does not need, with no grace period. A file counts only if it
 * was there before a new round began and is unreachable afterwards, since no writer can then still commit it.
 */
export async function condemnGarbage(ctx: Context, name: string): Promise<void> {
  const listed: Candidate[] = [];
  for (const folder of COLLECTED_FOLDERS) {
    for await (const { key, size } of listLakeObjects(ctx, `${name}/${folder}/`))
      listed.push([key.slice(name.length + 1), size, 0]);
  }
  await changeTable(ctx, name, (tx) => nextRound(tx));
  // Also so that no mirror can go on to a version from before.
  await clearMirrors(ctx, name, true);
  const { reachable } = await readRoots(ctx, name, () => Promise.resolve());
  const due = await mapConcurrent(listed, REQUEST_CONCURRENCY, async (candidate) => {
    const staged = lakeLocation(ctx, `${name}/${candidate[0]}`);
    if (reachable.has(staged)) return [];
    // A manifest's list holds no rows, and its batch could not be looked at without it.
    const document = /^staged\/[^/.]+\.json$/.test(candidate[0])
      ? await unlessGone(ctx, addressOf(staged), () => readStaged(ctx, { staged }))
      : undefined;
    return document?.listed ? [] : [candidate];
  });
  const state = await readCollectorState(ctx, name);
  const candidates = new Map([...state.candidates, ...due.flat()].map((candidate) => [candidate[0], candidate]));
  await writeCollectorState(ctx, name, { ...state, candidates: [...candidates.values()] });
}

export async function beyondReach(
  ctx: Context,
  contract: Contract,
  holders: Set<string>,
  files: 'deleted' | 'condemned' | 'left',
): Promise<BeyondReach> {
  const { dataset, write } = contract;
  const now = ctx.clock.now();
  const indexed = await listDeliveries(ctx, { dataset });
  const known = await getDeliveries(ctx, holders);
  const hashes = new Set([...known.values()].flatMap(({ sha256 }) => sha256 ?? []));
  const others = indexed.filter(({ id, size, state }) => !holders.has(id) && size > 0 && state !== 'ignored');
  const keepsFilesWhole = write.mode !== 'upsert' && write.mode !== 'replace_partitions';
  const isSearched = ({ state, rows }: Delivery): boolean =>
    keepsFilesWhole && state === 'loaded' && rows?.accepted === rows?.read;
  const searched = new Set(others.filter(isSearched).map(({ sha256 }) => sha256));
  const rawVersions = [...known.values(), ...others.filter(({ sha256 = '' }) => hashes.has(sha256))];
  const sharers = sourcesOf(contract).some(({ shared }) => shared) ? await listDatasets(ctx) : [];
  const copied = await readRecord(ctx, dataset, 's3tables');
  // The collector notes a file once it is half a grace period old, and deletes it a whole one later.
  const wait = { deleted: 0, condemned: UPKEEP_PERIOD_MS, left: 1.5 * ctx.settings.graceMs + 2 * UPKEEP_PERIOD_MS }[
    files
  ];
  return {
    rawVersions: rawVersions.sort((a, b) => a.eventTime - b.eventTime),
    uncheckedRawVersions: others.filter(({ sha256 = '' }) => !hashes.has(sha256) && !searched.has(sha256)),
    sharedWith: sharers
      .filter(
        (other) =>
          other.name !== dataset &&
          rawVersions.some(({ key }) => sourcesOf(other).some((source) => matchesSource(source, key))),
      )
      .map(({ name }) => name),
    filesUntil: files === 'deleted' ? undefined : now + wait,
    oldVersionsUntil: now + wait + (OLD_VERSION_DAYS + 1) * DAY_MS,
    s3TablesUntil: copied.head || copied.pending ? now + (UNREFERENCED_COPY_DAYS + 1) * DAY_MS : undefined,
  };
}
