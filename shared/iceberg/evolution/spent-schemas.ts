// Every change of columns adds a schema to the table's metadata, which each commit reads and writes whole.
import { formatColumnType, isNestedType } from '../../core/column-type.js';
import { allFields } from '../../core/nested-type.js';
import type { TableMetadata } from '../metadata.js';
import { fieldsOf, type Schema } from '../schema.js';

/**
 * The schemas that no snapshot has, and that tell nothing of the past which a later one does not. The last with a
 * dropped column, an old name or a narrower type stays: reverts, erasures and the mirrors' checks go by it. So does
 * the newest, whose id must not be given out again.
 */
export function spentSchemas({ schemas, snapshots, 'current-schema-id': current }: TableMetadata): Schema[] {
  const used = new Set([current, ...snapshots.map((snapshot) => snapshot['schema-id'])]);
  if (schemas.every((schema) => used.has(schema['schema-id']))) return [];
  const later: Set<string>[] = [];
  return schemas.toReversed().filter((schema) => {
    const columns = allFields(fieldsOf(schema)).map(
      ({ id, name, type }) => `${id} ${isNestedType(type) ? type.kind : formatColumnType(type)} ${name}`,
    );
    const isSpent = !used.has(schema['schema-id']) && later.some((kept) => columns.every((column) => kept.has(column)));
    if (!isSpent) later.push(new Set(columns));
    return isSpent;
  });
}
