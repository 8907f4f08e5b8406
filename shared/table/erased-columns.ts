// What a table's metadata says of its erasures, and which of today's columns each of them rests on.
import type { Contract } from '../contract/model.js';
import { erasureState } from '../iceberg/properties.js';
import { tableFields, type TableMetadata } from '../iceberg/metadata.js';

/** Part of a contract version, so that a file which was checked before an erasure is checked again before it loads. */
export interface ErasuresInForce {
  count: number;
  round: number;
  /** By the field id that an erasure names, the column that has those values now. */
  columns: Record<number, string | undefined>;
}

export function erasuresInForce(metadata: TableMetadata, contract: Contract): ErasuresInForce | undefined {
  const { count, round, fieldIds } = erasureState(metadata);
  if (count === 0) return undefined;
  return { count, round, columns: Object.fromEntries(fieldIds.map((id) => [id, heirOf(metadata, contract, id)])) };
}

/** `metadata` already has the contract's schema. */
export function erasureRefusals(metadata: TableMetadata, contract: Contract): string[] {
  const lost = erasureState(metadata).fieldIds.filter((id) => heirOf(metadata, contract, id) === undefined);
  return [...new Set(lost.map((id) => [...historyOfColumn(metadata, id).names].at(-1)))].map(
    (name) =>
      `Column ${name} cannot be dropped: erased rows are known by it, and would come back. Keep it, with ` +
      '`may_be_absent: true` if files no longer have it, or with `protect: omit` to store it no more. If it has a new ' +
      'name, give that column `renamed_from`.',
  );
}

/** Every field id and name that a column has had. A rename keeps its id, and a change of type keeps its name. */
export function historyOfColumn({ schemas }: TableMetadata, id: number): { ids: Set<number>; names: Set<string> } {
  const [ids, names] = [new Set([id]), new Set<string>()];
  const isOther = (other: number): boolean =>
    schemas.some(({ fields }) => fields.some((one) => one.id === other) && fields.some((one) => ids.has(one.id)));
  for (let size = 0; size < ids.size + names.size;) {
    size = ids.size + names.size;
    for (const field of schemas.flatMap(({ fields }) => fields)) {
      if (ids.has(field.id)) names.add(field.name);
      else if (names.has(field.name) && !isOther(field.id)) ids.add(field.id);
    }
  }
  return { ids, names };
}

function heirOf(metadata: TableMetadata, { columns }: Contract, id: number): string | undefined {
  const { ids, names } = historyOfColumn(metadata, id);
  const heir =
    tableFields(metadata).find((field) => ids.has(field.id)) ??
    columns.find(({ name, renamedFrom = name, aliases }) =>
      [name, renamedFrom, ...aliases].some((each) => names.has(each)),
    );
  return heir?.name;
}
