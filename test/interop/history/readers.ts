import { expect } from 'vitest';
import { printValue } from '../../../shared/core/value-text.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { passes, whereOf, type Filter } from './filters.js';
import type { Row } from './rows.js';
import type { DrivenTable } from './table.js';

/** With neither `snapshot` nor `tag`, the current version. */
export interface Query {
  snapshot?: number;
  tag?: string;
  filter?: Filter;
}

/** One engine, through one catalog or format. */
export interface Reader {
  name: string;
  /** Rows as `table read` prints them, in any order. */
  read(table: string, query: Query): Promise<Row[]>;
  /** The same for several queries of one version, from an engine that spends most of its time on starting one. */
  readAll?(table: string, queries: Query[]): Promise<Row[][]>;
  /** True for what the engine is known not to do. Say why where it is defined. */
  cannot?(table: DrivenTable, query: Query): boolean;
  /** A row as the engine shows it, where one of its types holds less than the table's. Say why where it is defined. */
  sees?(row: Row): Row;
}

function tableRead(ctx: Context): Reader {
  return {
    name: 'table read',
    async read(table, { filter, ...version }) {
      const { fields, batches } = await scanTable(ctx, table, { ...version, where: filter && whereOf(filter) });
      const rows = [];
      for await (const batch of batches) rows.push(...rowsOf(batch));
      return rows.map((row) =>
        Object.fromEntries(fields.map(({ name, type }, at) => [name, printValue(type, row[at])])),
      );
    },
  };
}

/** Holds `table read` and every reader to the same known rows: once whole, and once for each filter. */
export async function expectRows(
  table: DrivenTable,
  readers: Reader[],
  rows: Row[],
  { filters = [], ...version }: Omit<Query, 'filter'> & { filters?: Filter[] } = {},
) {
  const byId = (some: Row[]) => some.toSorted((a, b) => a.id - b.id);
  const check = async (reader: Reader) => {
    const queries = [undefined, ...filters]
      .map((filter) => ({ ...version, filter }))
      .filter((query) => !reader.cannot?.(table, query));
    const answers = queries.length > 0 ? await reader.readAll?.(table.name, queries) : [];
    for (const [at, query] of queries.entries()) {
      const { filter } = query;
      const expected = byId(
        rows.map((row) => reader.sees?.(row) ?? row).filter((row) => !filter || passes(row, filter)),
      );
      const label = `${reader.name}: ${table.name} ${JSON.stringify(version)} ${filter ? whereOf(filter) : 'whole'}`;
      expect.soft(byId(answers?.[at] ?? (await reader.read(table.name, query))), label).toEqual(expected);
    }
  };
  // Side by side, since each engine is a process of its own. None may still be reading when the table next changes.
  const outcomes = await Promise.allSettled([tableRead(table.ctx), ...readers].map(check));
  for (const outcome of outcomes)
    expect.soft(outcome.status === 'rejected' ? outcome.reason : undefined).toBeUndefined();
}
