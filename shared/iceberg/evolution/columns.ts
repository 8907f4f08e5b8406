import type { Contract } from '../../contract/model.js';
import { storedColumns } from '../../contract/protection.js';
import { formatColumnType, isNestedType, type ColumnType, type Field } from '../../core/column-type.js';
import { DELIVERY_ORDER, isLineageColumn, LINEAGE_COLUMNS } from '../../core/lineage.js';
import { allFields, childFields, childrenOf, storedType, withChildren, withNewIds } from '../../core/nested-type.js';
import { tableFields, type TableMetadata } from '../metadata.js';
import { addedColumnIds } from '../properties.js';
import { fieldsOf } from '../schema.js';
import { everFields } from './hidden-columns.js';

/** What a contract's text does not say about the columns that it continues. */
export interface Continuity {
  /** An earlier version's columns, and the columns and nested fields that files added. A column of such a name takes that field id again. */
  restore?: { fields: Field[]; added: Field[] };
  /**
   * By field id, for a column that the contract may require although the table has data: whether every row has a value.
   * If not, files must have one, and the table's column stays optional.
   */
  isFilled?: ReadonlyMap<number, boolean>;
}

interface ColumnPlan extends Findings {
  fields: Field[];
  lastColumnId: number;
  addedIds: number[];
}

type WantedColumn = Omit<Field, 'id'> & { renamedFrom?: string };

interface Planning extends Findings, Continuity {
  metadata: TableMetadata;
  /** True if any snapshot ever had rows, even if the table is now empty, since old snapshots can be restored. */
  hadData: boolean;
  lastColumnId: number;
  addedIds: number[];
}

/** The table's columns, or the fields inside one of them, which change by the same rules. */
interface Level {
  /** What comes before a name in its path, now and before this change. */
  prefix: string;
  oldPrefix: string;
  before: Field[];
  /** With those that were dropped. */
  ever: Field[];
  /** In a revert, those of the earlier version. */
  restored: Field[];
}

/** The columns that the table must have under this contract: the contract's, those that files added, then lineage. */
export function planColumns(metadata: TableMetadata, contract: Contract, continuity: Continuity = {}): ColumnPlan {
  const planning: Planning = {
    ...continuity,
    metadata,
    hadData: metadata['last-sequence-number'] > 0,
    lastColumnId: metadata['last-column-id'],
    addedIds: [],
    changes: [],
    refusals: [],
  };
  const [before, ever, restored] = [tableFields(metadata), everFields(metadata), continuity.restore?.fields ?? []];
  const columns = storedColumns(contract).map((column) => ({ ...column, type: storedType(column.type) }));
  const level = { prefix: '', oldPrefix: '', before, ever, restored };
  const fields = planLevel(planning, level, columns, lineageColumns(contract));
  const { changes, refusals, lastColumnId, addedIds } = planning;
  return { fields, lastColumnId, addedIds, changes, refusals };
}

function planLevel(planning: Planning, level: Level, columns: WantedColumn[], last: WantedColumn[] = []): Field[] {
  const { before } = level;
  const matches = matchColumns(level, columns);
  const named = columns.map((column) => planColumn(planning, level, column, matches.get(column.name)));
  const added = planAddedColumns(planning, level, named, [...matches.values()]);
  planning.addedIds.push(...added.map(({ id }) => id));

  const claimed = new Set([...matches.values(), ...added].map(({ id }) => id));
  const unnamed = before.filter(({ id }) => !claimed.has(id));
  const lineage = last.map(
    (column) => before.find((field) => field.name === column.name) ?? addColumn(planning, level, column),
  );
  const dropped = unnamed.filter((field) => !lineage.includes(field));
  const fields = [...named, ...added, ...lineage];

  for (const { id, name } of dropped) dropColumn(planning, id, level.oldPrefix + name);
  for (const column of columns) checkRename(planning, level, column, matches, dropped);
  for (const field of added) checkSpelling(planning, level, field, named);
  noteReordering(planning, level, fields);
  return fields;
}

