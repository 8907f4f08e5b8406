// A contract that comes to protect a column finds its plain values in the evidence and the staged files of before.
import type { Contract } from '../../contract/model.js';
import type { Context } from '../../ledger/context.js';
import { getBody, putItem } from '../../ledger/items.js';
import { loadTable } from '../../table/catalog.js';
import { contractHashOf, readContractVersion } from '../../table/contract-versions.js';
import { awaitAttempts, scrubEvidence } from './evidence.js';
import { unstage } from './unstage.js';

/** Call after a contract with `protect` has been put in force. If it is cut short, the next call does it again. */
export async function withholdEarlierValues(ctx: Context, dataset: string): Promise<void> {
  const hash = contractHashOf((await loadTable(ctx, dataset)).metadata);
  const { contract } = await readContractVersion(ctx, hash);
  const key = { pk: `table#${dataset}`, sk: 'withheld-columns' };
  const names = protectedNames(contract);
  const isCovered = (earlier: string[]): boolean => names.every((name) => earlier.includes(name));
  if (isCovered((await getBody<string[]>(ctx, key)) ?? [])) return;
  await awaitAttempts(ctx, contract);
  await unstage(ctx, dataset, (version) => !isCovered(protectedNames(version.contract)));
  await scrubEvidence(ctx, contract, {
    couldName: () => true,
    mask: (text) => text,
    spares: (delivery) => delivery.contract === hash,
    keepsLastCopies: true,
  });
  await ctx.items.write(putItem(key, names));
}

function protectedNames({ columns }: Contract): string[] {
  return columns.filter(({ protect }) => protect).map(({ name }) => name);
}
