import type { Contract } from '../contract/model.js';
import { BadFileError } from '../core/errors.js';
import type { NewColumn } from '../core/layout.js';
import { limitSetting, type Limits } from '../core/limits.js';
import type { FileSource } from '../core/ports/bytes.js';
import { REPORT_FORMAT_VERSION, type Problem, type Report } from '../core/report.js';
import { readRecords } from '../readers/read-records.js';
import { binaryTypes, wantedColumns } from './columns/binder.js';
import { HashedSource } from './hashed-source.js';
import { ValidationPass, type Hints, type PassOptions } from './validation-pass.js';

interface ValidateOptions<T> extends PassOptions<T> {
  /** Both numbers start again when the file is read again. */
  onProgress?(bytesRead: number, rowsRead: number): void;
}

interface Validation<T> {
  report: Report;
  /** Of the raw bytes. Empty when a limit refused the file, which is then not read to its end. */
  sha256: string;
  newColumns: NewColumn[];
  /** Only when the file is accepted. */
  output: T | undefined;
}

/** One pass to learn the dialect and the columns, one to find repeated keys in that dialect, and one to reject them. */
const MAX_PASSES = 3;

/**
 * Checks a file against its contract, and writes its accepted and its rejected rows. A BadFileError from a reader or from the
 * output becomes a verdict. Every other error passes through, after the outputs are aborted.
 */
export async function validateFile<T>(
  file: FileSource,
  contract: Contract,
  options: ValidateOptions<T>,
): Promise<Validation<T>> {
  const source = new HashedSource(file, options.signal);
  let hints: Hints | undefined;
  for (let count = 0; count < MAX_PASSES; count++) {
    const pass: ValidationPass<T> = new ValidationPass(contract, options, hints);
    try {
      const outcome = await readThrough(pass, source, contract, options);
      if (!outcome || outcome instanceof BadFileError) return await settle(pass, source, contract, options, outcome);
      hints = outcome;
      await pass.outputs.abort();
    } catch (error) {
      await pass.outputs.abort();
      throw error;
    } finally {
      await Promise.allSettled([source.close(), pass.freeScratch()]);
    }
  }
  throw new Error(`${file.name} did not read the same way twice`);
}

async function readThrough<T>(
  pass: ValidationPass<T>,
  source: HashedSource,
  contract: Contract,
  options: ValidateOptions<T>,
): Promise<Hints | BadFileError | undefined> {
  const { limits, scratch, signal } = options;
  const warn = (warning: Problem): void => pass.findings.warn(warning);
  const { format } = contract;
  const readOptions = { wanted: wantedColumns(contract), types: binaryTypes(contract), format, limits, scratch, warn };
  try {
    signal?.throwIfAborted();
    for await (const batch of readRecords(source, readOptions)) {
      signal?.throwIfAborted();
      await pass.take(batch);
      options.onProgress?.(source.position, pass.counts.accepted + pass.counts.rejected);
    }
    return await pass.finish();
  } catch (error) {
    source.throwIfFailed();
    if (error instanceof BadFileError) return error;
    throw error;
  }
}

/** Gives the verdict. The output is closed only after the last byte of the source has been seen. */
async function settle<T>(
  { findings, outputs, counts, newColumns }: ValidationPass<T>,
  source: HashedSource,
  { dataset }: Contract,
  { limits }: ValidateOptions<T>,
  refusal: BadFileError | undefined,
): Promise<Validation<T>> {
  if (refusal) findings.quarantine(problemOf(refusal));
  const sha256 = refusal && namesLimit(refusal, limits) ? '' : await source.digest();
  let output: T | undefined;
  try {
    if (!findings.isQuarantined) output = await outputs.closeRows(newColumns);
  } catch (error) {
    if (!(error instanceof BadFileError)) throw error;
    findings.quarantine(problemOf(error));
  }
  if (findings.isQuarantined) await outputs.abortRows();
  await outputs.closeRejects();
  const report: Report = {
    format_version: REPORT_FORMAT_VERSION,
    verdict: findings.isQuarantined ? 'quarantined' : 'accepted',
    file: source.name,
    dataset,
    rows_read: counts.accepted + counts.rejected,
    rows_accepted: counts.accepted,
    rows_rejected: counts.rejected,
    ...findings.summarize(),
  };
  return { report, sha256, newColumns, output };
}

function problemOf({ code, where, message }: BadFileError): Problem {
  return { code, ...where, message };
}

/** Every refusal by a limit names the setting that changes it. */
function namesLimit({ message }: BadFileError, limits: Limits): boolean {
  return (Object.keys(limits) as (keyof Limits)[]).some((limit) => message.includes(limitSetting(limit)));
}
