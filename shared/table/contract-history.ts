// The numbered contracts that a table has had. The list is one document that never changes, and a table property names
// it, so it moves in the same swap as the contract.
import { mapConcurrent } from '../core/concurrent.js';
import { digest } from '../core/digest.js';
import { UsageError } from '../core/errors.js';
import { addressOf } from '../core/location.js';
import type { TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { lakeLocation, listLakeObjects, readLakeDocument, REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { encodeDocument } from '../ledger/stored-json.js';
import {
  contractHashOf,
  contractLocation,
  CONTRACTS_FOLDER,
  readContractVersion,
  type Activation,
  type ContractVersion,
} from './contract-versions.js';

export interface ContractRecord {
  /** Counts from 1. A column that a file adds does not make a new version. */
  version: number;
  /** Of the contract with the columns that it last had. */
  hash: string;
  appliedAt: number;
  actor?: string;
  /** The file's path, if `dev` applied it at its start. */
  devFile?: string;
  /** The absolute path of its file, if the command line applied it to a local stack. The console saves edits there. */
  localFile?: string;
  revertedTo?: number;
  /**
   * Set when it came with other rows: the version whose rebuild wrote them, or 0 if none did. That is its own version
   * for a rebuild, and an earlier one for the rollback of a rebuild.
   */
  rowsOf?: number;
}

export type ContractOrigin = Pick<ContractRecord, 'actor' | 'devFile' | 'localFile' | 'revertedTo' | 'rowsOf'>;

const PROPERTY = 'lakegate.contract-history';

function historyLocation(ctx: Context, hash: string): string {
  return lakeLocation(ctx, `_contract_history/${hash}.json`);
}

/** Until it has, the history of a table of release 1 is worked out from its schemas. */
export function hasStoredHistory({ properties }: TableMetadata): boolean {
  return PROPERTY in properties;
}

/** Oldest first. The last is in force. */
export async function readContractHistory(ctx: Context, metadata: TableMetadata): Promise<ContractRecord[]> {
  const hash = contractHashOf(metadata);
  const inForce = await readContractVersion(ctx, hash);
  const stored: string | undefined = metadata.properties[PROPERTY];
  const records = stored
    ? (await readLakeDocument<{ versions: ContractRecord[] }>(ctx, historyLocation(ctx, stored))).versions
    : await releaseOneHistory(ctx, metadata, inForce);
  const last = records.at(-1);
  if (last && (await readContractVersion(ctx, last.hash)).text === inForce.text) {
    return [...records.slice(0, -1), { ...last, hash }];
  }
  // A command line of release 1 applied it.
  const written = await ctx.objects.head(addressOf(contractLocation(ctx, hash)));
  return [...records, { version: records.length + 1, hash, appliedAt: written?.lastModified ?? 0 }];
}

/** Adds the contract that is being put in force to the history. */
export function recorded(
  ctx: Context,
  { contract, metadata, objects, write }: Activation,
  history: ContractRecord[],
  origin: ContractOrigin,
): Activation {
  const record = { version: history.length + 1, hash: contractHashOf(metadata), appliedAt: ctx.clock.now(), ...origin };
  const document = { versions: [...history, record] };
  const name = digest(JSON.stringify(document));
  // Writing a contract of release 1 again would change the time by which it is ordered, even if the swap then failed.
  const fresh = history.some(({ hash }) => hash === record.hash) ? [] : objects;
  return {
    contract,
    metadata: { ...metadata, properties: { ...metadata.properties, [PROPERTY]: name } },
    objects: [...fresh, { location: historyLocation(ctx, name), body: encodeDocument(document) }],
    write,
  };
}

/** Two versions for which this is the same have their columns' values in the same files. */
export function rowsOfVersion(history: ContractRecord[], version: number): number {
  return history.slice(0, version).findLast(({ rowsOf }) => rowsOf !== undefined)?.rowsOf ?? 0;
}

export function recordOf(history: ContractRecord[], dataset: string, version: number): ContractRecord {
  const record = history.find((each) => each.version === version);
  if (record) return record;
  throw new UsageError(
    'unknown_version',
    `The contract of ${dataset} has no version ${version}: the latest is ${history.length}. See: lakegate contract history ${dataset}`,
  );
}

/**
 * Release 1 stored every contract, but no list of them. They are put in order by when they were written and, within a
 * second, by their columns. One whose columns the table never had belongs to an apply that failed.
 */
async function releaseOneHistory(
  ctx: Context,
  metadata: TableMetadata,
  inForce: ContractVersion,
): Promise<ContractRecord[]> {
  const objects: { hash: string; appliedAt: number }[] = [];
  for await (const { key, lastModified } of listLakeObjects(ctx, CONTRACTS_FOLDER)) {
    if (key.endsWith('.json')) objects.push({ hash: key.slice(CONTRACTS_FOLDER.length, -5), appliedAt: lastModified });
  }
  const columnsOf = (fields: { id: number; name: string }[]): string =>
    JSON.stringify(fields.map(({ id, name }) => [id, name]));
  const schemas = metadata.schemas.map(({ fields }) => columnsOf(fields));
  const found = await mapConcurrent(objects, REQUEST_CONCURRENCY, async (object) => {
    const { text, contract, layout, hasHistory } = await readContractVersion(ctx, object.hash);
    const schema = schemas.indexOf(columnsOf(layout.fields));
    if (hasHistory || contract.dataset !== inForce.contract.dataset || schema < 0) return [];
    const isInForce = Number(object.hash === contractHashOf(metadata));
    return [{ ...object, text, rank: [isInForce, object.appliedAt, layout.lastColumnId, schema] }];
  });
  const ordered = found.flat().sort((a, b) => a.rank.map((part, at) => part - b.rank[at]).find(Boolean) ?? 0);
  const records: ContractRecord[] = [];
  ordered.forEach(({ hash, appliedAt, text }, at) => {
    if (text === ordered[at - 1]?.text) records[records.length - 1].hash = hash;
    else records.push({ version: records.length + 1, hash, appliedAt });
  });
  return records;
}
