// Whether a table's feed has ended. It is a table property, so that it changes in one swap with the dataset's routing.
import type { TableMetadata } from '../iceberg/metadata.js';
import type { Dataset } from '../ledger/datasets.js';

type Retirement = Pick<Dataset, 'retired' | 'revivedAt'>;

const PROPERTY = 'lakegate.retirement';

export function retirementOf({ properties }: TableMetadata): Retirement {
  return JSON.parse(properties[PROPERTY] ?? '{}') as Retirement;
}

export function withRetirement(metadata: TableMetadata, retirement: Retirement): TableMetadata {
  return { ...metadata, properties: { ...metadata.properties, [PROPERTY]: JSON.stringify(retirement) } };
}
