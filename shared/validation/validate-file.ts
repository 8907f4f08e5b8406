import type { Contract } from '../contract/model.js';
import { BadFileError } from '../core/errors.js';
import type { NewColumn } from '../core/layout.js';
import type { FileSource } from '../core/ports/bytes.js';
import { REPORT_FORMAT_VERSION, type Problem, type Report } from '../core/report.js';
import { needsNextEncoding, readRecords } from '../readers/file/read-records.js';
import type { Decryption } from '../readers/records.js';
import { binaryTypes, readOptionsOf } from './columns/binder.js';
import { HashedSource } from './hashed-source.js';
import { ValidationPass, type Hints, type PassOptions } from './validation-pass.js';

interface ValidateOptions<T> extends PassOptions<T> {
  /** A glob for the members of an archive that are read. */
  member?: string;
  decryption?: Decryption;
  /** Both numbers start again when the file is read again. */
  onProgress?(bytesRead: number, rowsRead: number): void;
}

interface Validation<T> {
  report: Report;
  /** Of the raw bytes, or of the decrypted ones. Empty when a limit refused the file, which is then not read to its end. */
  sha256: string;
  newColumns: NewColumn[];
  /** Only when the file is accepted. */
  output: T | undefined;
}

/**
 * One pass to learn the dialect and the columns, one to find repeated keys in that dialect, and one to reject them.
 * Passes that end because the file is not in the encoding tried come on top.
 */
const MAX_PASSES = 3;
/** A file that a limit refuses is not read to its end, so it has no hash. */
const LIMIT_CODES = new Set([
  'file_too_large',
  'expansion_too_large',
  'too_many_columns',
  'record_too_large',
  'json_too_deep',
  'too_many_partitions',
]);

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
  const failedEncodings = new Map<string | undefined, number>();
  for (let count = 0; count < MAX_PASSES;) {
    const pass: ValidationPass<T> = new ValidationPass(contract, options, hints);
    try {
      const outcome = await readThrough(pass, source, contract, options, failedEncodings);
      if (outcome && !(outcome instanceof BadFileError)) [hints, count] = [outcome, count + 1];
      else if (!needsNextEncoding(outcome)) {
        const validation = await settle(pass, source, contract, outcome);
        // Encrypting a file twice gives different bytes, and it must still be known as a duplicate.
        return { ...validation, sha256: options.decryption?.contentSha256 ?? validation.sha256 };
      }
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
  failedEncodings: Map<string | undefined, number>,
): Promise<Hints | BadFileError | undefined> {
  const { limits, scratch, signal, member, decryption } = options;
  const warn = (warning: Problem): void => pass.findings.warn(warning);
  const readOptions = { ...readOptionsOf(contract), types: binaryTypes(contract), member, limits, scratch, warn };
  try {
    signal?.throwIfAborted();
    for await (const batch of readRecords(source, { ...readOptions, failedEncodings, decryption })) {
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
  refusal: BadFileError | undefined,
): Promise<Validation<T>> {
  if (refusal) findings.quarantine(problemOf(refusal));
  const sha256 = refusal && LIMIT_CODES.has(refusal.code) ? '' : await source.digest();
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
    rows_read: counts.accepted + counts.rejected + counts.erased,
    rows_accepted: counts.accepted,
    rows_rejected: counts.rejected,
    ...(counts.erased > 0 && { rows_erased: counts.erased }),
    ...(counts.skipped > 0 && { rows_skipped: counts.skipped }),
    ...findings.summarize(),
  };
  return { report, sha256, newColumns, output };
}

function problemOf({ code, where, message }: BadFileError): Problem {
  return { code, ...where, message };
}
