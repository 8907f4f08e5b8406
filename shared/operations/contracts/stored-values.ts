// What a change of contract does to the values in a table: those that it hides, and those that it brings back.
import { readsByName, type Contract } from '../../contract/model.js';
import { formatColumnType, type Field } from '../../core/column-type.js';
import { liveRowCountOf, type DataFile } from '../../core/data-file.js';
import { allFields, ownNameOf, rowFields, type PlacedField } from '../../core/nested-type.js';
import { takeRows } from '../../core/vectors.js';
import { formatCount, plural } from '../../core/wording.js';
import { everFields, hiddenFields, valueCount } from '../../iceberg/evolution/hidden-columns.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { currentSnapshot, tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { readLakeObject } from '../../ledger/lake-objects.js';
import { ParquetFileWriter } from '../../parquet/write/file-writer.js';
import type { ContractRecord } from '../../table/contract-history.js';
import { readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import { readStoredBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import type { ContractChange } from './changes.js';

interface ValueEffects {
  /** With the counts added. */
  changes: ContractChange[];
  /** A sentence for each column whose values would be hidden. */
  losses: string[];
  warnings: string[];
}

interface Comparison {
  tx: TableTransaction;
  index: FileIndex;
  files: DataFile[];
  history: ContractRecord[];
  contract: Contract;
}

/** Counts come from the manifests, so only a data file that has deletes is read. */
export async function valueEffects(
  tx: TableTransaction,
  history: ContractRecord[],
  { contract, layout }: ContractVersion,
  changes: ContractChange[],
): Promise<ValueEffects> {
  const { ctx, metadata } = tx;
  const effects: ValueEffects = { changes: [], losses: [], warnings: [] };
  const isCounted = ({ kind }: ContractChange): boolean => /^(add|drop|restore)_column$/.test(kind);
  if (!changes.some(isCounted)) return { ...effects, changes };
  const index = new FileIndex(metadata, (location) => readLakeObject(ctx, location));
  const files = await index.liveFiles(currentSnapshot(metadata));
  const comparison = { tx, index, files, history, contract };
  const isOld = ({ id }: Field): boolean => id <= metadata['last-column-id'];
  const added = allFields(layout.fields, isOld).filter((field) => !isOld(field));
  const perRow = new Set(rowFields(layout.fields).map(({ id }) => id));
  for (const change of changes) {
    const fields = allFields(change.kind === 'drop_column' ? tableFields(metadata) : layout.fields);
    const field = isCounted(change) ? fields.find(({ name }) => name === change.column) : undefined;
    if (field && change.kind === 'add_column') effects.warnings.push(...(await namesakeWarnings(comparison, field)));
    if (!field || change.kind === 'add_column') {
      effects.changes.push(change);
      continue;
    }
    const values = await liveValueCount(tx, files, field.id);
    const effect = change.kind === 'drop_column' ? 'hides' : 'brings back';
    const description = `${change.description}, which ${effect} ${plural(values, 'stored value')}`;
    effects.changes.push({ ...change, description, values });
    if (change.kind === 'drop_column') {
      if (values > 0) effects.losses.push(describeLoss(contract, field, values, added));
    } else {
      effects.warnings.push(...(await gapWarnings(comparison, field, perRow.has(field.id))));
    }
  }
  return effects;
}

/** Manifests count the values of deleted rows too. The Parquet writer counts those in the same way, at any depth. */
async function liveValueCount(
  { ctx, metadata, heartbeat }: TableTransaction,
  files: DataFile[],
  id: number,
): Promise<number> {
  const masked = files.filter((file) => file.deletes && valueCount([file], id) > 0);
  const column = everFields(metadata).find((field) => allFields([field]).some((inner) => inner.id === id));
  if (masked.length === 0 || !column) return valueCount(files, id);
  const fields = [{ ...column, required: false }];
  const discard = (): Promise<void> => Promise.resolve();
  const writer = new ParquetFileWriter(fields, { write: discard, close: discard, abort: discard });
  for await (const batch of readStoredBatches(ctx, masked, fields)) {
    await heartbeat();
    await writer.write(takeRows(batch, batch.deleted!.within(batch.first, batch.rowCount)));
  }
  return valueCount(files, id) - valueCount([{ ...masked[0], ...(await writer.close()) }], id);
}

function describeLoss({ publish }: Contract, dropped: PlacedField, values: number, others: PlacedField[]): string {
  const loss = `Dropping ${dropped.name} hides ${plural(values, 'stored value')}.`;
  const parentOf = (field: PlacedField): string => field.name.slice(0, -ownNameOf(field).length);
  const added = others.filter((field) => parentOf(field) === parentOf(dropped));
  if (added.length === 0) return loss;
  const alike = added.filter(({ type }) => formatColumnType(type) === formatColumnType(dropped.type));
  const heirs = (alike.length > 0 ? alike : added).map(({ name }) => name).join(' or ');
  const isByName = publish.some(readsByName);
  if (dropped.ownName !== undefined) {
    const remedy = `write \`renamed_from ${dropped.ownName}\` after its type, which keeps them`;
    return isByName ? loss : `${loss} If ${heirs} is its new name, ${remedy}.`;
  }
  const remedy = isByName
    ? `keep the name ${dropped.name} and put the new one in its \`aliases\`, since Delta and Hudi cannot follow \`renamed_from\``
    : `give that column \`renamed_from: ${dropped.name}\`, which keeps them`;
  return `${loss} If ${heirs} is its new name, ${remedy}.`;
}

/** Someone who applies the old file again expects the old values. */
async function namesakeWarnings({ tx, files, history, contract }: Comparison, { name }: Field): Promise<string[]> {
  const earlier = hiddenFields(tx.metadata).find((field) => field.name === name && valueCount(files, field.id) > 0);
  if (!earlier) return [];
  for (const { version, hash } of history.toReversed()) {
    if (!allFields((await readContractVersion(tx.ctx, hash)).layout.fields).some(({ id }) => id === earlier.id))
      continue;
    const values = await liveValueCount(tx, files, earlier.id);
    if (values === 0) return [];
    return [
      `Column ${name} starts empty, and a dropped column of that name still has ${plural(values, 'value')}. ` +
        `For that one in its place: lakegate contract revert ${contract.dataset} --to ${version}`,
    ];
  }
  return [];
}

/** Rewrites keep a dropped column, but those of release 1 did not, and an upsert replaces the whole row. */
async function gapWarnings(
  { tx, index, files, contract }: Comparison,
  { id, name }: Field,
  isPerRow: boolean,
): Promise<string[]> {
  const [rows, values] = [liveRowCountOf(files), await liveValueCount(tx, files, id)];
  const last = lastSnapshotWith(tx.metadata, id);
  if (rows === 0 || (isPerRow && values === rows) || (last && last === currentSnapshot(tx.metadata))) return [];
  if (!isPerRow) {
    return [
      `${name} will be null in any rows that were loaded while it was dropped. Their files in the raw zone have the values.`,
    ];
  }
  const gap =
    `${formatCount(rows - values)} of ${plural(rows, 'row')} will be null in ${name}. That includes any that were ` +
    'loaded while it was dropped, or that release 1 rewrote in that time. Their files in the raw zone have the values.';
  const had = last ? await liveValueCount(tx, await index.liveFiles(last), id) : 0;
  if (had <= values) return [gap];
  const command = `lakegate table read ${contract.dataset} --snapshot ${last?.['snapshot-id']}`;
  return [`${gap} An earlier version of the table has ${plural(had, 'value')}: ${command}`];
}

function lastSnapshotWith(metadata: TableMetadata, id: number): TableMetadata['snapshots'][number] | undefined {
  return metadata.snapshots.findLast((snapshot) =>
    allFields(tableFields(metadata, snapshot)).some((field) => field.id === id),
  );
}
