import { parseContract } from '../../shared/contract/parse.js';
import { HASH_KEY } from '../../shared/core/keyed-hash.js';
import { quarantineReport, type Report } from '../../shared/core/report.js';
import { convertFile } from '../../shared/ingest/convert.js';
import { conversionOf, underKey } from '../../shared/runtime/conversion.js';
import { STAND_IN_KEY } from '../../shared/validation/personal/hashing.js';
import type { Contract } from './contract.js';
import { openInput, type FileInput } from './file-input.js';

/** Runs the production validator with no stack, as `lakegate check` does. A bad file is a verdict, not an error. */
export async function checkFile(
  file: FileInput,
  { text, name }: Contract,
  options: { key?: string; secrets?: Record<string, string> } = {},
): Promise<Report> {
  const source = await openInput(file);
  const secrets = new Map(Object.entries(options.secrets ?? {}));
  const { problem, ...keyed } = underKey(
    {
      ...conversionOf(parseContract(text, name)),
      hashKey: secrets.get(HASH_KEY) ?? STAND_IN_KEY,
      secrets: { get: (secret) => Promise.resolve(secrets.get(secret)) },
    },
    options.key ?? (typeof file === 'string' ? file : file.name),
    options.key !== undefined,
  );
  return problem ? quarantineReport(source.name, problem) : (await convertFile(source, keyed)).report;
}