/** The table column that each contract column continues. Once a rename is done, its `renamed_from` is ignored. */
function matchColumns({ before, ever, restored }: Level, columns: WantedColumn[]): Map<string, Field> {
  const byId = new Map([...ever, ...before].map((field) => [field.id, field]));
  const matches = new Map<string, Field>();
  for (const fields of [restored, before]) {
    const claimed = new Set([...matches.values()].map(({ id }) => id));
    const free = fields.filter(({ id }) => !claimed.has(id));
    const byName = new Map<string | undefined, Field | undefined>(free.map(({ name, id }) => [name, byId.get(id)]));
    for (const { name, renamedFrom } of columns) {
      const field = matches.get(name) ?? byName.get(name) ?? byName.get(renamedFrom);
      if (field) matches.set(name, field);
    }
  }
  return matches;
}

/** The columns that files brought stay without being named. In a revert, one gives way to a restored namesake. */
function planAddedColumns(planning: Planning, level: Level, named: Field[], matched: Field[]): Field[] {
  const { metadata, restore } = planning;
  const { before, ever } = level;
  const addedIds = addedColumnIds(metadata);
  const present = before.filter((field) => addedIds.includes(field.id) && !matched.includes(field));
  if (!restore) return present;
  const added: Field[] = [];
  for (const { id, name } of [...restore.added, ...present]) {
    const isRival = (other: Field): boolean => other.id === id || other.name.toLowerCase() === name.toLowerCase();
    const old = [...before, ...ever].find((field) => field.id === id);
    if (!old || matched.includes(old) || [...named, ...added].some(isRival)) continue;
    added.push(planColumn(planning, level, { name, type: old.type, required: false }, old));
  }
  return added;
}

function lineageColumns(contract: Contract): WantedColumn[] {
  const always = LINEAGE_COLUMNS.map((column) => ({ ...column, required: true }));
  if (contract.write.mode !== 'upsert') return always;
  return [...always, { name: DELIVERY_ORDER, type: { kind: 'string' }, required: false }];
}

function planColumn(planning: Planning, level: Level, wanted: WantedColumn, old: Field | undefined): Field {
  const { name, type, description } = wanted;
  if (!old) return addColumn(planning, level, { name, type, required: wanted.required, description });
  const required = wanted.required && planning.isFilled?.get(old.id) !== false;
  // Messages name a nested field by its path.
  const field = { id: old.id, name: level.prefix + name, type, required, description };
  const isRestored = !level.before.includes(old);
  if (isRestored) {
    const description = `Restore column ${field.name} (${formatColumnType(type)})`;
    planning.changes.push({ kind: 'restore_column', column: field.name, description });
  } else {
    changeColumn(planning, { ...old, name: level.prefix + old.name }, field);
  }
  if (!isSameShape(old.type, type)) return { ...changeType(planning, field, old.type), name };
  const changeCount = planning.changes.length;
  const planned = planInside(planning, levelInside(level, name, old), type);
  // What a restored column leaves out was not shown before either.
  if (isRestored) planning.changes.push(...planning.changes.splice(changeCount).filter(changesType));
  return { ...field, name, type: planned };
}

/** Whether the two are one type, or differ only in the fields inside. Iceberg lets no map change its key. */
function isSameShape(from: ColumnType, to: ColumnType): boolean {
  if (from.kind === 'map' && to.kind === 'map') return isSameShape(from.key, to.key);
  return isNestedType(from) ? from.kind === to.kind : formatColumnType(from) === formatColumnType(to);
}

function changesType({ kind }: TableChange): boolean {
  return kind === 'widen_column' || kind === 'retype_column';
}

