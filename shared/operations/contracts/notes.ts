// A contract's faults and warnings by line, for an editor. It reads no table.
import type { Note } from '../../contract/finding.js';
import type { Contract } from '../../contract/model.js';
import { examineContract } from '../../contract/parse.js';
import { readYaml } from '../../contract/yaml-file.js';
import { UsageError } from '../../core/errors.js';
import { checkLiterals } from '../../validation/values/literals.js';

export interface ContractNotes {
  /** Only when there are no errors. */
  contract?: Contract;
  errors: Note[];
  warnings: Note[];
}

/** `nameFault` says why the text may not be the contract of the dataset that it names. */
export async function contractNotes(
  text: string,
  nameFault: (dataset: string) => Promise<string | undefined> | string | undefined,
): Promise<ContractNotes> {
  const { contract, errors: faults, warnings, columnLines } = examineContract(text);
  if (!contract) return { errors: faults.toSorted((a, b) => a.line - b.line), warnings };
  const message = await nameFault(contract.dataset);
  const errors = [
    ...(message ? [{ line: readYaml(text).lineOf(['dataset']), message }] : []),
    ...contract.columns.flatMap((column, at) => literalNotes({ ...contract, columns: [column] }, columnLines[at])),
  ];
  return { contract: errors.length === 0 ? contract : undefined, errors, warnings };
}

function literalNotes(contract: Contract, line: number): Note[] {
  try {
    checkLiterals(contract, 'A value is wrong');
    return [];
  } catch (error) {
    if (error instanceof UsageError) return [{ line, message: error.message }];
    throw error;
  }
}
