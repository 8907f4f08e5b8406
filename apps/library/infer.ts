import { UsageError } from '../../shared/core/errors.js';
import type { Report } from '../../shared/core/report.js';
import { limitsFromEnvironment } from '../../shared/runtime/limits.js';
import { diskScratch } from '../../shared/runtime/scratch.js';
import { openInput, type FileInput } from './file-input.js';

export interface InferOptions {
  /** By default, taken from the first file's name. */
  dataset?: string;
  /** Asks for structs, lists and maps, in place of paths and json. */
  nested?: boolean;
  /** The contract's `format.rows`. */
  rows?: string;
  /** The contract's `format.names`. */
  names?: string;
}

/** Drafts a contract that accepts the samples, as `lakegate infer` does, or gives the report on one that none would. */
export async function inferContract(
  files: FileInput[],
  { dataset, nested, rows, names }: InferOptions = {},
): Promise<{ contract: string; doubts: string[] } | { refusal: Report }> {
  if (!Array.isArray(files) || files.length === 0)
    throw new UsageError('wrong_usage', 'Give a list of one or more files.');
  const samples = await Promise.all(files.map(openInput));
  const inference = await import('../../shared/validation/infer/infer-contract.js');
  const resources = { limits: limitsFromEnvironment(), scratch: diskScratch() };
  return inference.inferContract(samples, { dataset, nested, format: { rows, names }, ...resources });
}
