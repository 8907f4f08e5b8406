import type { Contract } from '../../contract/model.js';
import { partitionWarnings } from '../../iceberg/evolution/partitioning.js';

/** What a valid contract does that its author may not expect. */
export function contractWarnings(contract: Contract): string[] {
  return [...partitionWarnings(contract), ...absentColumnWarnings(contract)];
}

function absentColumnWarnings({ write, columns }: Contract): string[] {
  // The mark of a deletion is of no use once a row is stored.
  const names = columns
    .filter(({ name, mayBeAbsent }) => mayBeAbsent && name !== write.deleteWhen?.column)
    .map(({ name }) => name);
  if (write.mode !== 'upsert' || names.length === 0) return [];
  return [
    `An upsert replaces the whole row, so a file that lacks ${names.join(' or ')} sets the stored values to null for ` +
      'each of its keys. To quarantine such a file, name the column in the contract without may_be_absent.',
  ];
}
