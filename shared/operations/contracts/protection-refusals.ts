// The changes of `protect` that would mix plain and hashed values in a column, or only hide values that stay stored.
import type { Contract, ContractColumn } from '../../contract/model.js';
import { formatColumnType } from '../../core/column-type.js';
import { hiddenFields, valueCount } from '../../iceberg/evolution/hidden-columns.js';
import { retainedFiles } from '../../mirrors/refusals.js';
import { readContractHistory } from '../../table/contract-history.js';
import { contractInForce, readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';

/** Every kept snapshot counts, since a rollback can bring its rows back. */
export async function protectionRefusals(
  tx: TableTransaction,
  inForce: ContractVersion,
  contract: Contract,
): Promise<string[]> {
  const earlier = contractInForce(inForce).columns;
  const changed = contract.columns.flatMap((column) => {
    const named = (name?: string): ContractColumn | undefined => earlier.find((each) => each.name === name);
    const was = named(column.name) ?? named(column.renamedFrom);
    const fields =
      was && was.protect !== 'omit' ? inForce.layout.fields : column.protect ? hiddenFields(tx.metadata) : [];
    const field = fields.find(({ name }) => name === (was ?? column).name);
    return field && storedForm(column) !== (was && storedForm(was)) ? [{ column, was, field }] : [];
  });
  const files = changed.length > 0 ? await retainedFiles(tx) : [];
  const refusals: string[] = [];
  for (const { column, was, field } of changed.filter((each) => valueCount(files, each.field.id) > 0)) {
    const stored = was?.protect === 'omit' || !was ? await lastColumnOf(tx, field.id) : was;
    if (stored && storedForm(stored) === storedForm(column)) continue;
    const isRetyped = stored?.protect === column.protect;
    const change = isRetyped
      ? 'change its type, which would change its hashes'
      : `go from ${spell(stored)} to ${spell(column)}`;
    refusals.push(
      `Column ${column.name} cannot ${change}: the table has stored values of it. To load its files again under this ` +
        `contract: lakegate table rebuild ${contract.dataset} --contract FILE`,
    );
  }
  return refusals;
}

/** The same for two columns only if they store each value alike. A number hashes the same however wide its type is. */
function storedForm({ protect, type }: ContractColumn): string {
  if (protect !== 'hash') return protect ?? 'plain';
  return type.kind === 'decimal' ? `scale ${type.scale}` : formatColumnType(type).replace(/^int$/, 'long');
}

function spell(column: ContractColumn | undefined): string {
  return column?.protect ? `\`protect: ${column.protect}\`` : 'no `protect`';
}

/** A dropped column, as the last contract that had it put it. */
async function lastColumnOf({ ctx, metadata }: TableTransaction, id: number): Promise<ContractColumn | undefined> {
  for (const { hash } of (await readContractHistory(ctx, metadata)).toReversed()) {
    const { layout, contract } = await readContractVersion(ctx, hash);
    const field = layout.fields.find((each) => each.id === id);
    if (field) return contract.columns.find(({ name }) => name === field.name);
  }
  return undefined;
}
