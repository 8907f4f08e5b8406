import { deletesRefusal } from '../../contract/model.js';
import { parseContract } from '../../contract/parse.js';
import { hasHashedColumns, hasProtectedColumns, storedColumns } from '../../contract/protection.js';
import { rowCountOf } from '../../core/data-file.js';
import { InfraError, UsageError } from '../../core/errors.js';
import { plural } from '../../core/wording.js';
import type { Continuity } from '../../iceberg/evolution/columns.js';
import { createTable, evolveTable } from '../../iceberg/evolution/evolve.js';
import { valueCount } from '../../iceberg/evolution/hidden-columns.js';
import { currentSnapshot, layoutOf, type TableMetadata } from '../../iceberg/metadata.js';
import { summaryCount } from '../../iceberg/snapshot.js';
import { nextVersion } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { ensureHashKey } from '../../ledger/hash-key.js';
import { backOff, transact } from '../../ledger/items.js';
import { lakeLocation, writeLakeObjects } from '../../ledger/lake-objects.js';
import { requestMirrors } from '../../ledger/messages.js';
import { cancelCommand, readOpenRebuild } from '../../ledger/rebuild/records.js';
import { catalogFindings } from '../../mirrors/common/names.js';
import { nameRefusals, mirrorWarnings, mirrorRefusals, retainedFiles } from '../../mirrors/refusals.js';
import { pointerCreation, readPointer } from '../../table/catalog.js';
import { changeTable } from '../../table/change-table.js';
import {
  readContractHistory,
  recorded,
  recordOf,
  rowsOfVersion,
  type ContractOrigin,
  type ContractRecord,
} from '../../table/contract-history.js';
import {
  activate,
  addedFields,
  contractHashOf,
  contractInForce,
  readContractVersion,
  type ContractVersion,
} from '../../table/contract-versions.js';
import { erasureRefusals } from '../../table/erased-columns.js';
import { retirementOf, withRetirement } from '../../table/retirement.js';
import { closeRebuild } from '../../table/rebuilds.js';
import type { TableTransaction } from '../../table/transaction.js';
import { checkLiterals } from '../../validation/values/literals.js';
import { withholdEarlierValues } from '../erasure/newly-protected.js';
import { contractChanges, readingKeys, type ContractChange } from './changes.js';
import { protectionRefusals } from './protection-refusals.js';
import { valueEffects } from './stored-values.js';
import { contractWarnings } from './warnings.js';
import { writeRuleRefusals } from './write-refusals.js';

export interface ContractFile {
  /** For messages. */
  name: string;
  text: string;
}

export interface ApplyOptions extends Pick<ContractOrigin, 'actor' | 'devFile' | 'localFile'> {
  /** The version that the change was reviewed against, or 0 for no table. If another is in force, it is refused. */
  ifVersion?: number;
  /** Refuses a change that would hide stored values. */
  noDrop?: boolean;
  /** For a command that applies a whole folder unasked, which must not revive a retired table. */
  keepsRetired?: boolean;
}

export interface RevertOptions extends ApplyOptions {
  /** Default: the version before the one in force. */
  to?: number;
  /** An edited copy of that version, for a table that can no longer take all of it. */
  edited?: ContractFile;
  dryRun?: boolean;
}

export interface ContractPlan {
  dataset: string;
  action: 'create' | 'update' | 'unchanged';
  /** The version in force afterwards. After a dry run that is still the old one, or 0 where there is no table. */
  version: number;
  changes: ContractChange[];
  /** Each gives a reason and a remedy. With any, nothing is applied. */
  refusals: string[];
  warnings: string[];
  /** Only when it hides stored values: the arguments of the command that brings them back. */
  undo?: string;
  /** With `undo`: for each such column, the sentence that starts its warning. */
  losses?: string[];
}

type Source = Pick<ContractVersion, 'text' | 'contract'>;

interface Request extends ApplyOptions {
  source: Source;
  fileName?: string;
  dryRun?: boolean;
  /** An open rebuild is no reason to refuse it. */
  besideRebuild?: boolean;
  /** In a revert, the version whose field ids the columns take. */
  target?: { version: number; stored?: ContractVersion };
}

const CREATE_ATTEMPTS = 5;
const REBUILD_ADVICE = 'To make this change by reading the raw zone again:';

