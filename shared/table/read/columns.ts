import { nearest } from '../../contract/finding.js';
import type { Field } from '../../core/column-type.js';
import { UsageError } from '../../core/errors.js';
import { isLineageColumn } from '../../core/lineage.js';
import { allFields, rowFields } from '../../core/nested-type.js';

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

/** An exact match comes first. Otherwise case is ignored, as in SQL. A struct's field is named by its path. */
export function fieldNamed(fields: Field[], name: string): Field {
  const among = (some: Field[]): Field | undefined =>
    some.find((field) => field.name === name) ?? some.find((field) => field.name.toLowerCase() === name.toLowerCase());
  const found = among(fields) ?? among(rowFields(fields));
  if (found) return found;
  const list = allFields(fields).find(
    (field) => ['list', 'map'].includes(field.type.kind) && name.startsWith(`${field.name}.`),
  );
  const names = rowFields(fields).map((field) => field.name);
  throw new UsageError(
    'unknown_column',
    list
      ? `"${name}" is inside the ${list.type.kind} ${list.name}, so it has no single value in a row. Use: lakegate sql`
      : `This version of the table has no column "${name}". Did you mean "${nearest(name, names)}"?`,
  );
}
