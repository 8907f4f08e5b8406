// The first pass over the samples: which tables and columns they have. Values are examined later.
import { nameKey } from '../../contract/columns.js';
import { BadFileError } from '../../core/errors.js';
import { normalizeName } from '../../core/names.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { readRecords } from '../../readers/file/read-records.js';
import { nameMatcher } from '../../readers/names.js';
import { CellKind, type RecordBatch, type CellColumn } from '../../readers/records.js';
import { snakeCase } from '../columns/binder.js';
import { SkippedRows } from '../rules/skipped-rows.js';
import { cellText } from '../values/cells.js';
import type { DraftColumn, SampleOptions } from './draft.js';
import { Table } from './table.js';

interface SampleColumn {
  /** Every spelling that the samples use. */
  names: string[];
  /** Of a field that its name cannot find: the name is repeated, or there is none. */
  position?: number;
  /** Of a field of the record around the row. */
  path?: string[];
  nesting: Nesting<Table>;
}

/** A sample that cannot be read to its end. */
export class Unreadable extends Error {
  constructor(
    readonly sample: FileSource,
    override readonly cause: BadFileError,
  ) {
    super(cause.message);
  }
}

export async function readEach(samples: FileSource[], read: (sample: FileSource) => Promise<void>): Promise<void> {
  for (const sample of samples) {
    await read(sample).catch((error: unknown) => {
      throw error instanceof BadFileError ? new Unreadable(sample, error) : error;
    });
  }
}

/** With a `header`, sheets that have another are left out. */
export async function readShape(
  samples: FileSource[],
  sampleOptions: SampleOptions,
  header?: string[],
): Promise<SampleShape> {
  const shape = new SampleShape();
  await readEach(samples, (sample) => shape.read(sample, sampleOptions, header));
  return shape;
}

export function isSameHeader(a: string[], b: string[]): boolean {
  const keyOf = (names: string[]): string => names.map(normalizeName).filter(Boolean).sort().join();
  return keyOf(a) === keyOf(b);
}

export class SampleShape {
  readonly tables: Table[] = [];
  readonly columns: SampleColumn[] = [];
  readonly warnings: Problem[] = [];
  /** The columns of each table, by their name there or by their position. */
  readonly bound = new Map<Table, Map<string | number, SampleColumn>>();

  async read(sample: FileSource, sampleOptions: SampleOptions, header?: string[]): Promise<void> {
    const warn = (warning: Problem): void => void this.warnings.push(warning);
    const skipped = new SkippedRows(sampleOptions.format, [], { skipped: 0 });
    // With no header, the field of the record's type is left out, so the others need their positions.
    const byPosition = sampleOptions.format.records !== undefined && sampleOptions.format.headerRows === 0;
    for await (const records of readRecords(sample, { ...sampleOptions, wanted: [], allowsOtherColumns: true, warn })) {
      if (
        header &&
        records.sheet !== undefined &&
        !isSameHeader(
          header,
          records.columns.map(({ name }) => name),
        )
      )
        continue;
      const batch = skipped.byType(records);
      const table = this.tableOf(sample, batch);
      table.add(batch);
      const bound = this.bound.get(table)!;
      const keys = keysOf(batch, byPosition);
      this.bind(bound, keys.filter((key) => key !== undefined && !bound.has(key)) as (string | number)[], batch);
      keys.forEach((key, at) => {
        if (key !== undefined) noteNesting(bound.get(key)!.nesting, batch.columns[at], batch.rowCount, table);
      });
    }
  }

  private tableOf(sample: FileSource, batch: RecordBatch): Table {
    const current = this.tables.at(-1);
    if (current?.sample === sample && current.member === batch.member && current.sheet === batch.sheet) return current;
    const table = new Table(sample, batch);
    this.tables.push(table);
    this.bound.set(table, new Map());
    return table;
  }

  /** Names are matched to those of earlier tables as the validator will match them. */
  private bind(bound: Map<string | number, SampleColumn>, keys: (string | number)[], { columns }: RecordBatch): void {
    if (keys.length === 0) return;
    const taken = new Set(bound.values());
    const free = this.columns.filter((column) => !taken.has(column) && column.position === undefined);
    const { wanted } = nameMatcher(free)(keys.map((key) => (typeof key === 'string' ? key : '')));
    keys.forEach((key, at) => {
      const [name, position] = typeof key === 'string' ? [key] : [columns[key - 1].name || `field ${key}`, key];
      const known = position ? this.columns.find((column) => column.position === position) : free[wanted[at]];
      const path = columns.find((cells) => cells.name === key)?.path;
      const column = known ?? { names: [], position, path, nesting: createNesting<Table>() };
      if (!known) this.columns.push(column);
      if (!column.names.includes(name)) column.names.push(name);
      bound.set(key, column);
    });
  }
}

