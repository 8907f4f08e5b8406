import type { ColumnType } from '../../core/column-type.js';
import { declaredTypeOf } from './meaning.js';
import { isElement, isRepeated, shapeOf } from './nested.js';
import type { SchemaNode } from './schema-tree.js';

/** The type of a column with its structs, lists and maps spelt out. Bytes with no annotation are binary. */
export function nestedTypeOf(node: SchemaNode): ColumnType {
  return isRepeated(node) ? { kind: 'list', element: bodyTypeOf(node) } : bodyTypeOf(node);
}

function bodyTypeOf(node: SchemaNode): ColumnType {
  const { element, children } = node;
  if (children.length === 0) {
    if (element.type?.endsWith('BYTE_ARRAY') && !element.logical_type && !element.converted_type)
      return { kind: 'binary' };
    return declaredTypeOf({ ...node, element: { ...element, repetition_type: 'OPTIONAL' } }) ?? { kind: 'string' };
  }
  const [entry] = children;
  switch (shapeOf(node)) {
    case 'list':
      return { kind: 'list', element: isElement(entry, node) ? bodyTypeOf(entry) : nestedTypeOf(entry.children[0]) };
    case 'map':
      return { kind: 'map', key: nestedTypeOf(entry.children[0]), value: nestedTypeOf(entry.children[1]) };
    case 'struct':
      return {
        kind: 'struct',
        fields: children.map((child) => ({ name: child.element.name, type: nestedTypeOf(child) })),
      };
    case 'variant':
      return { kind: 'json' };
  }
}
