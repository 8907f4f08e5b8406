import { isUtf8 } from 'node:buffer';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { Contract } from '../../../shared/contract/model.js';
import { readContract } from '../../../shared/contract/parse.js';
import { messageOf, UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { clip, plural } from '../../../shared/core/wording.js';
import { checkLiterals } from '../../../shared/validation/values/literals.js';
import { shellWord } from '../terminal/next-steps.js';
import { warn } from '../terminal/output.js';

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

/** One file, or each YAML file of a folder. Subfolders may hold drafts, so they are taken only on request. */
export async function readContractFiles(path: string, { recursive = false } = {}): Promise<LoadedContract[]> {
  if (!(await stat(path)).isDirectory()) return [await readContractFile(path)];
  const all = (await filesBelow(path)).filter(isContractPath);
  const names = all.filter((name) => recursive || !name.includes(sep));
  const skipped = all.filter((name) => !names.includes(name));
  if (skipped.length > 0) {
    const message =
      `Skipped ${plural(skipped.length, 'YAML file')} in subfolders of ${path}: ${clip(skipped.join(', '), 200)}. ` +
      `To take those too: lakegate contract apply ${shellWord(path)} --recursive`;
    if (names.length === 0) throw new UsageError('no_contracts', message);
    warn(message);
  }
  if (names.length === 0) throw noContracts(path);
  const files = await gather(names, (name) => readContractFile(join(path, name)));
  const rivalry = files.map((file, index) => rivalOf(file, files.slice(0, index))).find(Boolean);
  if (rivalry) throw new UsageError('invalid_contract', rivalry);
  return files;
}

export function isContractPath(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

export function noContracts(path: string): UsageError {
  return new UsageError('no_contracts', `${path} holds no .yaml or .yml file. Check the path.`);
}

/** The message, if one of the others defines the same dataset. */
export function rivalOf({ name, contract: { dataset } }: LoadedContract, others: LoadedContract[]): string | undefined {
  const rival = others.find(({ contract }) => contract.dataset === dataset);
  return rival && `${rival.name} and ${name} both define "${dataset}". Keep one of them.`;
}

/**
 * Paths from the folder, in name order, without hidden names and installed packages. A subfolder that cannot be read,
 * or that links lead to a second time, is passed over.
 */
export async function filesBelow(root: string, folder = '', seen = new Set<string>()): Promise<string[]> {
  const real = await realpath(join(root, folder));
  if (seen.has(real)) return [];
  seen.add(real);
  const files: string[] = [];
  for (const name of (await readdir(real)).sort()) {
    if (name.startsWith('.') || name === 'node_modules') continue;
    const path = join(folder, name);
    const entry = await stat(join(root, path)).catch(() => undefined);
    if (!entry?.isDirectory()) files.push(path);
    else files.push(...(await filesBelow(root, path, seen).catch((error: unknown) => passOver(error))));
  }
  return files;
}

function passOver(error: unknown): string[] {
  warn(`Skipped a subfolder: ${messageOf(error)}`);
  return [];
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