/** For each field its name, or its position where that is needed. Undefined for one that gets no column. */
function keysOf(batch: RecordBatch, byPosition: boolean): (string | number | undefined)[] {
  const { columns, rowCount, isGrid, delimiter } = batch;
  const counts = new Map<string, number>();
  for (const { name } of columns) counts.set(name, (counts.get(name) ?? 0) + 1);
  return columns.map((cells, at) => {
    if (cells.isRecordType) return undefined;
    if (cells.name !== '') return isGrid && (byPosition || counts.get(cells.name)! > 1) ? at + 1 : cells.name;
    let filled = 0;
    for (let row = 0; isGrid && row < rowCount; row++) if (cellText(cells, row).trim() !== '') filled++;
    // A few values past the header's last name are more likely rows that a stray delimiter has shifted.
    const mayBeShifted = delimiter !== undefined && columns.slice(at).every(({ name }) => name === '');
    return filled > (mayBeShifted ? rowCount / 2 : 0) ? at + 1 : undefined;
  });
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

const UNNAMED = 'This field has values but no name. Name it, or remove it and set new_columns to ignore.';

/** The samples' columns under names that need no quoting in SQL, all as text for now. `isNested` keeps objects whole. */
export function nameColumns(
  { columns, tables, bound }: SampleShape,
  isNested: boolean,
): {
  columns: DraftColumn[];
  nameAt: (table: Table, at: number) => string | undefined;
} {
  const isNumbered = tables.every(({ names }) => names[0] === 'field 1');
  const places = columns.flatMap(({ names, position, nesting, path: start }) =>
    leavesOf(isNested ? { ...nesting, keys: undefined } : nesting).map(({ path, seenIn }) => ({
      nesting,
      position,
      doubt: position && tables.some((table) => table.names[position - 1] === '') ? UNNAMED : undefined,
      spellings:
        path.length === 0 && !position && !start
          ? names.filter((name) => !isNumbered || !/^field \d+$/.test(name))
          : [],
      keys: path.length === 0 && !position && !start ? names.map(nameKey) : [],
      path: path.length === 0 ? start : [...(start ?? [names[0]]), ...path],
      mayBeAbsent: seenIn.size < tables.length,
      wish: snakeCase([start?.length === 2 ? `parent_${start[1]}` : names[0], ...path].join('_')),
    })),
  );
  // A header that is already a safe name keeps it, wherever it stands.
  const byPrecedence = places.toSorted(
    (a, b) => Number(b.spellings.includes(b.wish)) - Number(a.spellings.includes(a.wish)),
  );
  const taken = new Set<string>();
  const names = new Map(byPrecedence.map((place) => [place, claimName(place.wish, taken)]));
  const named = places.map((place): DraftColumn => {
    const name = names.get(place) ?? place.wish;
    // Beside `_id`, a column `id` has to pin its spelling down.
    const hasRival = places.some((other) => other !== place && other.keys.includes(nameKey(name)));
    const aliases = hasRival
      ? [...new Set([...place.spellings, name])]
      : place.spellings.filter((spelling) => spelling !== name);
    const { path, position, mayBeAbsent, doubt } = place;
    return { name, type: 'string', aliases, path, position, mayBeAbsent, doubt };
  });
  const nameAt = (table: Table, at: number): string | undefined => {
    const column = bound.get(table)?.get(at + 1) ?? bound.get(table)?.get(table.names[at]);
    return named[places.findIndex(({ nesting }) => nesting === column?.nesting)]?.name;
  };
  return { columns: named, nameAt };
}

/** A contract's names must differ by more than their underscores. */
export function claimName(wish: string, taken: Set<string>): string {
  for (let count = 1; ; count++) {
    const name = count === 1 ? wish : `${wish}_${count}`;
    const key = nameKey(name);
    if (taken.has(key)) continue;
    taken.add(key);
    return name;
  }
}
