// A dropped column or nested field leaves the schema, but its values stay in the data files under its field id. A revert
// shows them again.
import type { Field } from '../../core/column-type.js';
import { statsFor, type DataFile } from '../../core/data-file.js';
import { groupBy } from '../../core/group-by.js';
import type { Layout } from '../../core/layout.js';
import { allFields, childFields, withChildren } from '../../core/nested-type.js';
import { columnTypes, tableFields, type TableMetadata } from '../metadata.js';
import { fieldsOf } from '../schema.js';

/** Every column that the table has had, in its widest type, and each struct with every field that it has had. */
export function everFields(metadata: TableMetadata): Field[] {
  return merged(metadata.schemas.flatMap(fieldsOf));
}

function merged(versions: Field[]): Field[] {
  return [...groupBy(versions, ({ id }) => String(id)).values()].map((group) => {
    const last = group[group.length - 1];
    const ever = merged(group.flatMap(({ type }) => childFields(type)));
    const parts = childFields(last.type).flatMap(({ id }) => ever.filter((child) => child.id === id));
    return { ...last, type: withChildren(last.type, last.type.kind === 'struct' ? ever : parts) };
  });
}

/** Those of `ever` that are not shown. The one that was added last comes first. */
export function hiddenAmong(ever: Field[], shown: Field[]): Field[] {
  const ids = new Set(shown.map(({ id }) => id));
  return ever.filter(({ id }) => !ids.has(id)).sort((a, b) => b.id - a.id);
}

/** The columns and nested fields that the table has dropped, the latter named by their paths. */
export function hiddenFields(metadata: TableMetadata): Field[] {
  return hiddenAmong(allFields(everFields(metadata)), allFields(tableFields(metadata)));
}

/** How many values these files have in a column or a nested field. */
export function valueCount(files: readonly DataFile[], id: number): number {
  return files.reduce((count, { rowCount, columns }) => {
    const stats = statsFor(columns, id);
    return count + (stats ? (stats.valueCount ?? rowCount) - stats.nullCount : 0);
  }, 0);
}

/** The layout in which to rewrite these files, so that the values of dropped columns and fields stay with their rows. */
export function withHiddenColumns(layout: Layout, metadata: TableMetadata, files: readonly DataFile[]): Layout {
  const shownIds = new Set(allFields(layout.fields).map(({ id }) => id));
  if ([...columnTypes(metadata).keys()].every((id) => shownIds.has(id))) return layout;
  // In one pass, since asking for a column unpacks all of a file's statistics.
  const filled = new Set<number>();
  for (const { rowCount, columns } of files) {
    for (const { fieldId, valueCount = rowCount, nullCount } of columns) {
      if (!shownIds.has(fieldId) && valueCount > nullCount) filled.add(fieldId);
    }
  }
  if (filled.size === 0) return layout;
  return { ...layout, fields: withHidden(layout.fields, everFields(metadata), ({ id }) => filled.has(id)) };
}

function withHidden(shown: Field[], ever: Field[], hasValues: (field: Field) => boolean): Field[] {
  const fields = shown.map((field) => {
    const everType = ever.find(({ id }) => id === field.id)?.type ?? field.type;
    const children = withHidden(childFields(field.type), childFields(everType), hasValues);
    return { ...field, type: withChildren(field.type, children) };
  });
  return withDistinctNames(fields, hiddenAmong(ever, shown).filter(hasValues));
}

/** Delta and Hudi readers go by name, so a hidden field keeps its own unless a later one has taken it. */
function withDistinctNames(shown: Field[], hidden: Field[]): Field[] {
  const fields = [...shown];
  const isTaken = (name: string): boolean => fields.some((field) => field.name.toLowerCase() === name.toLowerCase());
  for (const field of hidden) {
    let { name } = field;
    while (isTaken(name)) name = `_dropped_${name}`;
    const type = withChildren(field.type, withDistinctNames([], childFields(field.type)));
    fields.push({ ...field, name, type, required: false });
  }
  return fields;
}
