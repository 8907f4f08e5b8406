// The step between checking and writing: it drops the omitted columns, and hashes the hashed ones.
import type { Contract } from '../../contract/model.js';
import { hasHashedColumns, hasProtectedColumns } from '../../contract/protection.js';
import type { BytesVector, ColumnBatch, Vector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import { HASH_KEY, keyedHash, type KeyedHash } from '../../core/keyed-hash.js';
import type { Problem } from '../../core/report.js';
import { valueAt } from '../../core/vectors.js';
import { valueText } from '../../core/value-text.js';

/** For `check`, which has no stack. */
export const STAND_IN_KEY = 'lakegate-stand-in-key-known-to-everyone';

const HEX_LENGTH = 64;

export function standInWarnings(contract: Contract, key: string | undefined): Problem[] {
  if (key !== STAND_IN_KEY || !hasHashedColumns(contract)) return [];
  const message =
    "Hashed columns were hashed with a stand-in key, which is no secret, so their values differ from a stack's. " +
    `To use a stack's key, add --secret ${HASH_KEY}=FILE.`;
  return [{ code: 'stand_in_key', message }];
}

/** Undefined when the contract protects nothing. Columns after the contract's pass through. */
export function protectionOf(
  contract: Contract,
  key: string | undefined,
): ((batch: ColumnBatch) => ColumnBatch) | undefined {
  if (!hasProtectedColumns(contract)) return undefined;
  if (key === undefined && hasHashedColumns(contract)) throw new Error(`No key was given to hash ${contract.dataset}`);
  const hash = keyedHash(key ?? STAND_IN_KEY);
  return ({ rowCount, columns }) => ({
    rowCount,
    columns: columns.flatMap((vector, index) => {
      const column = contract.columns.at(index);
      if (column?.protect === 'omit') return [];
      return [column?.protect === 'hash' ? hashed(vector, column.type, rowCount, hash) : vector];
    }),
  });
}

function hashed(vector: Vector, type: ColumnType, rowCount: number, hash: KeyedHash): BytesVector {
  const data = Buffer.alloc(rowCount * HEX_LENGTH);
  const offsets = Int32Array.from({ length: rowCount + 1 }, (_, row) => row * HEX_LENGTH);
  for (let row = 0; row < rowCount; row++) {
    const value = valueAt(vector, row);
    if (value !== null) data.write(hash(valueText(type, value)), offsets[row], 'latin1');
  }
  return { storage: 'bytes', valid: vector.valid, data, starts: offsets.subarray(0, -1), ends: offsets.subarray(1) };
}
