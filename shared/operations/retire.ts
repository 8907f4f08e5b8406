// Ends a feed. Its table stays as it is, and `contract apply` revives it.
import type { Operator } from '../core/delivery.js';
import type { Context } from '../ledger/context.js';
import { readWaiting } from '../ledger/inbox.js';
import { changeTable } from '../table/change-table.js';
import { activate, contractHashOf, readContractVersion } from '../table/contract-versions.js';
import { assertNoRebuild } from '../table/rebuilds.js';
import { retirementOf, withRetirement } from '../table/retirement.js';
import type { TableTransaction } from '../table/transaction.js';

export interface Retirement {
  /** False when it was retired already. */
  changed: boolean;
  /** The parts of incomplete batches. No further part can join them, so they need an operator. */
  waiting: number;
}

/** Files that have already been checked still load. */
export async function retireTable(
  ctx: Context,
  name: string,
  { dryRun, ...operator }: Operator & { dryRun?: boolean },
): Promise<Retirement> {
  const plan = async (tx: TableTransaction): Promise<boolean> => {
    if (retirementOf(tx.metadata).retired) return false;
    await assertNoRebuild(ctx, name, 'it cannot be retired');
    const retired = withRetirement(tx.metadata, { retired: { ...operator, at: ctx.clock.now() } });
    tx.activate(activate(ctx, retired, await readContractVersion(ctx, contractHashOf(retired))));
    return true;
  };
  const { result: changed } = await changeTable(ctx, name, plan, { dryRun });
  return { changed, waiting: (await readWaiting(ctx, name)).length };
}
