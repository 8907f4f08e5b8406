import { readContract } from '../../shared/contract/parse.js';
import { formatColumnType } from '../../shared/core/column-type.js';
import { checkLiterals } from '../../shared/validation/values/literals.js';

/** A valid contract. To change one, change its text and parse that. */
export interface Contract {
  readonly dataset: string;
  /** Types are spelt as in a contract, such as `decimal(12,2)`. */
  readonly columns: readonly { readonly name: string; readonly type: string; readonly required: boolean }[];
  /** Settings that are valid but have no effect. */
  readonly warnings: readonly string[];
  readonly name: string;
  readonly text: string;
}

/** Reads a contract's YAML. Throws a UsageError that lists its faults. `name` stands for the file in messages. */
export function parseContract(text: string, name: string = 'contract'): Contract {
  const { contract, warnings } = readContract(text, name);
  checkLiterals(contract, name);
  const columns = contract.columns.map(({ name, type, required }) => ({
    name,
    type: formatColumnType(type),
    required,
  }));
  return { dataset: contract.dataset, columns, warnings, name, text };
}
