import { setTimeout as sleep } from 'node:timers/promises';
import { TABLE_SCHEMAS, type KeySchema, type TableName } from '../../../shared/core/ports/items.js';
import type { Dynalite, Json } from './dynalite.js';

/** Iceberg's catalog layout fixes the first. */
const PROJECTIONS: Record<TableName, string> = { catalog: 'KEYS_ONLY', ledger: 'ALL' };

/** The fields of a CreateTable request, which are also the properties of the CloudFormation resource. */
export function tableDefinition(table: TableName): Json {
  const { indexes, ...keys } = TABLE_SCHEMAS[table];
  const attributes = new Set([keys, ...Object.values(indexes)].flatMap(({ hash, range }) => [hash, range]));
  return {
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [...attributes].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: keySchemaOf(keys),
    GlobalSecondaryIndexes: Object.entries(indexes).map(([IndexName, index]) => ({
      IndexName,
      KeySchema: keySchemaOf(index),
      Projection: { ProjectionType: PROJECTIONS[table] },
    })),
  };
}

/** Done at each start, since a kill during the first would leave a table that is being created for ever. */
export async function defineTable(dynalite: Dynalite, table: TableName, TableName: string): Promise<void> {
  await dynalite.forgetDefinition(TableName);
  await dynalite.plan('CreateTable', { TableName, ...tableDefinition(table) });
  for (;;) {
    const { result } = await dynalite.plan('DescribeTable', { TableName });
    if ((result.Table as Json).TableStatus === 'ACTIVE') return;
    await sleep(1);
  }
}

function keySchemaOf({ hash, range }: KeySchema): Json[] {
  return [
    { AttributeName: hash, KeyType: 'HASH' },
    { AttributeName: range, KeyType: 'RANGE' },
  ];
}
