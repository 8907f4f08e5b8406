import type { Contract, ContractColumn } from '../../contract/model.js';
import { storedColumns } from '../../contract/protection.js';
import { formatColumnType, type ColumnType, type Field } from '../../core/column-type.js';
import { DELIVERY_ORDER, isLineageColumn, LINEAGE_COLUMNS } from '../../core/lineage.js';
import { tableFields, type TableMetadata } from '../metadata.js';
import { addedColumnIds } from '../properties.js';
import { hiddenFields } from './hidden-columns.js';

/** What a contract's text does not say about the columns that it continues. */
export interface Continuity {
  /** An earlier version's columns, and those of them that files added. A column of such a name takes that field id again. */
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

type WantedColumn = Omit<Field, 'id'>;

interface Planning extends Findings, Continuity {
  metadata: TableMetadata;
  hidden: Field[];
  /** True if any snapshot ever had rows, even if the table is now empty, since old snapshots can be restored. */
  hadData: boolean;
  lastColumnId: number;
}

/** The columns that the table must have under this contract: the contract's, those that files added, then lineage. */
export function planColumns(metadata: TableMetadata, contract: Contract, continuity: Continuity = {}): ColumnPlan {
  const planning: Planning = {
    ...continuity,
    metadata,
    hidden: hiddenFields(metadata),
    hadData: metadata['last-sequence-number'] > 0,
    lastColumnId: metadata['last-column-id'],
    changes: [],
    refusals: [],
  };
  const before = tableFields(metadata);
  const columns = storedColumns(contract);
  const matches = matchColumns(planning, before, columns);
  const named = columns.map((column) => planColumn(planning, column, matches.get(column.name)));
  const added = planAddedColumns(planning, before, named, [...matches.values()]);

  const claimed = new Set([...matches.values(), ...added].map(({ id }) => id));
  const unnamed = before.filter(({ id }) => !claimed.has(id));
  const lineage = lineageColumns(contract).map(
    (column) => before.find((field) => field.name === column.name) ?? addColumn(planning, column),
  );
  const dropped = unnamed.filter((field) => !lineage.includes(field));
  const fields = [...named, ...added, ...lineage];

  for (const field of dropped) dropColumn(planning, field);
  for (const column of columns) checkRename(planning, column, matches, dropped);
  for (const field of added) checkSpelling(planning, field, named);
  noteReordering(planning, before, fields);
  const { changes, refusals, lastColumnId } = planning;
  return { fields, lastColumnId, addedIds: added.map((field) => field.id), changes, refusals };
}

/** The table column that each contract column continues. Once a rename is done, its `renamed_from` is ignored. */
function matchColumns({ restore, hidden }: Planning, before: Field[], columns: ContractColumn[]): Map<string, Field> {
  const byId = new Map([...hidden, ...before].map((field) => [field.id, field]));
  const matches = new Map<string, Field>();
  for (const fields of [restore?.fields ?? [], before]) {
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
function planAddedColumns(planning: Planning, before: Field[], named: Field[], matched: Field[]): Field[] {
  const { metadata, restore, hidden } = planning;
  const addedIds = addedColumnIds(metadata);
  const present = before.filter((field) => addedIds.includes(field.id) && !matched.includes(field));
  if (!restore) return present;
  const added: Field[] = [];
  for (const { id, name } of [...restore.added, ...present]) {
    const isRival = (other: Field): boolean => other.id === id || other.name.toLowerCase() === name.toLowerCase();
    const old = [...before, ...hidden].find((field) => field.id === id);
    if (!old || matched.includes(old) || [...named, ...added].some(isRival)) continue;
    added.push(planColumn(planning, { name, type: old.type, required: false }, old));
  }
  return added;
}

function lineageColumns(contract: Contract): WantedColumn[] {
  const always = LINEAGE_COLUMNS.map((column) => ({ ...column, required: true }));
  if (contract.write.mode !== 'upsert') return always;
  return [...always, { name: DELIVERY_ORDER, type: { kind: 'string' }, required: false }];
}

function planColumn(planning: Planning, wanted: WantedColumn, old: Field | undefined): Field {
  const { name, type, description } = wanted;
  if (!old) return addColumn(planning, { name, type, required: wanted.required, description });
  const required = wanted.required && planning.isFilled?.get(old.id) !== false;
  const field = { id: old.id, name, type, required, description };
  if (planning.hidden.includes(old)) {
    const description = `Restore column ${name} (${formatColumnType(type)})`;
    planning.changes.push({ kind: 'restore_column', column: name, description });
  } else {
    changeColumn(planning, old, field);
  }
  return formatColumnType(old.type) === formatColumnType(type) ? field : changeType(planning, field, old.type);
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

function addColumn(planning: Planning, column: WantedColumn): Field {
  const { name, type, required } = column;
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
  return { id: ++planning.lastColumnId, ...column };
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
    return { ...field, id: ++planning.lastColumnId };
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

function dropColumn(planning: Planning, { id, name }: Field): void {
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
function checkRename(planning: Planning, column: ContractColumn, matches: Map<string, Field>, dropped: Field[]): void {
  const { name, renamedFrom } = column;
  const isRestored = planning.restore?.fields.some((field) => field.name === name || field.name === renamedFrom);
  if (renamedFrom === undefined || !planning.hadData || isRestored) return;
  const lost = dropped.map((field) => field.name).filter((droppedName) => !isLineageColumn(droppedName));
  if (lost.includes(renamedFrom)) {
    planning.refusals.push(
      `Column ${renamedFrom} cannot be renamed to ${name}: the table has both. ` +
        `Drop ${name} in one contract and rename in the next, or remove \`renamed_from\`.`,
    );
  }
  const everExisted = planning.metadata.schemas.some(({ fields }) => fields.some((old) => old.name === renamedFrom));
  if (!matches.has(name) && !everExisted && lost.length > 0) {
    planning.refusals.push(
      `Column ${name} is renamed from ${renamedFrom}, which the table never had, while ${lost.join(', ')} would be ` +
        'dropped. Correct `renamed_from`, or remove it.',
    );
  }
}

/** Most engines ignore case, and could not tell the two apart. */
function checkSpelling(planning: Planning, added: Field, named: Field[]): void {
  const twin = named.find((field) => field.name.toLowerCase() === added.name.toLowerCase());
  if (!twin) return;
  planning.refusals.push(
    `Column ${twin.name} clashes with ${added.name}, which a file added to the table. ` +
      `Spell it the same way, or give it \`renamed_from: ${added.name}\`.`,
  );
}

function noteReordering(planning: Planning, before: Field[], after: Field[]): void {
  const positions = new Map(before.map((field, index) => [field.id, index]));
  const order = after.flatMap((field) => positions.get(field.id) ?? []);
  if (order.every((position, index) => index === 0 || order[index - 1] < position)) return;
  planning.changes.push({ kind: 'reorder_columns', description: 'Reorder the columns' });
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
  /** The column's name after the change, where one column is concerned. */
  column?: string;
  description: string;
}

/** The changes, warnings and refusals of a step of evolution. Each refusal gives the reason and the remedy. */
export interface Findings {
  changes: TableChange[];
  refusals: string[];
}
