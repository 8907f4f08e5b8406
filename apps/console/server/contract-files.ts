// Keeps a contract's YAML file in step with what the console applies to a local stack.
import { readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { contractOrigins } from '../../../shared/operations/contracts/history.js';
import type { Session } from '../api.js';
import type { Saving } from '../table-api.js';

const UNAPPLIED = 'It has edits that were never applied, and they would have been lost.';

/**
 * Writes the contract in force over its file, or to a new one in the contracts' folder. The contract is in force whatever
 * happens here, so a fault is part of the answer.
 */
export async function saveContract(ctx: Context, dataset: string, { stage, contracts }: Session): Promise<Saving> {
  if (stage !== undefined) return {};
  let path = contracts;
  try {
    const { files, texts } = await contractOrigins(ctx, dataset);
    const folder = contracts !== undefined && (await stat(contracts)).isDirectory() ? contracts : undefined;
    const given = folder === undefined ? [contracts ?? []].flat() : await yamlFilesIn(folder);
    const found = await fileOf(dataset, [...given, ...files]);
    path = found?.path ?? (folder && join(folder, `${dataset}.yaml`));
    if (path === undefined) return {};
    // Every version stays in the table's history, so writing over one loses nothing.
    if (found && !texts.includes(found.text)) return { file: { path, fault: UNAPPLIED } };
    await writeFile(path, texts[0], { flag: found ? 'w' : 'wx' });
    return { file: { path } };
  } catch (error) {
    return path === undefined ? {} : { file: { path, fault: `${messageOf(error)}.` } };
  }
}

async function yamlFilesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => /^[^.].*\.ya?ml$/i.test(name)).map((name) => join(folder, name));
}

/** It is not parsed, since a file that someone is in the middle of editing is still that dataset's. */
async function fileOf(dataset: string, paths: string[]): Promise<{ path: string; text: string } | undefined> {
  for (const path of paths) {
    // A contract may have been applied from a pipe, such as /dev/stdin, and reading that here would never end.
    const entry = await stat(path).catch(() => undefined);
    const text = entry?.isFile() ? await readFile(path, 'utf8').catch(() => '') : '';
    if (/^[\s{]*["']?dataset["']?\s*:\s*["']?([\w-]+)/m.exec(text)?.[1] === dataset) return { path, text };
  }
  return undefined;
}
