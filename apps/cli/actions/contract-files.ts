import { isUtf8 } from 'node:buffer';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Contract } from '../../../shared/contract/model.js';
import { readContract } from '../../../shared/contract/parse.js';
import { UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { checkLiterals } from '../../../shared/validation/values/literals.js';

const MAX_CONTRACT_BYTES = 4 * MB;

export interface LoadedContract {
  name: string;
  text: string;
  contract: Contract;
  warnings: string[];
}

export async function readContractFile(path: string): Promise<LoadedContract> {
  const text = await readText(path);
  const { contract, warnings, columnLines } = readContract(text, path);
  await gather(contract.columns, (column, index) =>
    checkLiterals({ ...contract, columns: [column] }, `${path}, line ${columnLines[index]}`),
  );
  return { name: path, text, contract, warnings };
}

/** One file, or each YAML file of a folder. */
export async function readContractFiles(path: string): Promise<LoadedContract[]> {
  if (!(await stat(path)).isDirectory()) return [await readContractFile(path)];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.ya?ml$/i.test(name)).sort();
  if (names.length === 0) throw new UsageError('no_contracts', `${path} holds no .yaml or .yml file. Check the path.`);
  const files = await gather(names, (name) => readContractFile(join(path, name)));
  for (const file of files) {
    const { dataset } = file.contract;
    const rival = files.find((other) => other !== file && other.contract.dataset === dataset);
    if (!rival) continue;
    throw new UsageError(
      'invalid_contract',
      `${file.name} and ${rival.name} both define "${dataset}". Keep one of them.`,
    );
  }
  return files;
}

async function readText(path: string): Promise<string> {
  const entry = await stat(path);
  if (entry.isDirectory()) throw new UsageError('bad_path', `${path} is a folder. Name one contract file.`);
  const bytes = entry.size > MAX_CONTRACT_BYTES ? undefined : await readFile(path);
  if (bytes && isUtf8(bytes)) return bytes.toString();
  const cause = bytes
    ? 'is not UTF-8 text. Check the path, or save it as UTF-8'
    : 'is too large for a contract. Check the path';
  throw new UsageError('invalid_contract', `${path} ${cause}.`);
}

/** Goes on past a mistake, so that one error can list them all. */
async function gather<T, R>(items: T[], work: (item: T, index: number) => R | Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const mistakes: string[] = [];
  for (const [index, item] of items.entries()) {
    try {
      results.push(await work(item, index));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      mistakes.push(error.message);
    }
  }
  if (mistakes.length > 0) throw new UsageError('invalid_contract', mistakes.join('\n'));
  return results;
}
