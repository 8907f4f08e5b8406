import { parseContract } from '../../contract/parse.js';
import { InfraError, UsageError } from '../../core/errors.js';
import type { TableChange } from '../../iceberg/evolution/columns.js';
import { createTable, evolveTable } from '../../iceberg/evolution/evolve.js';
import { partitionWarnings } from '../../iceberg/evolution/partitioning.js';
import { layoutOf, type TableMetadata } from '../../iceberg/metadata.js';
import { nextVersion } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { backOff, transact } from '../../ledger/items.js';
import { lakeLocation, writeLakeObjects } from '../../ledger/lake-objects.js';
import { requestMirrors } from '../../ledger/messages.js';
import { nameRefusals, mirrorWarnings, mirrorRefusals } from '../../mirrors/refusals.js';
import { pointerCreation, readPointer } from '../../table/catalog.js';
import { changeTable } from '../../table/change-table.js';
import { activate, contractHashOf, readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { checkLiterals } from '../../validation/values/literals.js';
import { ruleChanges, writeRuleRefusals, type RuleChange } from './rule-changes.js';

export interface ContractFile {
  /** For messages. */
  name: string;
  text: string;
}

export interface ContractPlan {
  dataset: string;
  action: 'create' | 'update' | 'unchanged';
  changes: (TableChange | RuleChange)[];
  /** Each gives a reason and a remedy. With any, nothing is applied. */
  refusals: string[];
  warnings: string[];
}

const CREATE_ATTEMPTS = 5;

/** What applying a contract would do. */
export function diffContract(ctx: Context, file: ContractFile): Promise<ContractPlan> {
  return putInForce(ctx, file, true);
}

/** Creates the dataset's table or evolves it, and puts the contract in force, all in one swap of the pointer. */
export async function applyContract(ctx: Context, file: ContractFile): Promise<ContractPlan> {
  const plan = await putInForce(ctx, file, false);
  if (plan.refusals.length === 0) return plan;
  const reasons = plan.refusals.map((refusal) => `\n  ${refusal}`).join('');
  throw new UsageError('unsafe_change', `${file.name} was not applied:${reasons}`);
}

async function putInForce(ctx: Context, { name, text }: ContractFile, dryRun: boolean): Promise<ContractPlan> {
  const contract = parseContract(text, name);
  checkLiterals(contract, name);
  const { dataset } = contract;
  for (let attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
    if (await readPointer(ctx, dataset)) {
      return (await changeTable(ctx, dataset, (tx) => evolve(tx, { text, contract }), { dryRun })).result;
    }
    const refusals = nameRefusals(contract.columns, contract.publish);
    if (dryRun || refusals.length > 0 || (await create(ctx, { text, contract }))) {
      const warnings = [...partitionWarnings(contract), ...mirrorWarnings([], contract.publish, dataset)];
      return { dataset, action: 'create', changes: [], refusals, warnings };
    }
    await backOff(ctx, attempt);
  }
  throw new InfraError('contention', `The table ${dataset} could not be created while others were. Try again.`);
}

async function create(ctx: Context, source: Omit<ContractVersion, 'layout'>): Promise<boolean> {
  const { dataset } = source.contract;
  const now = ctx.clock.now();
  const blank = createTable(source.contract, { location: lakeLocation(ctx, dataset), uuid: ctx.ids.uuid(), now });
  const { metadata, object, write } = activate(ctx, blank, source);
  const version = nextVersion(undefined, metadata, { now, ids: ctx.ids });
  await writeLakeObjects(ctx, [object, version]);
  const created = (await transact(ctx, [...pointerCreation(ctx, dataset, version.location), write])) === 'written';
  if (created) await requestMirrors(ctx, dataset);
  return created;
}

async function evolve(tx: TableTransaction, source: Omit<ContractVersion, 'layout'>): Promise<ContractPlan> {
  const { ctx, metadata: before } = tx;
  const { contract } = source;
  const inForce = await readContractVersion(ctx, contractHashOf(before));
  const evolved = evolveTable(before, contract);
  const next = { ...source, layout: layoutOf(evolved.metadata) };
  const checksRules = hasHadRows(before) && evolved.refusals.length === 0;
  const refusals = [...evolved.refusals];
  if (checksRules) refusals.push(...(await writeRuleRefusals(inForce, next, tx.loaded)));
  const publish = { before: inForce.contract.publish, after: contract.publish };
  if (evolved.refusals.length === 0) refusals.push(...(await mirrorRefusals(tx, next.layout.fields, publish)));
  const activation = activate(ctx, evolved.metadata, source);
  const unchanged = contractHashOf(activation.metadata) === contractHashOf(before);
  if (!unchanged && refusals.length === 0) {
    tx.activate(activation);
    if (hasHadRows(before) && evolved.changes.some(({ kind }) => kind === 'widen_column')) {
      tx.draft.rewriteManifests();
      tx.makeSnapshot({ operation: 'replace' });
    }
  }
  return {
    dataset: contract.dataset,
    action: unchanged ? 'unchanged' : 'update',
    changes: [...evolved.changes, ...ruleChanges(inForce.contract, contract)],
    refusals,
    warnings: [...partitionWarnings(contract), ...mirrorWarnings(publish.before, publish.after, contract.dataset)],
  };
}

/** A table that was emptied counts, since a rollback can bring its rows back. */
function hasHadRows(metadata: TableMetadata): boolean {
  return metadata['last-sequence-number'] > 0;
}
