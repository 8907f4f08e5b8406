import type { Contract, ContractColumn } from '../contract/model.js';
import type { Field } from '../core/column-type.js';
import { digest } from '../core/digest.js';
import type { Layout } from '../core/layout.js';
import { isLineageColumn } from '../core/lineage.js';
import { layoutOf, type TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { datasetWrite } from '../ledger/datasets.js';
import type { LedgerWrite } from '../ledger/items.js';
import { lakeLocation, readLakeDocument, type LakeObject } from '../ledger/lake-objects.js';
import { encodeDocument } from '../ledger/stored-json.js';

/** A contract together with the field ids that its table gave it. It is stored under its hash, and never changes. */
export interface Edition {
  /** The contract file as its author wrote it. */
  text: string;
  contract: Contract;
  layout: Layout;
}

/** What puts an edition in force, all in the transaction that swaps the pointer. */
export interface Activation {
  metadata: TableMetadata;
  object: LakeObject;
  write: LedgerWrite;
}

const PROPERTY = 'lakegate.contract';

function locationOfEdition(ctx: Context, hash: string): string {
  return lakeLocation(ctx, `_contracts/${hash}.json`);
}

export function editionHashOf(metadata: TableMetadata): string {
  return metadata.properties[PROPERTY];
}

export function readEdition(ctx: Context, hash: string): Promise<Edition> {
  return readLakeDocument<Edition>(ctx, locationOfEdition(ctx, hash));
}

/** `metadata` already has the contract's schema and partitioning. */
export function activate(
  ctx: Context,
  metadata: TableMetadata,
  { text, contract }: Omit<Edition, 'layout'>,
): Activation {
  const edition: Edition = { text, contract, layout: layoutOf(metadata) };
  const hash = digest(JSON.stringify(edition));
  return {
    metadata: { ...metadata, properties: { ...metadata.properties, [PROPERTY]: hash } },
    object: { location: locationOfEdition(ctx, hash), body: encodeDocument(edition) },
    write: datasetWrite({ name: contract.dataset, source: contract.source, contract: hash }),
  };
}

/** The contract that files are held to: as written, plus the columns that earlier files added to the table. */
export function contractInForce({ contract, layout }: Edition): Contract {
  const added = layout.fields.slice(contract.columns.length).filter(({ name }) => !isLineageColumn(name));
  return { ...contract, columns: [...contract.columns, ...added.map(addedColumn)] };
}

function addedColumn({ name, type }: Field): ContractColumn {
  return { name, type, required: false, unique: false, mayBeAbsent: true, aliases: [] };
}
