import { parseContract } from '../../shared/contract/parse.js';
import type { Report } from '../../shared/core/report.js';
import { convertFile } from '../../shared/ingest/convert.js';
import { conversionOf } from '../cli/actions/check.js';
import type { Contract } from './contract.js';
import { openInput, type FileInput } from './file-input.js';

/** Runs the production validator with no stack, as `lakegate check` does. A bad file is a verdict, not an error. */
export async function checkFile(file: FileInput, { text, name }: Contract): Promise<Report> {
  const conversion = conversionOf(parseContract(text, name), undefined);
  return (await convertFile(await openInput(file), conversion)).report;
}
