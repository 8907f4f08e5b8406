import stringWidth from 'string-width';
import { clip, harmless } from '../../../shared/core/wording.js';
import type { Excerpt, ExcerptRow } from '../../../shared/operations/evidence/excerpt.js';
import { paint } from './output.js';

const CELL_LENGTH = 32;
const TEXT_LENGTH = 110;
const MAX_COLUMNS = 8;

/** A bad row starts with `>`, and its bad cells are underlined with `^`, so that both show without colour. */
export function formatExcerpt({ member, header, rows }: Excerpt): string {
  const all = header ? [header, ...rows] : rows;
  const shown = shownColumns(all, header?.cells.length ?? 0);
  const textsOf = ({ cells }: ExcerptRow): string[] => shown.map((at) => harmless(clip(cells[at] ?? '', CELL_LENGTH)));
  const table = all.filter(({ kind }) => kind === 'row').map(textsOf);
  const widths = shown.map((_, column) => Math.max(1, ...table.map((texts) => stringWidth(texts[column]))));
  const digits = Math.max(...all.map(({ line }) => String(line).length));

  const linesOf = (row: ExcerptRow): string[] => {
    const isBad = row.problems.length > 0;
    const gutter = `${isBad ? paint('red', '>') : ' '} ${paint('dim', `${String(row.line || '').padStart(digits)} |`)} `;
    if (row.kind !== 'row')
      return [gutter + paint(isBad ? 'red' : undefined, harmless(clip(row.cells.join(' | '), TEXT_LENGTH)))];
    const marked = shown.map((at) => row.problems.some(({ cell }) => cell === at));
    const plain = row === header ? 'bold' : undefined;
    const texts = textsOf(row);
    const cells = texts.map(
      (text, column) => paint(marked[column] ? 'red' : plain, text) + ' '.repeat(widths[column] - stringWidth(text)),
    );
    const carets = texts.map((text, column) =>
      '^'.repeat(marked[column] ? Math.max(1, stringWidth(text)) : 0).padEnd(widths[column]),
    );
    const underline = `  ${paint('dim', '|'.padStart(digits + 2))} ${paint('red', carets.join('  ').trimEnd())}`;
    return [(gutter + cells.join('  ')).trimEnd(), ...(marked.includes(true) ? [underline] : [])];
  };

  const total = header?.cells.length ?? 0;
  const note = shown.length < total ? [paint('dim', `  ${shown.length} of ${total} columns`)] : [];
  return [...(member === undefined ? [] : [paint('bold', harmless(member))]), ...all.flatMap(linesOf), ...note].join(
    '\n',
  );
}

/** Every column that has a bad cell, and as many of the first as there is room for. */
function shownColumns(rows: ExcerptRow[], count: number): number[] {
  const shown = new Set(rows.flatMap(({ problems }) => problems.flatMap(({ cell }) => cell ?? [])));
  for (let at = 0; at < count && shown.size < MAX_COLUMNS; at++) shown.add(at);
  return [...shown].sort((a, b) => a - b);
}
