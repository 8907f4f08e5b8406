// Older writers do not mark their text as text, so only the contract can say whether bytes are meant as bytes.
import type { SchemaElement } from 'hyparquet/src/types.js';
import type { ColumnType } from '../../core/column-type.js';
import type { Route } from '../json/routes.js';
import { nameMatcher } from '../names.js';
import type { ReadOptions } from '../records.js';
import { isElement, isRepeated, leafNodesOf, shapeOf } from './nested.js';
import type { SchemaNode } from './schema-tree.js';

const TEXT_TYPES = ['STRING', 'UTF8', 'ENUM', 'JSON', 'DECIMAL', 'FLOAT16'];

/** The leaves below a node that are spelt in hex: those with bytes that a binary column or field takes. */
export function hexLeavesOf(node: SchemaNode, route: Omit<Route, 'names'>, options: ReadOptions): Set<SchemaNode> {
  const leaves = new Set<SchemaNode>();
  const add = (below: SchemaNode): void => {
    for (const leaf of leafNodesOf(below)) if (holdsBytes(leaf.element)) leaves.add(leaf);
  };
  const byType = (value: Value, type: ColumnType): void => {
    const { items, pair, fields } = partsOf(value);
    if (type.kind === 'binary') add(value.node);
    if (type.kind === 'list' && items) byType(items, type.element);
    if (type.kind === 'map' && pair) [type.key, type.value].forEach((part, at) => byType(pair[at], part));
    if (type.kind === 'map') for (const field of fields) byType(field, type.value);
    if (type.kind !== 'struct') return;
    const wanted = type.fields.map(({ name, renamedFrom }) => ({ names: [name, renamedFrom ?? name] }));
    nameMatcher(wanted)(namesOf(fields)).wanted.forEach((index, at) => {
      if (index >= 0) byType(fields[at], type.fields[index].type);
      // Bytes in a field that is left out must not cost the row.
      else if (options.allowsOtherColumns) add(fields[at].node);
    });
  };
  const byRoute = (value: Value, { wanted, below }: Omit<Route, 'names'>): void => {
    for (const { type } of wanted.flatMap((index) => options.wanted[index] ?? [])) if (type) byType(value, type);
    const { items, pair, fields } = partsOf(value);
    const each = items ?? pair?.[1];
    if (each) for (const step of below) byRoute(each, step);
    nameMatcher(below)(namesOf(fields)).wanted.forEach((index, at) => index >= 0 && byRoute(fields[at], below[index]));
  };
  byRoute({ node }, route);
  return leaves;
}

/** A repeated node is a list, and also each of its items. */
interface Value {
  node: SchemaNode;
  isItem?: boolean;
}

function partsOf({ node, isItem }: Value): { items?: Value; pair?: Value[]; fields: Value[] } {
  if (isRepeated(node) && !isItem) return { items: { node, isItem: true }, fields: [] };
  const valuesOf = ({ children }: SchemaNode): Value[] => children.map((child) => ({ node: child }));
  const [entry] = node.children;
  const shape = shapeOf(node);
  if (shape === 'map') return { pair: valuesOf(entry), fields: [] };
  if (shape !== 'list') return { fields: valuesOf(node) };
  return { items: isElement(entry, node) ? { node: entry, isItem: true } : valuesOf(entry)[0], fields: [] };
}

function namesOf(fields: Value[]): string[] {
  return fields.map(({ node }) => node.element.name);
}

function holdsBytes({ type, logical_type: logical, converted_type: converted }: SchemaElement): boolean {
  return (
    (type === 'BYTE_ARRAY' || type === 'FIXED_LEN_BYTE_ARRAY') && !TEXT_TYPES.includes(logical?.type ?? converted ?? '')
  );
}
