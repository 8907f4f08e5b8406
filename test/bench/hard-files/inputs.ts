import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipArchive } from '../../support/archives.js';
import { workbookParts } from '../../support/xlsx.js';
import { literal, query } from '../convert/duckdb.js';
import { BENCH_DIR } from '../convert/inputs.js';
import { padded, seededRandom } from '../convert/values.js';

export const FOLDER = join(BENCH_DIR, 'hard-files');

async function cached(name: string, write: (path: string) => unknown) {
  const path = join(FOLDER, name);
  mkdirSync(FOLDER, { recursive: true });
  if (existsSync(path)) return path;
  await write(`${path}.draft`);
  renameSync(`${path}.draft`, path);
  return path;
}

/** `terms` are SQL over the row's number `i`. */
export function csvOf(name: string, rows: number, terms: string) {
  return cached(`${name}-${rows}.csv`, (path) =>
    query(`COPY (SELECT ${terms} FROM range(${rows}) AS t(i)) TO ${literal(path)} (FORMAT csv)`),
  );
}

/** Random letters where numbers belong. */
export function badCsvOf(names: string[], bytes: number, cellLength: number) {
  const { below } = seededRandom(1);
  const cell = () => String.fromCharCode(...Array.from({ length: cellLength }, () => 113 + below(10)));
  const rows = Math.ceil(bytes / names.length / (cellLength + 1));
  return { rows, text: [names, ...Array.from({ length: rows }, () => names.map(cell))].join('\n') };
}

export const SHEET_COLUMNS = ['a', 'b', 'c'];

/** Every cell is a text of its own, of 50 bytes. The zip is not deflated, which would add the same cost to both orders. */
export function workbookOf(rows: number, isShuffled: boolean) {
  return cached(`${isShuffled ? 'shuffled' : 'ordered'}-${rows}.xlsx`, (path) => {
    const { below } = seededRandom(1);
    const width = SHEET_COLUMNS.length;
    const numbers = Int32Array.from({ length: width * (rows + 1) }, (_, cell) => cell);
    for (let at = numbers.length - 1; isShuffled && at > 0; at--) {
      const other = below(at + 1);
      [numbers[at], numbers[other]] = [numbers[other], numbers[at]];
    }
    const items = new Array<string>(numbers.length).fill('');
    numbers.forEach((number, cell) => {
      const text =
        SHEET_COLUMNS[cell] ?? `Parcel ${padded(cell, 8)} was left with the neighbour at ${padded(cell % 997, 3)}`;
      items[number] = `<si><t>${text}</t></si>`;
    });
    const rowXml = (_: unknown, row: number) =>
      `<row>${SHEET_COLUMNS.map((_, at) => `<c t="s"><v>${numbers[width * row + at]}</v></c>`).join('')}</row>`;
    const parts = workbookParts([{ xml: Array.from({ length: rows + 1 }, rowXml).join('') }]);
    writeFileSync(
      path,
      zipArchive({ ...parts, 'xl/sharedStrings.xml': `<sst>${items.join('')}</sst>` }, { method: 0 }),
    );
  });
}
