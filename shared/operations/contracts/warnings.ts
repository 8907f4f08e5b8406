import type { Contract } from '../../contract/model.js';
import { storedColumns } from '../../contract/protection.js';
import { partitionWarnings } from '../../iceberg/evolution/partitioning.js';

/** The metadata columns of Iceberg's Spark runtime. */
export const SPARK_METADATA_COLUMNS = [
  '_deleted',
  '_file',
  '_partition',
  '_pos',
  '_spec_id',
  '_row_id',
  '_last_updated_sequence_number',
];

/** What a valid contract does that its author may not expect. */
export function contractWarnings(contract: Contract): string[] {
  return [...partitionWarnings(contract), ...absentColumnWarnings(contract), ...reservedNameWarnings(contract)];
}

function reservedNameWarnings(contract: Contract): string[] {
  return storedColumns(contract)
    .filter(({ name }) => SPARK_METADATA_COLUMNS.includes(name))
    .map(
      ({ name }) =>
        `Spark keeps the name ${name} for a column of its own, so through Iceberg it fails on any query that reads this one. ` +
        `Give it another name, with "aliases: [${name}]" and, if the table has it already, "renamed_from: ${name}".`,
    );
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
