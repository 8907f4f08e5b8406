import type { ColumnBatch } from '../../core/batch.js';
import { formatColumnType, isNestedType, type Field, type Value } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import { MB } from '../../core/limits.js';
import { comparableFields, ownNameOf, type PlacedField } from '../../core/nested-type.js';
import { valueText } from '../../core/value-text.js';
import { rowsOf, takeRows } from '../../core/vectors.js';
import { valueFromJson, valueToJson, type ValueJson } from '../../iceberg/data-file-json.js';
import type { TableChange } from '../../iceberg/evolution/evolve.js';
import type { Snapshot } from '../../iceberg/metadata.js';
import { selectsVersion, type VersionSelector } from '../../iceberg/resolve-snapshot.js';
import type { Context } from '../../ledger/context.js';
import { loadTable } from '../catalog.js';
import { chooseFields, type ColumnChoice } from './columns.js';
import { readDeletes, readFilesBatches, readStoredBatches } from './lake-file.js';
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
  /** As the later of the two versions has them. A column whose type a rebuild has changed is text. */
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
  const [earlier, later] = from.position > to.position ? [to, from] : [from, to];
  // A field's type only widens, so the later columns can read the files of both. A rebuild makes a new field instead.
  const chosen = chooseFields(later.fields, options);
  const replaced = chosen.map((field) => replacedBy(field, earlier.fields, later.fields));
  const isText = replaced.map(Boolean);
  const fieldsOf = (version: typeof from): Field[] =>
    version === later ? chosen : chosen.map((field, at) => replaced[at] ?? field);
  const { added, removed } = await fileIndexOf(ctx, metadata).changedFiles(from.snapshot, to.snapshot);
  const [before, after] = [removed, added].map((files) => new Map(files.map((file) => [file.location, file])));
  const sides = [
    { files: removed, others: after, fields: fieldsOf(from), sign: -1 },
    { files: added, others: before, fields: fieldsOf(to), sign: 1 },
  ];
  const counts = netCounts(countRows(ctx, sides, isText), ctx.scratch, options.memoryBytes ?? MEMORY_BYTES);
  return {
    from: from.snapshot,
    to: to.snapshot,
    warnings: [from, to].flatMap((version) => version.warning ?? []),
    fields: chosen.map((field, at) => (isText[at] ? { ...field, type: { kind: 'string' } } : field)),
    schemaChanges: schemaChanges(...comparableFields(from.fields, to.fields)),
    filesAdded: added.filter(({ location }) => !before.has(location)).length,
    filesRemoved: removed.filter(({ location }) => !after.has(location)).length,
    rows: rowChanges(counts),
  };
}

/** The field among `others` that has this one's name and another type, and that `own` lacks. */
function replacedBy({ id, name, type }: Field, others: Field[], own: Field[]): Field | undefined {
  if (others.some((other) => other.id === id)) return undefined;
  return others.find(
    (other) =>
      other.name === name &&
      formatColumnType(other.type) !== formatColumnType(type) &&
      !own.some((field) => field.id === other.id),
  );
}

interface Side {
  files: DataFile[];
  /** The other side's files, by location. A file that both have differs in its deletes. */
  others: Map<string, DataFile>;
  fields: Field[];
  sign: number;
}

/** Of a file that both sides have, only the rows that the other side deletes. */
async function* ownRows(ctx: Context, { files, others, fields }: Side): AsyncIterable<ColumnBatch> {
  yield* readFilesBatches(
    ctx,
    files.filter(({ location }) => !others.has(location)),
    fields,
  );
  for (const file of files) {
    const deletes = others.get(file.location)?.deletes;
    if (!deletes) continue;
    const gone = await readDeletes(ctx, deletes, file.rowCount);
    for await (const batch of readStoredBatches(ctx, [file], fields)) {
      const { first, rowCount, deleted } = batch;
      yield takeRows(
        batch,
        gone.within(first, rowCount).filter((row) => !deleted?.has(first + row)),
      );
    }
  }
}

async function* countRows(ctx: Context, sides: Side[], isText: boolean[]): AsyncIterable<Count[]> {
  for (const side of sides) {
    const { fields, sign } = side;
    const comparable = (value: Value, at: number): ValueJson =>
      valueToJson(isText[at] && value !== null ? valueText(fields[at].type, value) : value);
    for await (const batch of ownRows(ctx, side)) {
      yield rowsOf(batch).map((row) => [JSON.stringify(row.map(comparable)), sign]);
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
    .filter((field) => !kept.has(field.id) && !replacedBy(field, after, before))
    .map(({ name }): TableChange => ({ kind: 'drop_column', column: name, description: `Dropped column ${name}` }));
  const changes = [
    ...dropped,
    ...after.flatMap((field) => columnChanges(old.get(field.id) ?? replacedBy(field, before, after), field)),
  ];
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
  if (oldType !== newType && (!isNestedType(type) || old.id !== field.id))
    changes.push(change('retype_column', `Changed column ${name} from ${oldType} to ${newType}`));
  if (old.required && !required) changes.push(change('relax_column', `Made column ${name} optional`));
  if (!old.required && required) changes.push(change('require_column', `Made column ${name} required`));
  return changes;
}
