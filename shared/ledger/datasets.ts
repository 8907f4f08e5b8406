import { matchesSource } from '../contract/keys.js';
import { sourcesOf, type Contract } from '../contract/model.js';
import type { Delivery, Operator } from '../core/delivery.js';
import { UsageError } from '../core/errors.js';
import type { Context } from './context.js';
import { putItem, queryBodies, type LedgerWrite } from './items.js';

/** What a validator needs to route a key. It changes only together with the table's pointer. */
export interface Dataset extends Pick<Contract, 'source' | 'sources'> {
  name: string;
  /** The hash of the contract version in force. */
  contract: string;
  /** Its contract has a column with `protect`. */
  isProtected?: true;
  /** Set once it has had an erasure, and raised by each. */
  erasureRound?: number;
  /** It takes and expects no files. */
  retired?: Operator & { at: number };
  /** When it last came out of retirement. No file was due before. */
  revivedAt?: number;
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

/** Whether the file may hold a protected or an erased value, for its own dataset or for another that its key feeds. */
export async function mayHoldPersonalData(ctx: Context, { dataset, key }: Delivery): Promise<boolean> {
  const wary = (await listDatasets(ctx)).filter(({ isProtected, erasureRound }) => isProtected ?? erasureRound);
  return wary.some((each) => each.name === dataset || sourcesOf(each).some((source) => matchesSource(source, key)));
}