function levelInside({ prefix, oldPrefix, ever, restored }: Level, name: string, old: Field): Level {
  const inside = (fields: Field[]): Field[] =>
    fields.flatMap(({ id, type }) => (id === old.id ? childFields(type) : []));
  return {
    prefix: `${prefix}${name}.`,
    oldPrefix: `${oldPrefix}${old.name}.`,
    before: childFields(old.type),
    ever: inside(ever),
    restored: inside(restored),
  };
}

function planInside(planning: Planning, level: Level, type: ColumnType): ColumnType {
  if (!isNestedType(type)) return type;
  const wanted = childrenOf(type).map((child, index) => ({ ...child, required: type.kind === 'map' && index === 0 }));
  const planned = planLevel(planning, level, wanted);
  return withChildren(
    type,
    planned.map((child) => ({ id: child.id, name: child.name, type: child.type })),
  );
}

function changeColumn(planning: Planning, old: Field, field: Field): void {
  const { name, required, description } = field;
  if (old.description !== description) {
    planning.changes.push({ kind: 'description', column: name, description: `Change the description of ${name}` });
  }
  if (old.name !== name) {
    planning.changes.push({ kind: 'rename_column', column: name, description: `Rename column ${old.name} to ${name}` });
  }
  if (old.required !== required) changeRequired(planning, field);
}

function addColumn(planning: Planning, { prefix }: Level, column: WantedColumn): Field {
  const { type, required } = column;
  const name = prefix + column.name;
  if (required && planning.hadData) {
    planning.refusals.push(
      `Column ${name} cannot be added as required: rows already loaded have no value for it. ` +
        'Leave out `required`, and set `max_null_share: 0` to demand a value in new files.',
    );
  }
  planning.changes.push({
    kind: 'add_column',
    column: name,
    description: `Add column ${name} (${formatColumnType(type)})`,
  });
  return { ...column, ...newIds(planning, type) };
}

function newIds(planning: Planning, type: ColumnType): Pick<Field, 'id' | 'type'> {
  const nextId = (): number => ++planning.lastColumnId;
  return { id: nextId(), type: withNewIds(type, nextId) };
}

function changeRequired(planning: Planning, { id, name, required }: Field): void {
  if (!required) {
    planning.changes.push({ kind: 'relax_column', column: name, description: `Make column ${name} optional` });
  } else if (!planning.hadData || planning.isFilled?.get(id)) {
    planning.changes.push({ kind: 'require_column', column: name, description: `Make column ${name} required` });
  } else {
    planning.refusals.push(
      `Column ${name} cannot become required: rows already loaded may have no value for it. ` +
        'Leave out `required`, and set `max_null_share: 0` to demand a value in new files.',
    );
  }
}

function changeType(planning: Planning, field: Field, oldType: ColumnType): Field {
  const { name } = field;
  const fromTo = `from ${formatColumnType(oldType)} to ${formatColumnType(field.type)}`;
  if (!isWidening(oldType, field.type)) {
    if (planning.hadData) {
      planning.refusals.push(
        `Column ${name} cannot change ${fromTo}: stored values would be misread. Only int to long, float to double, ` +
          'json to string and a greater decimal precision are possible. Keep the type, or add a column under a new name.',
      );
    }
    planning.changes.push({ kind: 'retype_column', column: name, description: `Change column ${name} ${fromTo}` });
    // Iceberg lets no id change its type like this. With no rows to lose, a new column can take the name.
    return { ...field, ...newIds(planning, field.type) };
  }
  if (oldType.kind === 'float' && planning.hadData && isPartitionSource(planning.metadata, field.id)) {
    planning.refusals.push(
      `Column ${name} cannot change ${fromTo}: the table is or was partitioned by it, and a value such as 0.1 ` +
        'would fall in another partition than before. Keep the type, or add a column under a new name.',
    );
  }
  planning.changes.push({ kind: 'widen_column', column: name, description: `Widen column ${name} ${fromTo}` });
  return field;
}

