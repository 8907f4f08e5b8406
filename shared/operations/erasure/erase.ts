// Removes rows from a table and from everything that Lakegate keeps beside it.
//
// An erasure is recorded first, in one swap with a new contract version, and from then on no load can bring its rows in.
// Every later step finds its own work and can be repeated, so whoever runs the command next finishes an unfinished one.
import type { Contract } from '../../contract/model.js';
import type { Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { keyedHash } from '../../core/keyed-hash.js';
import { plural } from '../../core/wording.js';
import { replaceInHistory } from '../../iceberg/manifests/replace-files.js';
import type { TableMetadata } from '../../iceberg/metadata.js';
import { erasureState } from '../../iceberg/properties.js';
import { NO_DEADLINE, type Context } from '../../ledger/context.js';
import { erasureKey, unfinishedErasure, type Erasure } from '../../ledger/erasures.js';
import { ensureHashKey, hasHashKey, readHashKey } from '../../ledger/hash-key.js';
import { writeLakeObjects } from '../../ledger/lake-objects.js';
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
import { scrubEvidence } from './evidence.js';
import { ErasureFilter } from './filter.js';
import { awaitAttempts } from './find-evidence.js';
import { assertNotPinned, foundIn, summaryOf, type Erased, type Found } from './outcome.js';
import { recount } from './recount.js';
import { beyondReach, clearEndedRebuilds, clearMirrors, condemnGarbage, nextRound } from './remains.js';
import { seal, unseal } from './seal.js';
import type { KeyText, Selection } from './selection.js';
import { StoredRows } from './stored-rows.js';
import { searchUncommitted, unstage } from './unstage.js';
import { findUpsertKeys, keyBesideFilter, type Search, type UpsertKeys } from './upsert-keys.js';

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

interface Job extends Search {
  name: string;
  options: EraseOptions;
  contract: Contract;
  /** Undefined unless a search for them has added them to the filter. */
  keys?: UpsertKeys;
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
  if (open) {
    const job = await jobOfUnfinished(ctx, name, options, open.unfinished!);
    const isSame = where === undefined || where === job.filter.selection.where;
    if (isSame) return dryRun ? look(job, metadata, open) : carryOut(job, open, true);
    if (!dryRun) return carryOut(job, open, true).then(() => eraseRows(ctx, name, options));
  }

  const contract = contractHashOf(metadata);
  const version = await readContractVersion(ctx, contract);
  const hash = (await hasHashKey(ctx)) ? keyedHash(await readHashKey(ctx)) : undefined;
  const first = jobOf({ ctx, name, options, version, hash }, { where });
  assertRecordable(first);
  await assertNoRebuild(ctx, name, REBUILD_HAS_ROWS);
  if (dryRun) return look(await withUpsertKeys(first, metadata), metadata);
  await ensureHashKey(ctx);
  const keyed = hash ? first : jobOf({ ...first, hash: keyedHash(await readHashKey(ctx)) }, { where });
  const { result } = await changeTable(ctx, name, (tx) => begin(tx, keyed, erasureState(metadata).count + 1, contract));
  return carryOut(result.job, result.erasure, false);
}

function jobOf(base: Pick<Job, 'ctx' | 'name' | 'options' | 'version' | 'hash'>, selection: Selection): Job {
  const { ctx, name, version, hash } = base;
  const filter = new ErasureFilter(selection, version, hash);
  return { ...base, contract: contractInForce(version), filter, stored: new StoredRows(ctx, name, filter) };
}

async function jobOfUnfinished(
  ctx: Context,
  name: string,
  options: EraseOptions,
  { contract, sealedFilter, sealedKeys }: NonNullable<Erasure['unfinished']>,
): Promise<Job> {
  const hash = keyedHash(await readHashKey(ctx));
  const keys = sealedKeys === undefined ? undefined : (JSON.parse(unseal(sealedKeys, hash)) as KeyText[]);
  const base = { ctx, name, options, version: await readContractVersion(ctx, contract), hash };
  return { ...jobOf(base, { where: unseal(sealedFilter, hash), keys }), keys: keys && { erased: keys, changed: 0 } };
}

/** `--once` is taken at its word: it removes the rows that pass, and promises nothing of later loads. */
async function withUpsertKeys(job: Job, metadata: TableMetadata): Promise<Job> {
  if (job.options.once || keyBesideFilter(job).length === 0) return job;
  const keys = await findUpsertKeys(job, metadata);
  return { ...(keys?.erased.length ? jobOf(job, { ...job.filter.selection, keys: keys.erased }) : job), keys };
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
  asked: Job,
  number: number,
  contract: string,
): Promise<{ job: Job; erasure: Erasure }> {
  const { ctx, name, options } = asked;
  const { count, fieldIds } = erasureState(tx.metadata);
  const version = await readContractVersion(ctx, contractHashOf(tx.metadata));
  if (count + 1 !== number || version.text !== asked.version.text) {
    throw new UsageError(
      'contract_changed',
      `Another erasure or a new contract came to ${name} meanwhile. Run this again.`,
    );
  }
  await assertNoRebuild(ctx, name, REBUILD_HAS_ROWS);
  const job = await withUpsertKeys(asked, tx.metadata);
  assertNotPinned(name, foundIn(tx.metadata, await job.stored.survey(tx.metadata)));
  const { filter, keys, hash } = job;
  const { where, actor, note, once, now = false } = options;
  const sealed = (text: string): string => seal(text, hash!, ctx.ids.uuid());
  const sealedKeys = keys && sealed(JSON.stringify(keys.erased));
  const unfinished = { sealedFilter: sealed(where!), sealedKeys, contract, isNow: now };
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
  return { job, erasure };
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
  const staged = await searchUncommitted(
    ctx,
    name,
    job.stored,
    (await loadSettledTable(ctx, name)).metadata,
    isOutdated,
  );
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
  if (!erasure.unfinished) return foundIn(metadata, { hits: new Map(), stored: new Map() });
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
  const { ctx, name, contract, filter, options } = job;
  const found = foundIn(metadata, await job.stored.survey(metadata));
  const staged = await searchUncommitted(ctx, name, job.stored, metadata, () => true);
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
