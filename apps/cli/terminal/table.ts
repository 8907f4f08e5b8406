// Kept apart from output.ts: string-width is slow to load, and `check` prints no table.
import stringWidth from 'string-width';
import type { ColumnType, Value } from '../../../shared/core/column-type.js';
import { valueText } from '../../../shared/core/value-text.js';
import { clip, formatCount, harmless } from '../../../shared/core/wording.js';
import { paint, type Style } from './output.js';
import type { NamedType } from './rows.js';

export type Cell = string | number | undefined | { text: string; style?: Style; alignRight?: boolean };

type StyledCell = Exclude<Cell, string | number | undefined>;

const CELL_LENGTH = 60;
const NUMBER_KINDS = ['int', 'long', 'float', 'double', 'decimal'];

/** Aligns rows under their headings. Every cell is made harmless here, so callers pass vendors' text as it is. */
export function formatTable(headings: string[], rows: Cell[][]): string {
  const body = rows.map((row) => row.map(styledCell));
  const header = headings.map((text, column) =>
    styledCell({ text, style: 'dim', alignRight: body.some((row) => row[column].alignRight) }),
  );
  return align([header, ...body]);
}

/** One labelled value a line. Those that are undefined are left out. */
export function formatDetails(details: Record<string, Cell>): string {
  const present = Object.entries(details).filter(([, value]) => value !== undefined);
  return align(
    present.map(([text, value]) => [styledCell({ text, style: 'dim' }), { ...styledCell(value), alignRight: false }]),
  );
}

export function formatRowTable(columns: NamedType[], rows: Value[][]): string {
  return formatTable(
    columns.map(({ name }) => name),
    rows.map((row) => row.map((value, index) => cellOf(columns[index].type, value))),
  );
}

function cellOf(type: ColumnType, value: Value): Cell {
  const text = clip(valueText(type, value), CELL_LENGTH);
  return { text, style: value === null ? 'dim' : undefined, alignRight: NUMBER_KINDS.includes(type.kind) };
}

function styledCell(cell: Cell): StyledCell {
  if (typeof cell === 'number') return { text: formatCount(cell), alignRight: true };
  return typeof cell === 'object' ? { ...cell, text: harmless(cell.text) } : { text: harmless(cell ?? '') };
}

function align(rows: StyledCell[][]): string {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach(({ text }, column) => (widths[column] = Math.max(widths[column] ?? 0, stringWidth(text))));
  const pad = ({ text, style, alignRight }: StyledCell, column: number): string => {
    const gap = ' '.repeat(widths[column] - stringWidth(text));
    return alignRight ? gap + paint(style, text) : paint(style, text) + gap;
  };
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
