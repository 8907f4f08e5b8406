import { nearest } from '../../contract/finding.js';
import type { Field } from '../../core/column-type.js';
import { UsageError } from '../../core/errors.js';
import { isLineageColumn } from '../../core/lineage.js';

export interface ColumnChoice {
  /** Names, in the order wanted. By default, all but lineage. */
  columns?: string[];
  /** Adds the lineage columns at the end. */
  lineage?: boolean;
}

export function chooseFields(fields: Field[], { columns, lineage }: ColumnChoice): Field[] {
  const chosen =
    columns?.map((name) => fieldNamed(fields, name)) ?? fields.filter(({ name }) => !isLineageColumn(name));
  return [...new Set([...chosen, ...fields.filter(({ name }) => lineage && isLineageColumn(name))])];
}

/** An exact match comes first. Otherwise case is ignored, as in SQL. */
export function fieldNamed(fields: Field[], name: string): Field {
  const found =
    fields.find((field) => field.name === name) ??
    fields.find((field) => field.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const names = fields.map((field) => field.name);
  throw new UsageError(
    'unknown_column',
    `This version of the table has no column "${name}". Did you mean "${nearest(name, names)}"?`,
  );
}
