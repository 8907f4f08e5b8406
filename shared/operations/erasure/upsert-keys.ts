// In an upsert table a row is one version of its key. If only the versions that pass a filter were erased, the one
// before them would stay in the history, and a rebuild or a late file would make it the live row again.
import type { Field } from '../../core/column-type.js';
import { statsFor } from '../../core/data-file.js';
import { isHash, type KeyedHash } from '../../core/keyed-hash.js';
import { valueAt } from '../../core/vectors.js';
import { valueText } from '../../core/value-text.js';
import { columnTypes, type Snapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { typeOf } from '../../iceberg/schema.js';
import type { Context } from '../../ledger/context.js';
import type { ContractVersion } from '../../table/contract-versions.js';
import { historyOfColumn } from '../../table/erased-columns.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readStoredBatches } from '../../table/read/lake-file.js';
import { readAs } from '../../validation/personal/erased-rows.js';
import { ErasureFilter } from './filter.js';
import type { KeyText } from './selection.js';
import { StoredRows, type Hit } from './stored-rows.js';

export interface UpsertKeys {
  /** Those whose last stored version passes the filter. All their versions are to go. */
  erased: KeyText[];
  /** How many passed it once and have had other values since. They may be someone else's now, so they stay. */
  changed: number;
}

export interface Search {
  ctx: Context;
  version: ContractVersion;
  hash: KeyedHash | undefined;
  filter: ErasureFilter;
  stored: StoredRows;
}

/** Empty if the filter already takes every version of a key or none, as it does in the other write modes. */
export function keyBesideFilter({ version, filter }: Search): string[] {
  const { write } = version.contract;
  return write.mode !== 'upsert' || filter.fields.every(({ name }) => write.key.includes(name)) ? [] : write.key;
}

/** Undefined if the filter has more keys than an erasure can record. */
export async function findUpsertKeys(search: Search, metadata: TableMetadata): Promise<UpsertKeys | undefined> {
  const { ctx, version, hash, filter, stored } = search;
  const read = new Map<Hit, string[]>();
  const keysOf = async (hit: Hit): Promise<string[]> =>
    read.get(hit) ?? read.set(hit, await readKeys(search, metadata, hit)).get(hit)!;
  const parsed = (keys: Iterable<string>): KeyText[] => [...keys].map((key) => JSON.parse(key) as KeyText);

  const { hits: passing } = await stored.survey(metadata);
  const open = new Set<string>();
  for (const hit of new Set([...passing.values()].flat())) {
    for (const key of await keysOf(hit)) open.add(key);
    if (!filter.hasRoomFor(parsed(open))) return undefined;
  }
  if (open.size === 0) return { erased: [], changed: 0 };

  const byKey = new ErasureFilter({ keys: parsed(open) }, version, hash);
  const { hits: all } = await new StoredRows(ctx, version.contract.dataset, byKey).survey(metadata);
  const keysIn = async (hits: Map<Snapshot, Hit[]>, snapshot: Snapshot): Promise<string[]> => {
    const keys: string[][] = [];
    for (const hit of hits.get(snapshot)!) keys.push(await keysOf(hit));
    return keys.flat();
  };
  const candidates = open.size;
  const erased: string[] = [];
  for (const snapshot of metadata.snapshots.toReversed()) {
    if (open.size === 0) break;
    const passes = new Set(await keysIn(passing, snapshot));
    for (const key of await keysIn(all, snapshot)) if (open.delete(key) && passes.has(key)) erased.push(key);
  }
  return { erased: parsed(erased), changed: candidates - erased.length };
}

/** As JSON, and as today's contract would store them, whatever the key's columns were when the file was written. */
async function readKeys(search: Search, metadata: TableMetadata, { file, rows }: Hit): Promise<string[]> {
  const { contract, layout } = search.version;
  const columns = keyBesideFilter(search).map((name) => contract.columns.find((column) => column.name === name));
  const fields = keyBesideFilter(search).map((name): Field => {
    const ids = [...historyOfColumn(metadata, fieldNamed(layout.fields, name).id).ids];
    const id = ids.find((each) => statsFor(file.columns, each) !== undefined) ?? ids[0];
    return { id, name, type: typeOf(columnTypes(metadata), id), required: false };
  });
  const wanted = new Set(rows);
  const keys: string[] = [];
  for await (const batch of readStoredBatches(search.ctx, [file], fields)) {
    for (let row = 0; row < batch.rowCount; row++) {
      if (!wanted.has(batch.first + row)) continue;
      const key = fields.map(({ type }, at) => {
        const value = valueAt(batch.columns[at], row);
        if (value === null) return null;
        const { type: now = type, protect } = columns[at] ?? {};
        if (protect && isHash(value)) return value;
        const plain = now.kind === type.kind ? value : readAs(now, valueText(type, value), contract.format);
        if (plain === null) return null;
        const text = valueText(now.kind === type.kind ? type : now, plain);
        return protect ? (search.hash?.(text) ?? null) : text;
      });
      if (!key.includes(null)) keys.push(JSON.stringify(key));
    }
  }
  return keys;
}
