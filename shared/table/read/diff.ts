import { formatColumnType, isNestedType, type Field, type Value } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { MB } from '../../core/limits.js';
import { comparableFields, ownNameOf, type PlacedField } from '../../core/nested-type.js';
import { rowsOf } from '../../core/vectors.js';
import { valueFromJson, valueToJson, type ValueJson } from '../../iceberg/data-file-json.js';
import type { TableChange } from '../../iceberg/evolution/evolve.js';
import type { Snapshot } from '../../iceberg/metadata.js';
import { selectsVersion, type VersionSelector } from '../../iceberg/resolve-snapshot.js';
import type { Context } from '../../ledger/context.js';
import { loadTable } from '../catalog.js';
import { chooseFields, type ColumnChoice } from './columns.js';
import { readFilesBatches } from './lake-file.js';
import { netCounts, type Count } from './net-counts.js';
import { fileIndexOf, versionOf } from './version.js';

/** Rows are compared in the chosen columns. So without `lineage`, a row that was re-sent unchanged is no difference. */
interface DiffOptions extends ColumnChoice {
  from: VersionSelector;
  /** By default, the current version. */
  to?: VersionSelector;
  /** Rows beyond this are compared on scratch disk. */
  memoryBytes?: number;
}

interface RowChange {
  change: 'added' | 'removed';
  row: Value[];
}

interface TableDiff {
  from: Snapshot | undefined;
  to: Snapshot | undefined;
  /** One for each version that is only the nearest to the time asked for. */
  warnings: string[];
  /** As the later of the two versions has them. */
  fields: Field[];
  schemaChanges: TableChange[];
  filesAdded: number;
  filesRemoved: number;
  /** For one pass. A changed row is removed and added; a repeated row comes as often as its count changed. */
  rows: AsyncIterable<RowChange>;
}

const MEMORY_BYTES = 64 * MB;

/** Reads only the files that the versions do not share. Rows that merely moved, as in a compaction, cancel out. */
export async function diffTable(ctx: Context, name: string, options: DiffOptions): Promise<TableDiff> {
  const { metadata } = await loadTable(ctx, name);
  const [from, to] = [options.from, options.to ?? {}].map((selector) => {
    const version = versionOf(metadata, selector);
    const position = selectsVersion(selector) ? version.snapshot?.['sequence-number'] : undefined;
    return { ...version, position: position ?? Infinity };
  });
  // Types only widen, so the later columns can read the files of both.
  const fields = chooseFields(from.position > to.position ? from.fields : to.fields, options);
  const { added, removed } = await fileIndexOf(ctx, metadata).changedFiles(from.snapshot, to.snapshot);
  const counts = netCounts(countRows(ctx, fields, removed, added), ctx.scratch, options.memoryBytes ?? MEMORY_BYTES);
  return {
    from: from.snapshot,
    to: to.snapshot,
    warnings: [from, to].flatMap((version) => version.warning ?? []),
    fields,
    schemaChanges: schemaChanges(...comparableFields(from.fields, to.fields)),
    filesAdded: added.length,
    filesRemoved: removed.length,
    rows: rowChanges(counts),
  };
}

async function* countRows(
  ctx: Context,
  fields: Field[],
  removed: DataFile[],
  added: DataFile[],
): AsyncIterable<Count[]> {
  for (const files of [removed, added]) {
    const sign = files === removed ? -1 : 1;
    for await (const batch of readFilesBatches(ctx, files, fields)) {
      yield rowsOf(batch).map((row) => [JSON.stringify(row.map(valueToJson)), sign]);
    }
  }
}

async function* rowChanges(chunks: AsyncIterable<Count[]>): AsyncIterable<RowChange> {
  for await (const chunk of chunks) {
    for (const [key, count] of chunk) {
      const row = (JSON.parse(key) as ValueJson[]).map(valueFromJson);
      for (let left = Math.abs(count); left > 0; left--) yield { change: count > 0 ? 'added' : 'removed', row };
    }
  }
}

function schemaChanges(before: Field[], after: Field[]): TableChange[] {
  const old = new Map(before.map((field) => [field.id, field]));
  const kept = new Set(after.map((field) => field.id));
  const dropped = before
    .filter(({ id }) => !kept.has(id))
    .map(({ name }): TableChange => ({ kind: 'drop_column', column: name, description: `Dropped column ${name}` }));
  const changes = [...dropped, ...after.flatMap((field) => columnChanges(old.get(field.id), field))];
  const oldOrder = [...old.keys()].filter((id) => kept.has(id));
  const newOrder = [...kept].filter((id) => old.has(id));
  if (oldOrder.join() !== newOrder.join())
    changes.push({ kind: 'reorder_columns', description: 'Reordered the columns' });
  return changes;
}

function columnChanges(old: PlacedField | undefined, field: PlacedField): TableChange[] {
  const { name, type, required } = field;
  const change = (kind: TableChange['kind'], description: string): TableChange => ({ kind, column: name, description });
  const newType = formatColumnType(type);
  if (!old) return [change('add_column', `Added column ${name} (${newType})`)];
  const oldType = formatColumnType(old.type);
  const changes: TableChange[] = [];
  if (ownNameOf(old) !== ownNameOf(field))
    changes.push(change('rename_column', `Renamed column ${old.name} to ${name}`));
  if (oldType !== newType && !isNestedType(type))
    changes.push(change('retype_column', `Changed column ${name} from ${oldType} to ${newType}`));
  if (old.required && !required) changes.push(change('relax_column', `Made column ${name} optional`));
  if (!old.required && required) changes.push(change('require_column', `Made column ${name} required`));
  return changes;
}