/** What applying a contract would do. */
export function diffContract(ctx: Context, file: ContractFile, options: ApplyOptions = {}): Promise<ContractPlan> {
  return putInForce(ctx, file, { ...options, dryRun: true });
}

/** Why the rows that a table has could not stay as they are under a contract. */
export async function refusalsOf(ctx: Context, file: ContractFile): Promise<string[]> {
  const { refusals } = await putInForce(ctx, file, { dryRun: true, besideRebuild: true });
  return refusals.map((refusal) => refusal.split(` ${REBUILD_ADVICE}`)[0]);
}

/** Creates the dataset's table or evolves it, and puts the contract in force, all in one swap of the pointer. */
export async function applyContract(
  ctx: Context,
  file: ContractFile,
  options: ApplyOptions = {},
): Promise<ContractPlan> {
  const plan = unlessRefused(
    await putInForce(ctx, file, { ...options, dryRun: false }),
    `${file.name} was not applied`,
  );
  if (hasProtectedColumns(sourceOf(file).contract)) await withholdEarlierValues(ctx, plan.dataset);
  return plan;
}

/** Puts an earlier contract in force as a new version. Its columns get their field ids back, and so their values. */
export async function revertContract(
  ctx: Context,
  dataset: string,
  { to, edited, ...options }: RevertOptions = {},
): Promise<ContractPlan> {
  const plan = async (tx: TableTransaction): Promise<ContractPlan> => {
    const history = await readContractHistory(ctx, tx.metadata);
    if (to === undefined && history.length === 1) {
      throw new UsageError(
        'unknown_version',
        `The contract of ${dataset} has never changed, so there is none to revert to.`,
      );
    }
    const { version, hash } = recordOf(history, dataset, to ?? history.length - 1);
    const stored = await readContractVersion(ctx, hash);
    const source = sourceOf(edited ?? { name: `Version ${version} of ${dataset}`, text: stored.text });
    if (source.contract.dataset !== dataset) {
      const message = `${edited?.name} is the contract of ${source.contract.dataset}. Name one that says "dataset: ${dataset}".`;
      throw new UsageError('other_dataset', message);
    }
    if (!options.dryRun && hasHashedColumns(source.contract)) await ensureHashKey(ctx);
    // A rebuild since then has written new files, in which that version's field ids have no values.
    const hasSameRows = rowsOfVersion(history, version) === rowsOfVersion(history, history.length);
    const target = { version, stored: hasSameRows ? stored : undefined };
    const result = await evolve(tx, history, { ...options, source, target });
    if (result.refusals.length === 0 || edited) return result;
    const remedy =
      `To restore only part of version ${version}, save it with "lakegate contract show ${dataset} --at ${version}", ` +
      `edit it, and run "lakegate contract revert ${dataset} --to ${version} --contract FILE".`;
    return { ...result, refusals: [...result.refusals, remedy] };
  };
  const { result } = await changeTable(ctx, dataset, plan, { dryRun: options.dryRun });
  if (options.dryRun) return result;
  unlessRefused(result, `The contract of ${dataset} was not reverted`);
  await withholdEarlierValues(ctx, dataset);
  return result;
}

function rebuildAdvice(dataset: string, file = 'FILE'): string {
  return `${REBUILD_ADVICE} lakegate table rebuild ${dataset} --contract ${/^[\w./-]+$/.test(file) ? file : 'FILE'}`;
}

/** Such a change often mends a mistake, and does nothing for the rows that the mistake has already spoilt. */
function misreadWarnings(dataset: string, changes: ContractChange[]): string[] {
  const keys = readingKeys(changes);
  if (keys.length === 0) return [];
  return [
    `The change of ${keys.join(', ')} applies only to new files. If the loaded ones were misread, read them again ` +
      `once it is applied: lakegate table rebuild ${dataset}`,
  ];
}

function unlessRefused(plan: ContractPlan, outcome: string): ContractPlan {
  if (plan.refusals.length === 0) return plan;
  throw new UsageError('unsafe_change', `${outcome}:${plan.refusals.map((refusal) => `\n  ${refusal}`).join('')}`);
}

export function sourceOf({ name, text }: ContractFile): Source {
  const contract = parseContract(text, name);
  checkLiterals(contract, name);
  return { text, contract };
}

