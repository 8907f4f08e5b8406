import type { ColumnType, Value } from '../../../shared/core/column-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import { harmless } from '../../../shared/core/wording.js';

export interface NamedType {
  name: string;
  type: ColumnType;
}

/** Joined by hand, since an object would move a column named "2026" to the front. */
export function jsonRowFormatter(columns: NamedType[]): (row: Value[]) => string {
  const keys = columns.map(({ name }) => `${JSON.stringify(name)}:`);
  return (row) =>
    harmless(
      `{${columns.map(({ type }, index) => keys[index] + JSON.stringify(printValue(type, row[index]))).join(',')}}`,
    );
}

export function formatJsonRows(columns: NamedType[], rows: Value[][]): string {
  const format = jsonRowFormatter(columns);
  return rows.map((row) => `${format(row)}\n`).join('');
}
