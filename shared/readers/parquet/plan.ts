import { routesOf, type Route } from '../json/routes.js';
import { bindNames } from '../names.js';
import type { WantedColumn } from '../records.js';
import { isRepeated, shapeOf } from './nested.js';
import type { SchemaNode } from './schema-tree.js';

/** A node of the schema that is read, and the columns that it feeds. */
export interface Source {
  name: string;
  node: SchemaNode;
  /** The columns that take its whole value; -1 for one that the contract does not name. */
  wanted: number[];
  /** Paths that go on inside its values, where the schema has no names for them. */
  inside: Route[];
}

/** A path through structs leads straight to its own chunks, and the struct's other fields are never fetched. */
export function planSources(columns: SchemaNode[], wanted: WantedColumn[]): Source[] {
  const names = namesOf(columns);
  const routes = routesOf(wanted.map((column) => (startsIn(column, names) ? column : { names: column.names })));
  return bindNames(names, routes).flatMap((index, position) => {
    const [name, node] = [names[position], columns[position]];
    return index < 0 ? [{ name, node, wanted: [-1], inside: [] }] : sourcesOf(name, node, routes[index]);
  });
}

/** A file that lacks the path's first key is flat, and may have the column by name as a CSV would. */
function startsIn({ path }: WantedColumn, names: string[]): boolean {
  return path !== undefined && bindNames(names, [{ names: path.slice(0, 1) }]).includes(0);
}

function sourcesOf(name: string, node: SchemaNode, { wanted, below }: Route): Source[] {
  const isStruct = node.children.length > 0 && !isRepeated(node) && shapeOf(node) === 'struct';
  if (!isStruct) return [{ name, node, wanted, inside: below }];
  const names = namesOf(node.children);
  const fields = bindNames(names, below).flatMap((index, position) =>
    index < 0 ? [] : sourcesOf(`${name}.${names[position]}`, node.children[position], below[index]),
  );
  return wanted.length > 0 ? [{ name, node, wanted, inside: [] }, ...fields] : fields;
}

function namesOf(nodes: SchemaNode[]): string[] {
  return nodes.map(({ element }) => element.name);
}
