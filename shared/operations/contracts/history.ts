// Reads the contracts that a table has had.
import { isDeepStrictEqual } from 'node:util';
import { readYaml } from '../../contract/yaml-file.js';
import { formatColumnType } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { isLineageColumn } from '../../core/lineage.js';
import { comparableFields, ownNameOf } from '../../core/nested-type.js';
import type { TableChange } from '../../iceberg/evolution/columns.js';
import type { Context } from '../../ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { loadTable, readPointer } from '../../table/catalog.js';
import { readContractHistory, recordOf, rowsOfVersion, type ContractRecord } from '../../table/contract-history.js';
import { readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import { contractChanges, type ContractChange } from './changes.js';

export interface ContractEntry extends Omit<ContractRecord, 'hash' | 'devFile' | 'localFile' | 'rowsOf'> {
  /** A rebuild put it in force, or the rollback of one did. */
  by?: 'rebuild' | 'rollback';
  dataset: string;
  current: boolean;
}

export interface ShownContract extends ContractEntry {
  text: string;
}

export interface ContractStep extends ContractEntry {
  /** From the version before. */
  changes: ContractChange[];
}

/** By default, the version in force. */
export async function showContract(ctx: Context, dataset: string, version?: number): Promise<ShownContract> {
  const history = await historyOf(ctx, dataset);
  const record = recordOf(history, dataset, version ?? history.length);
  return { ...entryOf(dataset, record, history), text: (await readContractVersion(ctx, record.hash)).text };
}

/** Newest first. */
export async function contractHistory(ctx: Context, dataset: string): Promise<ContractStep[]> {
  const history = await historyOf(ctx, dataset);
  const versions = await versionsOf(ctx, history);
  const steps = history.map((record, at): ContractStep => {
    const [before, after] = [versions[at - 1], versions[at]];
    const changes = at === 0 ? [] : contractChanges(before, after, columnChanges(before, after));
    return { ...entryOf(dataset, record, history), changes };
  });
  return steps.reverse();
}

/**
 * Whether a file says what an earlier version said, and `dev` has not found other settings in it since. Then it has not
 * changed, and the contract in force is the newer one. Comments and layout do not count as a change.
 */
export async function outdatedBy(
  ctx: Context,
  { dataset, devFile, text }: { dataset: string; devFile: string; text: string },
): Promise<{ was: number; inForce: number; isRebuilt: boolean } | undefined> {
  if (!(await readPointer(ctx, dataset))) return undefined;
  const history = await historyOf(ctx, dataset);
  const { data } = readYaml(text);
  const versions = await versionsOf(ctx, history);
  const was = 1 + versions.findLastIndex((version) => isDeepStrictEqual(readYaml(version.text).data, data));
  const later = history.slice(was);
  const isOutdated = was > 0 && later.length > 0 && later.every((record) => record.devFile !== devFile);
  const isRebuilt = rowsOfVersion(history, was) !== rowsOfVersion(history, history.length);
  return isOutdated ? { was, inForce: history.length, isRebuilt } : undefined;
}

/** The local files that a table's contracts were applied from, and the text of each version. Both are newest first. */
export async function contractOrigins(ctx: Context, dataset: string): Promise<{ files: string[]; texts: string[] }> {
  const history = (await historyOf(ctx, dataset)).toReversed();
  return {
    files: [...new Set(history.flatMap(({ localFile }) => localFile ?? []))],
    texts: (await versionsOf(ctx, history)).map(({ text }) => text),
  };
}

function entryOf(dataset: string, record: ContractRecord, history: ContractRecord[]): ContractEntry {
  const { version, appliedAt, actor, revertedTo, rowsOf } = record;
  const by = rowsOf === undefined ? undefined : rowsOf === version ? 'rebuild' : 'rollback';
  return { dataset, version, appliedAt, actor, revertedTo, by, current: version === history.length };
}

async function historyOf(ctx: Context, dataset: string): Promise<ContractRecord[]> {
  return readContractHistory(ctx, (await loadTable(ctx, dataset)).metadata);
}

function versionsOf(ctx: Context, history: ContractRecord[]): Promise<ContractVersion[]> {
  return mapConcurrent(history, REQUEST_CONCURRENCY, ({ hash }) => readContractVersion(ctx, hash));
}

export function columnChanges({ layout: before }: ContractVersion, { layout: after }: ContractVersion): TableChange[] {
  const [oldFields, newFields] = comparableFields(before.fields, after.fields);
  const changes = newFields.flatMap((field): TableChange[] => {
    const { id, name, type } = field;
    const old = oldFields.find((other) => other.id === id);
    if ((old && ownNameOf(old) === ownNameOf(field)) || isLineageColumn(name)) return [];
    if (old) return [{ kind: 'rename_column', column: name, description: `Rename column ${old.name} to ${name}` }];
    const retyped = oldFields.find((other) => other.name === name && !newFields.some((kept) => kept.id === other.id));
    if (retyped && formatColumnType(retyped.type) !== formatColumnType(type)) {
      const description = `Change column ${name} from ${formatColumnType(retyped.type)} to ${formatColumnType(type)}`;
      return [{ kind: 'retype_column', column: name, description }];
    }
    const column = `column ${name} (${formatColumnType(type)})`;
    return id > before.lastColumnId
      ? [{ kind: 'add_column', column: name, description: `Add ${column}` }]
      : [{ kind: 'restore_column', column: name, description: `Restore ${column}` }];
  });
  const isRetyped = (name: string): boolean =>
    changes.some(({ kind, column }) => kind === 'retype_column' && column === name);
  const dropped = oldFields.filter(({ id, name }) => !newFields.some((field) => field.id === id) && !isRetyped(name));
  return [
    ...changes,
    ...dropped.map(({ name }) => ({ kind: 'drop_column' as const, column: name, description: `Drop column ${name}` })),
  ];
}