function isWidening(from: ColumnType, to: ColumnType): boolean {
  if (from.kind === 'decimal' && to.kind === 'decimal') return to.scale === from.scale && to.precision > from.precision;
  return ['int>long', 'float>double', 'json>string'].includes(`${from.kind}>${to.kind}`);
}

function dropColumn(planning: Planning, id: number, name: string): void {
  if (planning.hadData && isPartitionSource(planning.metadata, id)) {
    planning.refusals.push(
      `Column ${name} cannot be dropped: the table is or was partitioned by it, and engines fail on a partition ` +
        'spec whose column is gone. Keep it in the contract with `may_be_absent: true`.',
    );
  }
  planning.changes.push({ kind: 'drop_column', column: name, description: `Drop column ${name}` });
}

function isPartitionSource(metadata: TableMetadata, fieldId: number): boolean {
  return metadata['partition-specs'].some((spec) => spec.fields.some((field) => field['source-id'] === fieldId));
}

/** A `renamed_from` that did not take effect must not quietly cost a column its values. */
function checkRename(
  planning: Planning,
  level: Level,
  column: WantedColumn,
  matches: Map<string, Field>,
  dropped: Field[],
): void {
  const { name, renamedFrom } = column;
  const isRestored = level.restored.some((field) => field.name === name || field.name === renamedFrom);
  if (renamedFrom === undefined || !planning.hadData || isRestored) return;
  const lost = dropped.map((field) => field.name).filter((droppedName) => !isLineageColumn(droppedName));
  if (lost.includes(renamedFrom)) {
    planning.refusals.push(
      `Column ${level.oldPrefix}${renamedFrom} cannot be renamed to ${name}: the table has both. ` +
        `Drop ${name} in one contract and rename in the next, or remove \`renamed_from\`.`,
    );
  }
  const past = allFields(planning.metadata.schemas.flatMap(fieldsOf));
  const everExisted = past.some((old) => old.name === level.oldPrefix + renamedFrom);
  if (!matches.has(name) && !everExisted && lost.length > 0) {
    planning.refusals.push(
      `Column ${level.prefix}${name} is renamed from ${renamedFrom}, which the table never had, while ${lost.join(', ')} would be ` +
        'dropped. Correct `renamed_from`, or remove it.',
    );
  }
}

/** Most engines ignore case, and could not tell the two apart. */
function checkSpelling(planning: Planning, { prefix }: Level, added: Field, named: Field[]): void {
  const twin = named.find((field) => field.name.toLowerCase() === added.name.toLowerCase());
  if (!twin) return;
  planning.refusals.push(
    `Column ${prefix}${twin.name} clashes with ${added.name}, which a file added to the table. ` +
      `Spell it the same way, or give it \`renamed_from: ${added.name}\`.`,
  );
}

function noteReordering(planning: Planning, { prefix, before }: Level, after: Field[]): void {
  const positions = new Map(before.map((field, index) => [field.id, index]));
  const order = after.flatMap((field) => positions.get(field.id) ?? []);
  if (order.every((position, index) => index === 0 || order[index - 1] < position)) return;
  const column = prefix.slice(0, -1);
  const change = column
    ? { column, description: `Reorder the fields of ${column}` }
    : { description: 'Reorder the columns' };
  planning.changes.push({ kind: 'reorder_columns', ...change });
}

export interface TableChange {
  kind:
    | 'add_column'
    | 'rename_column'
    | 'drop_column'
    | 'restore_column'
    | 'reorder_columns'
    | 'widen_column'
    | 'retype_column'
    | 'relax_column'
    | 'require_column'
    | 'description'
    | 'partitioning'
    | 'identifier_fields'
    | 'retention';
  /** The column's name after the change, where one column is concerned. For a nested field, its path. */
  column?: string;
  description: string;
}

/** The changes, warnings and refusals of a step of evolution. Each refusal gives the reason and the remedy. */
export interface Findings {
  changes: TableChange[];
  refusals: string[];
}
