import type { ColumnType, Value } from '../../../shared/core/column-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import { clip, harmless } from '../../../shared/core/wording.js';
import { formatTable, type Cell } from './table.js';

const CELL_LENGTH = 60;
const NUMBER_KINDS = ['int', 'long', 'float', 'double', 'decimal'];

interface NamedType {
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

export function formatRowTable(columns: NamedType[], rows: Value[][]): string {
  return formatTable(
    columns.map(({ name }) => name),
    rows.map((row) => row.map((value, index) => cellOf(columns[index].type, value))),
  );
}

function cellOf(type: ColumnType, value: Value): Cell {
  const text = clip(String(printValue(type, value)), CELL_LENGTH);
  return { text, style: value === null ? 'dim' : undefined, alignRight: NUMBER_KINDS.includes(type.kind) };
}
