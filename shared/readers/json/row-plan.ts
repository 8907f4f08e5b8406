// Where `format.rows` and the columns' paths lead, from a record down to its rows.
import type { ReadOptions, WantedColumn } from '../records.js';
import { routesOf, type Route } from './routes.js';

/** The first step of a path that starts at the record around the row. */
export const RECORD = '$';

/** One of the objects around a row: the record, then each that the path to the rows goes through. */
export interface Level {
  /** Its own path, such as `$.data`. */
  name: string;
  /** The key that leads on to the rows. */
  key: string;
  /** The columns that are read from it. */
  routes: Route[];
  /** The rest of `format.names`, if the names are in it. */
  names?: string[];
}

export interface RowPlan {
  levels: Level[];
  /** The columns that are read from the row itself. */
  routes: Route[];
  /** Whether `format.names` names the first item of the list, as in a spreadsheet's values. */
  hasHeaderItem: boolean;
}

export function planRows({ wanted, format: { rows = [], names } }: Pick<ReadOptions, 'wanted' | 'format'>): RowPlan {
  const places = wanted.map(({ path }) =>
    rows.length > 0 && path?.[0] === RECORD && path.length > 1 ? placeOf(path.slice(1), rows) : undefined,
  );
  const hasHeaderItem = names?.join('.').toLowerCase() === [...rows, 0].join('.').toLowerCase();
  const ofNames = names && !hasHeaderItem ? placeOf(names, rows) : undefined;
  const routesAt = (level: number | undefined): Route[] =>
    routesOf(
      wanted.map((column, at): WantedColumn | undefined =>
        places[at]?.level === level ? { ...column, path: places[at]?.path ?? column.path } : undefined,
      ),
    );
  const levels = rows.map((key, level) => ({
    name: [RECORD, ...rows.slice(0, level)].join('.'),
    key,
    routes: routesAt(level),
    names: ofNames?.level === level ? ofNames.path : undefined,
  }));
  return { levels, routes: routesAt(undefined), hasHeaderItem };
}

/** As far as a path runs along that of the rows, it means the objects around the row, and not their neighbours. */
function placeOf(path: string[], rows: string[]): { level: number; path: string[] } {
  let [level, at] = [0, 0];
  while (level < rows.length - 1 && at < path.length - 1 && isSameKey(path[at], rows[level])) {
    at += path[at + 1] === '*' && at + 2 < path.length ? 2 : 1;
    level++;
  }
  return { level, path: path.slice(at) };
}

export function isSameKey(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