async function putInForce(ctx: Context, file: ContractFile, options: Omit<Request, 'source'>): Promise<ContractPlan> {
  const request = { ...options, source: sourceOf(file), fileName: file.name };
  const { dryRun, source } = request;
  const { dataset, publish } = source.contract;
  if (!dryRun && hasHashedColumns(source.contract)) await ensureHashKey(ctx);
  for (let attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
    if (await readPointer(ctx, dataset)) {
      const plan = async (tx: TableTransaction): Promise<ContractPlan> =>
        evolve(tx, await readContractHistory(ctx, tx.metadata), request);
      return (await changeTable(ctx, dataset, plan, { dryRun })).result;
    }
    assertReviewed(request, []);
    const catalogs = await catalogFindings(ctx, source.contract);
    const refusals = [...nameRefusals(storedColumns(source.contract), publish), ...catalogs.refusals];
    const isCreated = !dryRun && refusals.length === 0 && (await create(ctx, request));
    if (dryRun || refusals.length > 0 || isCreated) {
      const warnings = [
        ...contractWarnings(source.contract),
        ...mirrorWarnings([], publish, dataset),
        ...catalogs.warnings,
      ];
      return { dataset, action: 'create', version: isCreated ? 1 : 0, changes: [], refusals, warnings };
    }
    await backOff(ctx, attempt);
  }
  throw new InfraError('contention', `The table ${dataset} could not be created while others were. Try again.`);
}

function assertReviewed({ ifVersion, source }: Request, history: ContractRecord[]): void {
  if (ifVersion === undefined || ifVersion === history.length) return;
  const { dataset } = source.contract;
  const last = history.at(-1);
  const state = last
    ? `version ${last.version} is in force${last.actor ? `, which ${last.actor} applied` : ''}`
    : 'there is no such table';
  throw new UsageError(
    'contract_changed',
    `This change to ${dataset} was reviewed against version ${ifVersion} of its contract, and ${state}. Nothing was ` +
      `changed. See what has happened with "lakegate contract history ${dataset}", and review it again.`,
  );
}

async function create(ctx: Context, { source, actor, devFile, localFile }: Request): Promise<boolean> {
  const { dataset } = source.contract;
  const now = ctx.clock.now();
  const blank = createTable(source.contract, { location: lakeLocation(ctx, dataset), uuid: ctx.ids.uuid(), now });
  const { metadata, objects, write } = recorded(ctx, activate(ctx, blank, source), [], { actor, devFile, localFile });
  const version = nextVersion(undefined, metadata, { now, ids: ctx.ids });
  await writeLakeObjects(ctx, [...objects, version]);
  const created = (await transact(ctx, [...pointerCreation(ctx, dataset, version.location), write])) === 'written';
  if (created) await requestMirrors(ctx, dataset);
  return created;
}

