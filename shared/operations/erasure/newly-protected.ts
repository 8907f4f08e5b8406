// A contract that comes to protect a column finds its plain values in the evidence and the staged files of before.
import type { Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Context } from '../../ledger/context.js';
import { WITHHELD_SINCE } from '../../ledger/erasures.js';
import { getBody, putItem } from '../../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { loadTable } from '../../table/catalog.js';
import { readContractHistory } from '../../table/contract-history.js';
import { contractHashOf, readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import { scrubEvidence } from './evidence.js';
import { awaitAttempts } from './find-evidence.js';
import { unstage } from './unstage.js';

/** Call after a contract has been put in force. If it is cut short, the next call does it again. */
export async function withholdEarlierValues(ctx: Context, dataset: string): Promise<void> {
  const { metadata } = await loadTable(ctx, dataset);
  const hash = contractHashOf(metadata);
  const { contract } = await readContractVersion(ctx, hash);
  if (protectedNames(contract).length === 0) return;
  const isCovered = (version: ContractVersion): boolean =>
    protectedNames(contract).every((name) => protectedNames(version.contract).includes(name));
  // It holds the number of the contract under which this was last done.
  const key = { pk: `table#${dataset}`, sk: WITHHELD_SINCE };
  const history = await readContractHistory(ctx, metadata);
  const done = await getBody<number>(ctx, key);
  const since = await mapConcurrent(done ? history.slice(done - 1) : [], REQUEST_CONCURRENCY, (each) =>
    readContractVersion(ctx, each.hash),
  );
  if (done && since.every(isCovered)) return;
  await awaitAttempts(ctx, contract);
  await unstage(ctx, dataset, (version) => !isCovered(version));
  await scrubEvidence(ctx, contract, {
    couldName: () => true,
    mask: (text) => text,
    spares: (delivery) => delivery.contract === hash,
    keepsLastCopies: true,
  });
  await ctx.items.write(putItem(key, history.length));
}

function protectedNames({ columns }: Contract): string[] {
  return columns.filter(({ protect }) => protect).map(({ name }) => name);
}
