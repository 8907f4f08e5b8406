import type { Contract } from '../contract/model.js';
import { partitionName } from '../core/data-file.js';
import { orderText } from '../ledger/order.js';
import type { Revision } from '../table/transaction.js';
import type { Load } from './decision.js';
import { removeRowsOf } from './remove-rows.js';
import { mergeUpsert } from './upsert/merge.js';

/** Changes the draft's files as a decision to load demands. */
export async function applyLoad(revision: Revision, contract: Contract, load: Load): Promise<void> {
  const { draft } = revision;
  revision.snapshot = {};
  if (contract.write.mode === 'upsert')
    return mergeUpsert(revision, contract, { files: load.files, order: orderText(load.order) });
  if (contract.write.mode === 'replace_table') draft.remove(await draft.liveFiles());
  else await removeRowsOf(revision, load.replaces);
  const { clears } = load;
  if (clears?.size) draft.remove((await draft.liveFiles()).filter((file) => clears.has(partitionName(file))));
  draft.add(load.files);
}