async function evolve(tx: TableTransaction, history: ContractRecord[], request: Request): Promise<ContractPlan> {
  assertReviewed(request, history);
  const { ctx, metadata: before } = tx;
  const { source, target, actor, devFile, localFile } = request;
  const { contract } = source;
  const inForce = await readContractVersion(ctx, contractHashOf(before));
  const evolved = evolveTable(before, contract, await continuityOf(tx, inForce, target?.stored));
  const next = { ...source, layout: layoutOf(evolved.metadata) };
  const publish = { before: inForce.contract.publish, after: contract.publish };
  // A change of `protect` is often one of type too, and that refusal would only mislead.
  const unprotectable = await protectionRefusals(tx, inForce, contract);
  const refusals = unprotectable.length > 0 ? unprotectable : [...evolved.refusals];
  if (evolved.refusals.length === 0) {
    if (hasHadRows(before)) refusals.push(...(await writeRuleRefusals(inForce, next, tx.loaded)));
    refusals.push(...(await mirrorRefusals(tx, next.layout.fields, publish)));
    refusals.push(...erasureRefusals(evolved.metadata, contract));
  }
  // The refusals of `protect` name the rebuild themselves, and no rebuild could mend a name or forget an erasure.
  const mayRebuild =
    unprotectable.length +
      nameRefusals(storedColumns(contract), contract.publish).length +
      erasureRefusals(evolved.metadata, contract).length ===
    0;
  if (refusals.length > 0 && hasHadRows(before) && mayRebuild) {
    refusals[refusals.length - 1] += ` ${rebuildAdvice(contract.dataset, request.fileName)}`;
  }
  const deleteFiles = summaryCount(currentSnapshot(before), 'total-delete-files');
  const unpublishable = deletesRefusal(`The table's ${plural(deleteFiles, 'delete file')}`, contract);
  if (unpublishable && deleteFiles > 0) refusals.push(unpublishable);
  const catalogs = await catalogFindings(ctx, contract);
  refusals.push(...catalogs.refusals);
  const { changes, losses, warnings } = await valueEffects(
    tx,
    history,
    next,
    contractChanges(inForce, next, evolved.changes),
  );
  if (request.noDrop) refusals.push(...losses.map((loss) => `${loss} Keep the column, or go without --no-drop.`));

  const { retired } = retirementOf(before);
  const revives = retired && !target && !request.keepsRetired;
  const activation = activate(
    ctx,
    revives ? withRetirement(evolved.metadata, { revivedAt: ctx.clock.now() }) : evolved.metadata,
    source,
  );
  const unchanged = contractHashOf(activation.metadata) === contractHashOf(before);
  const rebuild = unchanged || request.besideRebuild ? undefined : await readOpenRebuild(ctx, contract.dataset);
  if (rebuild && !rebuild.isDryRun) {
    refusals.push(
      `${contract.dataset} is being rebuilt, and the swap would undo this change. Finish that with "lakegate table ` +
        `rebuild ${contract.dataset}", or give it up with "lakegate ${cancelCommand(contract.dataset)}".`,
    );
  }
  const isApplied = !unchanged && refusals.length === 0;
  if (revives) changes.unshift({ kind: 'rules', description: 'Revive the table, which is retired' });
  else if (retired) warnings.push(`It stays retired. To take files again, run "lakegate contract apply" on its file.`);
  if (revives && unchanged && refusals.length === 0) tx.activate(activation);
  if (isApplied && rebuild) {
    closeRebuild(tx, rebuild);
    warnings.push('This ends the dry run of a rebuild, which was of the contract before.');
  }
  if (isApplied) {
    tx.activate(recorded(ctx, activation, history, { actor, devFile, localFile, revertedTo: target?.version }));
    if (hasHadRows(before) && evolved.changes.some(({ kind }) => kind === 'widen_column')) {
      tx.draft.rewriteManifests();
      tx.makeSnapshot({ operation: 'replace', summary: { 'lakegate.widened-by': String(history.length + 1) } });
    }
  }
  const undo =
    isApplied && losses.length > 0 ? `contract revert ${contract.dataset} --to ${history.length}` : undefined;
  return {
    dataset: contract.dataset,
    action: unchanged && !revives ? 'unchanged' : 'update',
    version: history.length + (isApplied && !request.dryRun ? 1 : 0),
    changes,
    refusals,
    warnings: [
      ...(request.noDrop ? [] : losses.map((loss) => (undo ? `${loss} To undo the drop: lakegate ${undo}` : loss))),
      ...warnings,
      ...(refusals.length === 0 && hasHadRows(before) ? misreadWarnings(contract.dataset, changes) : []),
      ...contractWarnings(evolved.refusals.length > 0 ? contract : contractInForce(next)),
      ...mirrorWarnings(publish.before, publish.after, contract.dataset),
      ...catalogs.warnings,
    ],
    ...(undo && { undo, losses }),
  };
}

/**
 * A revert may require a column in which rows loaded meanwhile have no value. The table's column then stays optional,
 * also under later contracts. Every kept snapshot counts, since a rollback can bring its rows back.
 */
async function continuityOf(
  tx: TableTransaction,
  inForce: ContractVersion,
  target: ContractVersion | undefined,
): Promise<Continuity> {
  const isRequiredBy = ({ contract }: ContractVersion, name: string): boolean =>
    contract.columns.some((column) => column.name === name && column.required);
  const lenient = inForce.layout.fields.filter(({ name, required }) => !required && isRequiredBy(inForce, name));
  const isFilled = new Map(lenient.map(({ id }) => [id, false]));
  if (!target) return { isFilled };
  const files = await retainedFiles(tx);
  for (const { id, name } of target.layout.fields) {
    if (isRequiredBy(target, name)) isFilled.set(id, valueCount(files, id) === rowCountOf(files));
  }
  return { isFilled, restore: { fields: target.layout.fields, added: addedFields(target) } };
}

/** A table that was emptied counts, since a rollback can bring its rows back. */
function hasHadRows(metadata: TableMetadata): boolean {
  return metadata['last-sequence-number'] > 0;
}
