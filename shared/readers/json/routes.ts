import type { WantedColumn } from '../records.js';

/** The wanted columns as a tree of keys, for formats that nest. */
export interface Route {
  /** The spellings of this key. */
  names: string[];
  /** The wanted columns that take its whole value. */
  wanted: number[];
  below: Route[];
  /** In XML: it stands for the whole of the element above it. */
  isWhole?: boolean;
  /** In XML: the mark that an attribute or a text must have. */
  only?: RegExp;
}

/** A column with a path is reached by that path alone: a top-level key with its name may mean something else. */
export function routesOf(columns: (WantedColumn | undefined)[]): Route[] {
  const top = columns.flatMap((column, index): Route[] =>
    !column || column.path?.length ? [] : [{ names: column.names, wanted: [index], below: [] }],
  );
  columns.forEach((column, index) => {
    let route: Route | undefined;
    for (const key of column?.path ?? []) route = routeFor(route?.below ?? top, key);
    route?.wanted.push(index);
  });
  return top;
}

function routeFor(routes: Route[], key: string): Route {
  const known = routes.find(({ names }) => names.some((name) => name.toLowerCase() === key.toLowerCase()));
  if (known) return known;
  const route: Route = { names: [key], wanted: [], below: [] };
  routes.push(route);
  return route;
}

/** The position in a list that a route names, as the 0 of `items.0.sku` does; otherwise -1. */
export function listIndexOf(route: Route): number {
  return /^\d+$/.test(route.names[0]) ? Number(route.names[0]) : -1;
}
