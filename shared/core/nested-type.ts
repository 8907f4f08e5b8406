// Walks structs, lists and maps alike, as fields that have fields. The names of the parts are Iceberg's.
import { isNestedType, type ColumnType, type Field, type NestedField } from './column-type.js';
import type { NewColumn } from './layout.js';

/** Empty for a leaf. */
export function childrenOf(type: ColumnType): NestedField[] {
  switch (type.kind) {
    case 'struct':
      return type.fields;
    case 'list':
      return [{ id: type.elementId, name: 'element', type: type.element }];
    case 'map':
      return [
        { id: type.keyId, name: 'key', type: type.key },
        { id: type.valueId, name: 'value', type: type.value },
      ];
    default:
      return [];
  }
}

export function withChildren(type: ColumnType, children: NestedField[]): ColumnType {
  const [first, second] = children;
  switch (type.kind) {
    case 'struct':
      return { kind: 'struct', fields: children };
    case 'list':
      return { kind: 'list', element: first.type, elementId: first.id };
    case 'map':
      return { kind: 'map', key: first.type, keyId: first.id, value: second.type, valueId: second.id };
    default:
      return type;
  }
}

/** The children of a table's type, which all have ids. */
export function childFields(type: ColumnType): Field[] {
  return childrenOf(type).map(({ id, name, type: childType }, index) => {
    if (id === undefined) throw new Error(`The nested field ${name} has no id`);
    return { id, name, type: childType, required: type.kind === 'map' && index === 0 };
  });
}

/** A field at any depth. One inside another is named by its path, such as lines.element.sku. */
export interface PlacedField extends Field {
  /** The last step of such a path. */
  ownName?: string;
}

/** Each field, and after it those inside it. */
export function allFields(fields: PlacedField[], isEntered: (field: Field) => boolean = () => true): PlacedField[] {
  return fields.flatMap((field) => {
    if (!isNestedType(field.type) || !isEntered(field)) return field;
    const placed = (child: Field): PlacedField => ({
      ...child,
      name: `${field.name}.${child.name}`,
      ownName: child.name,
    });
    return [field, ...allFields(childFields(field.type).map(placed), isEntered)];
  });
}

/** Those that have one value a row: the columns, and the fields of structs that are in no list or map. */
export function rowFields(fields: Field[]): PlacedField[] {
  return allFields(fields, ({ type }) => type.kind === 'struct');
}

/** Two versions of a table's fields, without the insides of a field that only one of them has. */
export function comparableFields(before: Field[], after: Field[]): [before: PlacedField[], after: PlacedField[]] {
  const [oldIds, newIds] = [before, after].map((fields) => new Set(allFields(fields).map(({ id }) => id)));
  const isShared = ({ id }: Field): boolean => oldIds.has(id) && newIds.has(id);
  return [allFields(before, isShared), allFields(after, isShared)];
}

/** The keys that a file may have a field under. */
export function namesOf({ name, renamedFrom }: NestedField): string[] {
  return renamedFrom === undefined ? [name] : [name, renamedFrom];
}

export function ownNameOf({ name, ownName }: PlacedField): string {
  return ownName ?? name;
}

export function leafTypesOf(type: ColumnType): ColumnType[] {
  return isNestedType(type) ? childrenOf(type).flatMap((child) => leafTypesOf(child.type)) : [type];
}

/** A contract's type with nested JSON as text: Iceberg has no comment on an element in which to mark it. */
export function storedType(type: ColumnType): ColumnType {
  const children = childrenOf(type).map((child): NestedField => {
    return { ...child, type: child.type.kind === 'json' ? { kind: 'string' } : storedType(child.type) };
  });
  return withChildren(type, children);
}

/** A contract's type as a table has it, with a new id for each field inside. */
export function withNewIds(type: ColumnType, nextId: () => number): ColumnType {
  const children = childrenOf(storedType(type)).map(({ name, type: childType }) => {
    return { id: nextId(), name, type: withNewIds(childType, nextId) };
  });
  return withChildren(type, children);
}

/** The fields with one more at the end of the struct that `parent` leads to. What is not on the way stays the same object. */
export function withField<T extends NestedField>(fields: T[], parent: string[], added: NestedField): T[] {
  return fields.map((field) => {
    if (field.name !== parent[0]) return field;
    const children = childrenOf(field.type);
    const grown = parent.length === 1 ? [...children, added] : withField(children, parent.slice(1), added);
    return { ...field, type: withChildren(field.type, grown) };
  });
}

/** The columns of a file's rows: the contract's, with the fields that the file adds to them, then the columns that it adds. */
export function withAdded<T extends NestedField>(columns: T[], added: NewColumn[]): (T | NewColumn)[] {
  const grown = added.reduce(
    (fields, { name, type, parent, key }) =>
      parent ? withField(fields, parent, { name, type, renamedFrom: key, isAdded: true }) : fields,
    columns,
  );
  return [...grown, ...added.filter(({ parent }) => !parent)];
}
