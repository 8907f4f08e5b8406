// Removes rows from a table and from everything that Lakegate keeps beside it.
//
// An erasure is recorded first, in one swap with a new contract version, and from then on no load can bring its rows in.
// Every later step finds its own work and can be repeated, so whoever runs the command next finishes an unfinished one.
import type { Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile } from '../../core/data-file.js';
import type { Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { keyedHash, type KeyedHash } from '../../core/keyed-hash.js';
import { addressOf } from '../../core/location.js';
import { plural } from '../../core/wording.js';
import { replaceInHistory } from '../../iceberg/manifests/replace-files.js';
import { currentSnapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import { listTags, type Tag } from '../../iceberg/tags.js';
import { NO_DEADLINE, type Context } from '../../ledger/context.js';
import { erasureKey, unfinishedErasure, type Erasure } from '../../ledger/erasures.js';
import { ensureHashKey, hasHashKey, readHashKey } from '../../ledger/hash-key.js';
import { REQUEST_CONCURRENCY, writeLakeObjects } from '../../ledger/lake-objects.js';
import { changeTable, loadSettledTable } from '../../table/change-table.js';
import {
  contractHashOf,
  contractInForce,
  readContractVersion,
  type ContractVersion,
} from '../../table/contract-versions.js';
import { assertNoRebuild } from '../../table/rebuilds.js';
import type { TableTransaction } from '../../table/transaction.js';
import { Redactor } from '../../validation/report/withholding.js';
import { collectGarbage } from '../upkeep/collect.js';
import { awaitAttempts, scrubEvidence } from './evidence.js';
import { ErasureFilter, seal, unseal } from './filter.js';
import { recount } from './recount.js';
import {
  beyondReach,
  clearEndedRebuilds,
  clearMirrors,
  condemnGarbage,
  nextRound,
  type BeyondReach,
} from './remains.js';
import { mostByDelivery, rowsIn, StoredRows, type Survey } from './stored-rows.js';
import { uncommitted, unstage } from './unstage.js';

export interface EraseOptions extends Operator {
  /** Without it, the table's unfinished erasure is finished. */
  where?: string;
  /** The files that held the rows get no grace period. */
  now?: boolean;
  /** The filter is not remembered, so it can be any. */
  once?: boolean;
  dryRun?: boolean;
  /** False on a deployed stack, where only the maintain function may delete table files. */
  mayDelete?: boolean;
  onProgress?: (step: string) => void;
}

export interface Erased {
  number: number;
  /** An earlier run began it. */
  isResumed: boolean;
  isRemembered: boolean;
  /** Those that this run found: in the current version, in any version, and in files that were not yet committed. */
  rows: { current: number; anyVersion: number; uncommitted: number; rejected: number };
  /** How many snapshots had any. */
  versions: number;
  copies: number;
  /** The tags that pin any. Only a dry run can have some. */
  tags: Tag[];
  warnings: string[];
  beyondReach: BeyondReach;
}

interface Job {
  ctx: Context;
  name: string;
  options: EraseOptions;
  contract: Contract;
  filter: ErasureFilter;
  stored: StoredRows;
}

/** The ledger item has room for these. Any more are listed only by the run that found them. */
const MAX_RECORDED_DELIVERIES = 2000;
const MAX_REASON_LENGTH = 500;
const REBUILD_HAS_ROWS = 'no row can be erased: its swap would bring them back';

export async function eraseRows(ctx: Context, name: string, options: EraseOptions): Promise<Erased> {
  const { where, dryRun } = options;
  const { metadata } = await loadSettledTable(ctx, name);
  const open = await unfinishedErasure(ctx, name);
  if (!open && where === undefined) {
    throw new UsageError('wrong_usage', `${name} has no unfinished erasure. To begin one, name its rows with --where.`);
  }
  let hash = (await hasHashKey(ctx)) ? keyedHash(await readHashKey(ctx)) : undefined;
  if (open) {
    const text = unseal(open.unfinished!.sealedFilter, hash!);
    const isSame = where === undefined || where === text;
    const job = await jobOf(ctx, name, open.unfinished!.contract, text, hash, options);
    if (isSame) return dryRun ? look(job, metadata, open) : carryOut(job, open, true);
    if (!dryRun) return carryOut(job, open, true).then(() => eraseRows(ctx, name, options));
  }

  const contract = contractHashOf(metadata);
  const first = await jobOf(ctx, name, contract, where!, hash, options);
  assertRecordable(first);
  await assertNoRebuild(ctx, name, REBUILD_HAS_ROWS);
  if (dryRun) return look(first, metadata);
  await ensureHashKey(ctx);
  const job = hash
    ? first
    : await jobOf(ctx, name, contract, where!, (hash = keyedHash(await readHashKey(ctx))), options);
  const unfinished = { sealedFilter: seal(where!, hash, ctx.ids.uuid()), contract, isNow: options.now === true };
  const { result } = await changeTable(ctx, name, (tx) => begin(tx, job, erasureState(metadata).count + 1, unfinished));
  return carryOut(job, result, false);
}

async function jobOf(
  ctx: Context,
  name: string,
  contract: string,
  where: string,
  hash: KeyedHash | undefined,
  options: EraseOptions,
): Promise<Job> {
  const version = await readContractVersion(ctx, contract);
  const filter = new ErasureFilter(where, version, hash);
  return { ctx, name, options, contract: contractInForce(version), filter, stored: new StoredRows(ctx, name, filter) };
}

function assertRecordable({ filter, options: { once, note = '' } }: Job): void {
  if (!once && !filter.canBeRemembered) {
    throw new UsageError(
      'filter_not_remembered',
      "This filter cannot be remembered, so a re-send or a rebuild would bring its rows back. Only = and IN on the contract's " +
        'columns can be, joined by AND and OR. Find the rows with "lakegate table read", and name their keys with IN. To ' +
        'remove only the rows that are stored now, add --once.',
    );
  }
  if (!once) filter.rules();
  if (note.length > MAX_REASON_LENGTH || filter.mask(note) !== note) {
    const rule = `The reason is kept for good, so it may have ${MAX_REASON_LENGTH} characters and none of the filter's values.`;
    throw new UsageError('wrong_usage', `${rule} Give the number of the request, for example.`);
  }
}

async function begin(
  tx: TableTransaction,
  job: Job,
  number: number,
  unfinished: Erasure['unfinished'],
): Promise<Erasure> {
  const { ctx, name, filter, options } = job;
  const { count, fieldIds } = erasureState(tx.metadata);
  const version = await readContractVersion(ctx, contractHashOf(tx.metadata));
  if (count + 1 !== number || version.text !== (await readContractVersion(ctx, unfinished!.contract)).text) {
    throw new UsageError(
      'contract_changed',
      `Another erasure or a new contract came to ${name} meanwhile. Run this again.`,
    );
  }
  await assertNoRebuild(ctx, name, REBUILD_HAS_ROWS);
  assertNotPinned(name, foundIn(tx.metadata, await job.stored.survey(tx.metadata)));
  const { actor, note, once } = options;
  const columns = filter.fields.map((field) => field.name);
  const rules = once ? [] : filter.rules();
  const erasure = {
    dataset: name,
    number,
    at: ctx.clock.now(),
    actor,
    note,
    columns,
    rules,
    rows: 0,
    deliveries: [],
    unfinished,
  };
  await tx.state.set(erasureKey(name, number), erasure);
  await nextRound(tx, {
    count: number,
    fieldIds: [...new Set([...fieldIds, ...rules.flat().map(({ fieldId }) => fieldId)])],
  });
  return erasure;
}

async function carryOut(job: Job, erasure: Erasure, isResumed: boolean): Promise<Erased> {
  const { ctx, name, contract, filter, options } = job;
  const { onProgress, mayDelete = true } = options;
  const isNow = options.now === true || erasure.unfinished!.isNow;
  const isOutdated = ({ erasures }: ContractVersion): boolean => (erasures?.count ?? 0) < erasure.number;

  await clearEndedRebuilds(ctx, name);
  await awaitAttempts(ctx, contract, (count) =>
    onProgress?.(`Waiting for the check of ${plural(count, 'file')} to end`),
  );
  onProgress?.('Rewriting the table and its history');
  const staged = await searchUncommitted(job, (await loadSettledTable(ctx, name)).metadata, isOutdated);
  await unstage(ctx, name, isOutdated);
  const { result: found } = await changeTable(ctx, name, (tx) => rewrite(tx, job, erasure.number));
  onProgress?.('Searching the quarantine');
  const evidence = await scrubEvidence(ctx, contract, filter);
  // For an attempt that had begun so shortly before the erasure that no index showed it.
  await unstage(ctx, name, isOutdated);
  onProgress?.('Bringing the mirrors up to date');
  await (isNow ? condemnGarbage(ctx, name) : clearMirrors(ctx, name, false));
  if (isNow && mayDelete) await collectGarbage(ctx, name, NO_DEADLINE);
  await changeTable(ctx, name, async ({ state }) => {
    const key = erasureKey(name, erasure.number);
    await state.set(key, { ...(await state.get<Erasure>(key)), unfinished: undefined });
  });

  const holders = new Set([...erasure.deliveries, ...found.deliveries, ...staged.deliveries, ...evidence.deliveries]);
  return {
    ...summaryOf(job, erasure, found, staged.rows, evidence),
    isResumed,
    beyondReach: await beyondReach(ctx, contract, holders, !isNow ? 'left' : mayDelete ? 'deleted' : 'condemned'),
  };
}

/** One swap changes every snapshot, with the ledger's counts of each. */
async function rewrite(
  tx: TableTransaction,
  { ctx, name, contract, filter, stored }: Job,
  number: number,
): Promise<Found> {
  const { metadata, state } = tx;
  const erasure = (await state.get<Erasure>(erasureKey(name, number)))!;
  // Another run has finished it. If it is not remembered, rows that have come since are to stay.
  if (!erasure.unfinished) return foundIn(metadata, { hits: new Map() });
  const survey = await stored.survey(metadata);
  const found = foundIn(metadata, survey);
  assertNotPinned(name, found);
  const replacements = await stored.rewrite(metadata, survey);
  const redactor = new Redactor(contract);
  await recount(tx, erasure, survey, stored, (message) => filter.mask(redactor.message(message)));
  const summary = { 'lakegate.erasure': String(number) };
  const history = await replaceInHistory(metadata, survey.index, replacements, {
    now: ctx.clock.now(),
    ids: ctx.ids,
    summary,
  });
  if (history.objects.length + state.edits().length === 0) return found;
  await writeLakeObjects(ctx, history.objects);
  tx.includeFilesSince(stored.startedAt);
  tx.updateMetadata(history.metadata);
  await nextRound(tx);
  const deliveries = [...new Set([...erasure.deliveries, ...found.deliveries])].slice(0, MAX_RECORDED_DELIVERIES);
  await state.set(erasureKey(name, number), { ...erasure, rows: erasure.rows + found.anyVersion, deliveries });
  return found;
}

async function look(job: Job, metadata: TableMetadata, open?: Erasure): Promise<Erased> {
  const { ctx, contract, filter, options } = job;
  const found = foundIn(metadata, await job.stored.survey(metadata));
  const staged = await searchUncommitted(job, metadata, () => true);
  const evidence = await scrubEvidence(ctx, contract, filter, true);
  const holders = new Set([
    ...(open?.deliveries ?? []),
    ...found.deliveries,
    ...staged.deliveries,
    ...evidence.deliveries,
  ]);
  const erasure = open ?? { number: erasureState(metadata).count + 1, rules: options.once ? [] : filter.rules() };
  const isNow = options.now === true || open?.unfinished?.isNow;
  return {
    ...summaryOf(job, erasure, found, staged.rows, evidence),
    isResumed: open !== undefined,
    beyondReach: await beyondReach(
      ctx,
      contract,
      holders,
      !isNow ? 'left' : options.mayDelete === false ? 'condemned' : 'deleted',
    ),
  };
}

interface Found {
  current: number;
  anyVersion: number;
  versions: number;
  deliveries: string[];
  tags: Tag[];
}

function foundIn(metadata: TableMetadata, { hits }: Pick<Survey, 'hits'>): Found {
  const most = mostByDelivery(hits);
  const affected = new Set(
    [...hits].filter(([, found]) => found.length > 0).map(([snapshot]) => snapshot['snapshot-id']),
  );
  return {
    current: rowsIn(hits.get(currentSnapshot(metadata)!)),
    anyVersion: [...most.values()].reduce((sum, rows) => sum + rows, 0),
    versions: affected.size,
    deliveries: [...most.keys()],
    tags: listTags(metadata).filter(({ automatic, snapshotId }) => !automatic && affected.has(snapshotId)),
  };
}

/** A tag promises that its version will not change, and only its owner can take that back. */
export function assertNotPinned(name: string, { tags }: Pick<Erased, 'tags'>): void {
  if (tags.length === 0) return;
  const lines = tags.map(
    (tag) => `\n  lakegate table tag ${name} ${tag.name} --delete   # it pins snapshot ${tag.snapshotId}`,
  );
  throw new UsageError(
    'pinned_by_tag',
    `Tagged versions of ${name} have such rows, so none was removed. Remove each tag, and run this again. Its snapshot ` +
      `can be tagged again afterwards, without those rows.${lines.join('')}`,
  );
}

async function searchUncommitted(
  { ctx, name, stored }: Job,
  metadata: TableMetadata,
  isOutdated: (version: ContractVersion) => boolean,
): Promise<{ rows: number; deliveries: string[] }> {
  const files = (await uncommitted(ctx, name, isOutdated)).map(({ staged }) => staged.files);
  // A commit sends back a file whose Parquet has gone missing.
  const hits = await stored.search(metadata, await present(ctx, files.flat()));
  return { rows: rowsIn(hits), deliveries: hits.flatMap(({ byDelivery }) => [...byDelivery.keys()]) };
}

async function present(ctx: Context, files: DataFile[]): Promise<DataFile[]> {
  const heads = await mapConcurrent(files, REQUEST_CONCURRENCY, ({ location }) =>
    ctx.objects.head(addressOf(location)),
  );
  return files.filter((_, at) => heads[at] !== undefined);
}

function summaryOf(
  { contract: { write }, filter }: Job,
  { number, rules }: Pick<Erasure, 'number' | 'rules'>,
  { current, anyVersion, versions, tags }: Found,
  staged: number,
  { rejectedRows, copies }: { rejectedRows: number; copies: number },
): Omit<Erased, 'isResumed' | 'beyondReach'> {
  const isByKey = write.mode !== 'upsert' || filter.fields.every(({ name }) => write.key.includes(name));
  const warnings = [
    rules.length === 0 && 'The filter is not remembered, so a re-send or a rebuild brings these rows back.',
    !isByKey &&
      'The filter does not go by write.key, so the versions of those keys that have other values stay, and a rebuild ' +
        'would show them. To remove every version, erase by the key too.',
  ];
  return {
    number,
    isRemembered: rules.length > 0,
    rows: { current, anyVersion, uncommitted: staged, rejected: rejectedRows },
    versions,
    copies,
    tags,
    warnings: warnings.filter((warning) => warning !== false),
  };
}
