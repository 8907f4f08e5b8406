import type { SchemaElement } from 'hyparquet/src/types.js';
import type { ColumnElement, Levels } from '../schema.js';

/** A field of a table's data file. The group between a list or a map and its parts has no node of its own. */
export interface StoredField extends Levels {
  element: ColumnElement;
  children: StoredField[];
  /** The position of its first leaf among a row group's chunks. */
  chunk: number;
}

/** Every field of the file by its id, however deep it lies. */
export function storedFieldsOf(schema: SchemaElement[]): Map<number | undefined, StoredField> {
  const fields = new Map<number | undefined, StoredField>();
  let [next, leafCount] = [1, 0];
  const childrenOf = (parent: SchemaElement, levels: Levels): StoredField[] =>
    Array.from({ length: parent.num_children ?? 0 }).flatMap(() => {
      const element = schema[next++] as ColumnElement;
      const isRepeated = element.repetition_type === 'REPEATED';
      const definition = levels.definition + Number(element.repetition_type !== 'REQUIRED');
      const own = { definition, repetition: levels.repetition + Number(isRepeated) };
      const chunk = element.num_children ? leafCount : leafCount++;
      const field = { ...own, element, chunk, children: childrenOf(element, own) };
      if (isRepeated) return field.children;
      fields.set(element.field_id, field);
      return field;
    });
  childrenOf(schema[0], { definition: 0, repetition: 0 });
  return fields;
}
