import type { AttributeValue, ConditionCheck, QueryCommandInput, TransactWriteItem } from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { TABLE_SCHEMAS, type Item, type Query, type Write } from '../core/ports/items.js';

export type Attributes = Record<string, AttributeValue>;

type Expression = Pick<ConditionCheck, 'ExpressionAttributeNames' | 'ExpressionAttributeValues'>;

export function attributesOf(item: Item): Attributes {
  return marshall(item, { allowImpreciseNumbers: true });
}

export function itemOf(attributes: Attributes): Item {
  const foreign = Object.entries(attributes).find(([, { S, N }]) => (S ?? N) === undefined)?.[0];
  if (foreign) throw new Error(`attribute ${foreign} is neither a string nor a number, so another program wrote it`);
  return unmarshall(attributes, { wrapNumbers: Number });
}

export function writeRequest(write: Write, TableName: string): TransactWriteItem {
  const request = { TableName, ...conditionOf(write) };
  switch (write.kind) {
    case 'put':
      return { Put: { ...request, Item: attributesOf(write.item) } };
    case 'delete':
      return { Delete: { ...request, Key: attributesOf(write.key) } };
    case 'check':
      return { ConditionCheck: { ...request, Key: attributesOf(write.key) } };
  }
}

export function queryRequest(query: Query, TableName: string): QueryCommandInput {
  const table = TABLE_SCHEMAS[query.table];
  const keys = query.index ? table.indexes[query.index] : table;
  const range = rangeOf(query.range);
  return {
    TableName,
    IndexName: query.index,
    ConsistentRead: !query.index,
    KeyConditionExpression: range ? `#hash = :hash AND ${range.test}` : '#hash = :hash',
    ExpressionAttributeNames: { '#hash': keys.hash, ...(range && { '#range': keys.range }) },
    ExpressionAttributeValues: attributesOf({ ':hash': query.hash, ...range?.values }),
    ScanIndexForward: !query.descending,
    Limit: query.limit,
    ExclusiveStartKey: query.cursor && attributesOf(query.cursor),
  };
}

function conditionOf({ table, condition }: Write): Expression & { ConditionExpression: string | undefined } {
  if (condition === undefined) return { ConditionExpression: undefined };
  const names = { '#hash': TABLE_SCHEMAS[table].hash };
  if (condition === 'absent') {
    return { ConditionExpression: 'attribute_not_exists(#hash)', ExpressionAttributeNames: names };
  }
  const expected = Object.entries(condition);
  const values = Object.fromEntries(expected.map(([, value], at) => [`:v${at}`, value]));
  return {
    ConditionExpression: ['attribute_exists(#hash)', ...expected.map((_, at) => `#n${at} = :v${at}`)].join(' AND '),
    ExpressionAttributeNames: { ...names, ...Object.fromEntries(expected.map(([name], at) => [`#n${at}`, name])) },
    ExpressionAttributeValues: expected.length > 0 ? attributesOf(values) : undefined,
  };
}

/** DynamoDB refuses an empty string in a key condition. As a prefix or a lower bound it excludes nothing. */
function rangeOf(range: Query['range']): { test: string; values: Item } | undefined {
  if (!range) return undefined;
  if ('prefix' in range) {
    return range.prefix ? { test: 'begins_with(#range, :prefix)', values: { ':prefix': range.prefix } } : undefined;
  }
  if (range.from === '') return { test: '#range <= :to', values: { ':to': range.to } };
  return { test: '#range BETWEEN :from AND :to', values: { ':from': range.from, ':to': range.to } };
}
