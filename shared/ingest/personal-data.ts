// What a validator needs for a dataset with personal data, and how it keeps out of an erasure's way.
import { hasHashedColumns } from '../contract/protection.js';
import type { Delivery } from '../core/delivery.js';
import { InfraError } from '../core/errors.js';
import { addressOf } from '../core/location.js';
import type { Context } from '../ledger/context.js';
import { listDatasets, type Dataset } from '../ledger/datasets.js';
import { readErasures } from '../ledger/erasures.js';
import { readHashKey } from '../ledger/hash-key.js';
import type { ContractVersion } from '../table/contract-versions.js';
import type { ErasureRule } from '../validation/personal/erased-rows.js';
import type { ConvertOptions } from './convert.js';

/** A dataset that has neither hashed columns nor erasures costs no request. */
export async function personalDataOf(
  ctx: Context,
  version: ContractVersion,
): Promise<Pick<ConvertOptions, 'hashKey' | 'erasures'>> {
  const erasures = await erasureRules(ctx, version);
  if (!erasures && !hasHashedColumns(version.contract)) return {};
  return { erasures, hashKey: await readHashKey(ctx) };
}

async function erasureRules(ctx: Context, version: ContractVersion): Promise<ErasureRule[] | undefined> {
  const { contract, erasures, hasHistory, layout } = version;
  // A command line of release 1 leaves the erasures out of a contract version that it applies.
  if (!erasures && hasHistory) return undefined;
  const all = await readErasures(ctx, contract.dataset);
  // A later one has changed the contract version, so this file will be checked again.
  const due = all.slice(0, erasures?.count);
  if (due.length < (erasures?.count ?? 0)) throw new InfraError('contention', 'A new erasure cannot be seen yet.');
  const columnOf = (fieldId: number): string => {
    const name = erasures?.columns[fieldId] ?? layout.fields.find(({ id }) => id === fieldId)?.name;
    if (name !== undefined) return name;
    const remedy = `Bring it back with "lakegate contract revert ${contract.dataset}".`;
    throw new InfraError('erased_column_lost', `The contract lacks a column by which erased rows are known. ${remedy}`);
  };
  const rules = due.flatMap((erasure) => erasure.rules);
  return due.length > 0
    ? rules.map((rule) => rule.map((term) => ({ ...term, column: columnOf(term.fieldId) })))
    : undefined;
}

/**
 * Call once an attempt has written something that no commit would check again. If an erasure or a first `protect` has
 * come meanwhile, it may already have searched the quarantine. The attempt then empties what it wrote, and starts again.
 */
export async function assertNotOvertaken(
  ctx: Context,
  routed: Dataset,
  begun: Delivery,
  found: Partial<Delivery>,
): Promise<void> {
  const now = (await listDatasets(ctx)).find(({ name }) => name === routed.name);
  // Only the shadow of a rebuild that has ended can have lost its dataset.
  if (now && now.erasureRound === routed.erasureRound && (routed.isProtected || !now.isProtected)) return;
  for (const location of [found.report, found.rejectedRows, found.copy === begun.copy ? undefined : found.copy]) {
    // A validator may not delete.
    if (location !== undefined) await ctx.objects.put(addressOf(location), new Uint8Array());
  }
  throw new InfraError(
    'contention',
    `The rules for personal data in ${routed.name} changed while the file was checked.`,
  );
}
