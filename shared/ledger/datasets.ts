import type { Contract } from '../contract/model.js';
import { UsageError } from '../core/errors.js';
import type { Context } from './context.js';
import { putItem, queryBodies, type LedgerWrite } from './items.js';

/** What a validator needs to route a key. It changes only together with the table's pointer. */
export interface Dataset extends Pick<Contract, 'source' | 'sources'> {
  name: string;
  /** The hash of the contract version in force. */
  contract: string;
}

const PARTITION = 'datasets';

export function listDatasets(ctx: Context): Promise<Dataset[]> {
  return queryBodies<Dataset>(ctx, { hash: PARTITION });
}

export async function requireDataset(ctx: Context, name: string): Promise<void> {
  const names = (await listDatasets(ctx)).map((dataset) => dataset.name);
  if (names.includes(name)) return;
  const known = names.length > 0 ? `The datasets are: ${names.join(', ')}.` : 'There are none.';
  throw new UsageError('unknown_dataset', `No dataset is named "${name}". ${known}`);
}

export function datasetWrite(dataset: Dataset): LedgerWrite {
  return putItem({ pk: PARTITION, sk: dataset.name }, dataset);
}
