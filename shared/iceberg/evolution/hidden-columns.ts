// A dropped column leaves the schema, but its values stay in the data files under its field id. A revert shows them again.
import type { Field } from '../../core/column-type.js';
import type { DataFile } from '../../core/data-file.js';
import type { Layout } from '../../core/layout.js';
import { tableFields, type TableMetadata } from '../metadata.js';
import { fieldsOf } from '../schema.js';

/** The columns that the table has dropped, each with its widest type. The one that was added last comes first. */
export function hiddenFields(metadata: TableMetadata): Field[] {
  const fields = new Map(metadata.schemas.flatMap(fieldsOf).map((field) => [field.id, field]));
  for (const { id } of tableFields(metadata)) fields.delete(id);
  return [...fields.values()].sort((a, b) => b.id - a.id);
}

/** How many rows of these files have a value in a column. */
export function valueCount(files: readonly DataFile[], id: number): number {
  return files.reduce((count, { rowCount, columns }) => {
    const stats = columns.find(({ fieldId }) => fieldId === id);
    return count + (stats ? rowCount - stats.nullCount : 0);
  }, 0);
}

/** The layout in which to rewrite these files, so that the values of dropped columns stay with their rows. */
export function withHiddenColumns(layout: Layout, metadata: TableMetadata, files: readonly DataFile[]): Layout {
  const shown = new Set(layout.fields.map(({ id }) => id));
  if (files.every(({ columns }) => columns.every(({ fieldId }) => shown.has(fieldId)))) return layout;
  const fields = [...layout.fields];
  const isTaken = (name: string): boolean => fields.some((field) => field.name.toLowerCase() === name.toLowerCase());
  for (const field of hiddenFields(metadata).filter(({ id }) => valueCount(files, id) > 0)) {
    // Delta and Hudi readers go by name, so a column keeps its own unless a later one has taken it.
    let { name } = field;
    while (isTaken(name)) name = `_dropped_${name}`;
    fields.push({ ...field, name, required: false });
  }
  return { ...layout, fields };
}
