// A table's version pointer, in the item layout of Iceberg's DynamoDbCatalog.
import { UsageError } from '../core/errors.js';
import type { Item, Write } from '../core/ports/items.js';
import { parseMetadata, type TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { listDatasets } from '../ledger/datasets.js';
import { transact } from '../ledger/items.js';
import { readLakeObject } from '../ledger/lake-objects.js';
import type { Witness } from './witnesses.js';

export const NAMESPACE = 'lake';

export interface Pointer {
  name: string;
  /** Changes with every decision about the table, even one that changes no data. */
  version: string;
  location: string;
  previousLocation?: string;
  createdAt: string;
  /** When it was last swapped, in epoch milliseconds. */
  updatedAt: number;
  /** Of the ledger writes that came with that swap. */
  witnesses: Witness[];
}

export interface Table extends Pointer {
  metadata: TableMetadata;
}

function keyOf(name: string): { identifier: string; namespace: string } {
  return { identifier: `${NAMESPACE}.${name}`, namespace: NAMESPACE };
}

export async function readPointer(ctx: Context, name: string): Promise<Pointer | undefined> {
  const item = await ctx.items.get('catalog', keyOf(name));
  return item && pointerIn(name, item);
}

export function pointerIn(name: string, item: Item): Pointer {
  return {
    name,
    version: String(item.v),
    location: String(item['p.metadata_location']),
    previousLocation: item['p.previous_metadata_location']?.toString(),
    createdAt: String(item.created_at),
    updatedAt: Number(item.updated_at),
    witnesses: JSON.parse(String(item.witnesses ?? '[]')) as Witness[],
  };
}

export async function loadTable(ctx: Context, name: string): Promise<Table> {
  const pointer = await readPointer(ctx, name);
  if (pointer) return { ...pointer, metadata: parseMetadata(await readLakeObject(ctx, pointer.location)) };
  const names = (await listDatasets(ctx)).map((dataset) => dataset.name);
  const known = names.length > 0 ? `The tables are: ${names.join(', ')}.` : 'There are none yet.';
  throw new UsageError('unknown_table', `No table is named "${name}". ${known} To create one: lakegate contract apply`);
}

/** The write that every change to a table hangs on: it succeeds only if the pointer is still the one that was read. */
export function pointerSwap(
  ctx: Context,
  from: Pointer,
  location: string,
  witnesses: Witness[] = [],
): Write & { kind: 'put' } {
  const previousLocation = location === from.location ? from.previousLocation : from.location;
  return { ...pointerPut(ctx, { ...from, location, previousLocation, witnesses }), condition: { v: from.version } };
}

/**
 * Whether the pointer is unchanged, and no transaction is about to change it. Reading it again would not do: a rival's
 * ledger writes can be seen before its pointer.
 */
export async function isStillCurrent(ctx: Context, { name, version }: Pointer): Promise<boolean> {
  const check: Write = { kind: 'check', table: 'catalog', key: keyOf(name), condition: { v: version } };
  return (await transact(ctx, [check])) === 'written';
}

/** The first pointer of a table, and the namespace that engines list it in. */
export function pointerCreation(ctx: Context, name: string, location: string): Write[] {
  const createdAt = String(ctx.clock.now());
  const times = { v: ctx.ids.uuid(), created_at: createdAt, updated_at: createdAt };
  return [
    { ...pointerPut(ctx, { name, location, createdAt, witnesses: [] }), condition: 'absent' },
    { kind: 'put', table: 'catalog', item: { identifier: 'NAMESPACE', namespace: NAMESPACE, ...times } },
  ];
}

function pointerPut(ctx: Context, pointer: Omit<Pointer, 'version' | 'updatedAt'>): Write & { kind: 'put' } {
  const item = {
    ...keyOf(pointer.name),
    v: ctx.ids.uuid(),
    created_at: pointer.createdAt,
    updated_at: String(ctx.clock.now()),
    'p.table_type': 'ICEBERG',
    'p.metadata_location': pointer.location,
    ...(pointer.previousLocation && { 'p.previous_metadata_location': pointer.previousLocation }),
    ...(pointer.witnesses.length > 0 && { witnesses: JSON.stringify(pointer.witnesses) }),
  };
  return { kind: 'put', table: 'catalog', item };
}
