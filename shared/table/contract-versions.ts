import type { Contract, ContractColumn } from '../contract/model.js';
import { hasProtectedColumns, storedColumns } from '../contract/protection.js';
import type { ColumnType, Field } from '../core/column-type.js';
import { digest } from '../core/digest.js';
import type { Layout } from '../core/layout.js';
import { isLineageColumn } from '../core/lineage.js';
import { childFields, childrenOf, withChildren } from '../core/nested-type.js';
import { layoutOf, type TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { datasetWrite } from '../ledger/datasets.js';
import type { LedgerWrite } from '../ledger/items.js';
import { lakeLocation, readLakeDocument, type LakeObject } from '../ledger/lake-objects.js';
import { encodeDocument } from '../ledger/stored-json.js';
import { erasuresInForce, type ErasuresInForce } from './erased-columns.js';
import { retirementOf } from './retirement.js';

/** A contract together with the field ids that its table gave it. It is stored under its hash, and never changes. */
export interface ContractVersion {
  /** The contract file as its author wrote it. */
  text: string;
  contract: Contract;
  layout: Layout;
  erasures?: ErasuresInForce;
  /** Release 1 kept no history, and wrote its versions without this. It is no part of the hash. */
  hasHistory?: true;
}

/** What puts a contract version in force, all in the transaction that swaps the pointer. */
export interface Activation {
  contract: Contract;
  metadata: TableMetadata;
  objects: LakeObject[];
  write: LedgerWrite;
}

/** Of all tables. The collector never looks there. */
export const CONTRACTS_FOLDER = '_contracts/';

const PROPERTY = 'lakegate.contract';

/**
 * Of a contract that sets `write.deletes` or publishes to S3 Tables. Release 1 must refuse it: its commits say that a
 * table has no delete files, and it knows no such mirror.
 */
const NEWEST_FORMAT_VERSION = 2;

export function contractLocation(ctx: Context, hash: string): string {
  return lakeLocation(ctx, `${CONTRACTS_FOLDER}${hash}.json`);
}

export function contractHashOf(metadata: TableMetadata): string {
  return metadata.properties[PROPERTY];
}

export function readContractVersion(ctx: Context, hash: string): Promise<ContractVersion> {
  return readLakeDocument<ContractVersion>(ctx, contractLocation(ctx, hash), NEWEST_FORMAT_VERSION);
}

/** `metadata` already has the contract's schema and partitioning. */
export function activate(
  ctx: Context,
  metadata: TableMetadata,
  { text, contract }: Pick<ContractVersion, 'text' | 'contract'>,
): Activation {
  const erasures = erasuresInForce(metadata, contract);
  const version: ContractVersion = { text, contract, layout: layoutOf(metadata), erasures };
  const hash = digest(JSON.stringify(version));
  const isNew = contract.write.deletes !== undefined || contract.publish.includes('s3tables');
  const format = isNew && { format_version: NEWEST_FORMAT_VERSION };
  const body = encodeDocument({ ...version, ...format, hasHistory: true });
  return {
    contract,
    metadata: { ...metadata, properties: { ...metadata.properties, [PROPERTY]: hash } },
    objects: [{ location: contractLocation(ctx, hash), body }],
    write: datasetWrite({
      name: contract.dataset,
      source: contract.source,
      sources: contract.sources,
      contract: hash,
      isProtected: hasProtectedColumns(contract) || undefined,
      erasureRound: erasures?.round,
      ...retirementOf(metadata),
    }),
  };
}

/** The contract that files are held to: as written, plus the columns that earlier files added to the table. */
export function contractInForce(version: ContractVersion): Contract {
  const { contract, layout } = version;
  const types = new Map(layout.fields.map(({ name, type }) => [name, type]));
  const named = contract.columns.map((column) => ({
    ...column,
    type: withAddedFields(column.type, types.get(column.name) ?? column.type),
  }));
  return { ...contract, columns: [...named, ...addedColumns(version).map(addedColumn)] };
}

/** The columns and nested fields that files brought, and that the contract does not name. */
export function addedFields(version: ContractVersion): Field[] {
  const inside = (written: ColumnType, stored: ColumnType): Field[] =>
    childFields(stored).flatMap((field, at) => {
      const named = childrenOf(written).at(at);
      return named ? inside(named.type, field.type) : field;
    });
  const { contract, layout } = version;
  return [
    ...addedColumns(version),
    ...storedColumns(contract).flatMap(({ type }, at) => inside(type, layout.fields[at].type)),
  ];
}

/** In a struct, as in the table, what files brought comes after what the contract names. */
function withAddedFields(written: ColumnType, stored: ColumnType): ColumnType {
  const children = childrenOf(stored).map(({ name, type }, at) => {
    const named = childrenOf(written).at(at);
    return named ? { ...named, type: withAddedFields(named.type, type) } : { name, type, isAdded: true };
  });
  return withChildren(written, children);
}

function addedColumns({ contract, layout }: ContractVersion): Field[] {
  return layout.fields.slice(storedColumns(contract).length).filter(({ name }) => !isLineageColumn(name));
}

function addedColumn({ name, type }: Field): ContractColumn {
  return { name, type, required: false, unique: false, mayBeAbsent: true, aliases: [] };
}
