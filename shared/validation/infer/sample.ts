// The first pass over the samples: which tables and columns they have. Values are examined later.
import { nameKey } from '../../contract/columns.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { nameMatcher, normalizeName } from '../../readers/names.js';
import { readRecords } from '../../readers/file/read-records.js';
import { CellKind, type ReadOptions, type RecordBatch, type CellColumn } from '../../readers/records.js';
import { snakeCase } from '../columns/binder.js';
import { fieldsOf, cellText } from '../values/cells.js';
import type { DraftColumn } from './draft.js';

/** A sample, or one member of a zip. */
export interface Table {
  sample: FileSource;
  member: string | undefined;
  recordCount: number;
  last?: { line: number; fields: string[] };
}

interface SampleColumn {
  /** Every spelling that the samples use. */
  names: string[];
  nesting: Nesting<Table>;
}

export class SampleShape {
  readonly tables: Table[] = [];
  readonly columns: SampleColumn[] = [];
  readonly warnings: Problem[] = [];
  /** Those of the table that is being read, by its spelling. */
  private bound = new Map<string, SampleColumn>();

  async read(sample: FileSource, options: Omit<ReadOptions, 'wanted' | 'warn'>): Promise<void> {
    const warn = (warning: Problem): void => void this.warnings.push(warning);
    for await (const batch of readRecords(sample, { ...options, wanted: [], warn })) {
      const table = this.tableOf(sample, batch.member);
      this.bind(batch.columns.map(({ name }) => name).filter((name) => name !== '' && !this.bound.has(name)));
      for (const cells of batch.columns) {
        const column = this.bound.get(cells.name);
        if (column) noteNesting(column.nesting, cells, batch.rowCount, table);
      }
      table.recordCount += batch.rowCount + batch.misshapen.length;
      table.last = lastRecordOf(batch) ?? table.last;
    }
  }

  private tableOf(sample: FileSource, member: string | undefined): Table {
    const current = this.tables.at(-1);
    if (current?.sample === sample && current.member === member) return current;
    const table = { sample, member, recordCount: 0 };
    this.tables.push(table);
    this.bound = new Map();
    return table;
  }

  /** Names are matched to those of earlier tables as the validator will match them. */
  private bind(names: string[]): void {
    if (names.length === 0) return;
    const taken = new Set(this.bound.values());
    const free = this.columns.filter((column) => !taken.has(column));
    const { wanted } = nameMatcher(free)(names);
    names.forEach((name, position) => {
      const column = wanted[position] >= 0 ? free[wanted[position]] : { names: [], nesting: createNesting<Table>() };
      if (wanted[position] < 0) this.columns.push(column);
      if (!column.names.includes(name)) column.names.push(name);
      this.bound.set(name, column);
    });
  }
}

function lastRecordOf(batch: RecordBatch): Table['last'] {
  const row = batch.rowCount - 1;
  const misshapen = batch.misshapen.at(-1);
  if (misshapen && (row < 0 || misshapen.problem.line > batch.lines[row])) {
    return { line: misshapen.problem.line, fields: misshapen.fields };
  }
  return row < 0 ? undefined : { line: batch.lines[row], fields: fieldsOf(batch, row) };
}

/** What the samples hold at one key. */
export interface Nesting<Table> {
  seenIn: Set<Table>;
  /** The keys below. Undefined once a value has shown that this is no small object with fixed keys. */
  keys: Map<string, Nesting<Table>> | undefined;
}

/** With more keys than this, an object is more likely a map from ids than a group of columns. */
const MAX_KEYS = 30;
const MAX_DEPTH = 3;

export function createNesting<Table>(): Nesting<Table> {
  return { seenIn: new Set(), keys: new Map() };
}

export function noteNesting<Table>(nesting: Nesting<Table>, cells: CellColumn, rowCount: number, table: Table): void {
  nesting.seenIn.add(table);
  for (let row = 0; row < rowCount && nesting.keys; row++) {
    const text = cellText(cells, row);
    if (text !== '') noteValue(nesting, cells.kinds?.[row] === CellKind.Nested ? JSON.parse(text) : text, table, 1);
  }
}

function noteValue<Table>(nesting: Nesting<Table>, value: unknown, table: Table, depth: number): void {
  nesting.seenIn.add(table);
  const { keys } = nesting;
  if (value === null || !keys) return;
  const isObject = typeof value === 'object' && !Array.isArray(value) && depth <= MAX_DEPTH;
  if (!isObject) nesting.keys = undefined;
  for (const [key, inner] of isObject ? Object.entries(value) : []) {
    if (!keys.has(key) && !canNameColumn(key, [...keys.keys()])) return (nesting.keys = undefined);
    const below = keys.get(key) ?? createNesting<Table>();
    keys.set(key, below);
    noteValue(below, inner, table, depth + 1);
  }
}

/** A path could not tell apart two keys that differ only in case or punctuation. */
function canNameColumn(key: string, others: string[]): boolean {
  const name = normalizeName(key);
  return others.length < MAX_KEYS && /^\p{L}/u.test(name) && !others.some((other) => normalizeName(other) === name);
}

/** The places that become columns: the key itself (an empty path), or the leaves of the objects that it holds. */
export function leavesOf<Table>({ keys, seenIn }: Nesting<Table>): { path: string[]; seenIn: Set<Table> }[] {
  if (!keys?.size) return [{ path: [], seenIn }];
  return [...keys].flatMap(([key, below]) => leavesOf(below).map((leaf) => ({ ...leaf, path: [key, ...leaf.path] })));
}

/** The samples' columns under names that need no quoting in SQL, all as text for now. */
export function nameColumns({ columns, tables }: SampleShape): DraftColumn[] {
  const places = columns.flatMap(({ names, nesting }) =>
    leavesOf(nesting).map(({ path, seenIn }) => ({
      spellings: path.length === 0 ? names : [],
      keys: path.length === 0 ? names.map(nameKey) : [],
      path: path.length === 0 ? undefined : [names[0], ...path],
      mayBeAbsent: seenIn.size < tables.length,
      wish: snakeCase([names[0], ...path].join('_')),
    })),
  );
  // A header that is already a safe name keeps it, wherever it stands.
  const byPrecedence = places.toSorted(
    (a, b) => Number(b.spellings.includes(b.wish)) - Number(a.spellings.includes(a.wish)),
  );
  const taken = new Set<string>();
  const names = new Map(byPrecedence.map((place) => [place, claim(place.wish, taken)]));
  return places.map((place) => {
    const name = names.get(place) ?? place.wish;
    // Beside `_id`, a column `id` has to pin its spelling down.
    const hasRival = places.some((other) => other !== place && other.keys.includes(nameKey(name)));
    const aliases = hasRival
      ? [...new Set([...place.spellings, name])]
      : place.spellings.filter((spelling) => spelling !== name);
    return { name, type: 'string', aliases, path: place.path, mayBeAbsent: place.mayBeAbsent };
  });
}

/** A contract's names must differ by more than their underscores. */
function claim(wish: string, taken: Set<string>): string {
  for (let count = 1; ; count++) {
    const name = count === 1 ? wish : `${wish}_${count}`;
    const key = nameKey(name);
    if (taken.has(key)) continue;
    taken.add(key);
    return name;
  }
}
