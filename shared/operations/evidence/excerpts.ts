// The offending lines of a file in their context. The file is read again for them, up to a fixed size.
import { contractFor, sourcesOf, withoutFacts, type Contract } from '../../contract/model.js';
import type { Delivery } from '../../core/delivery.js';
import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem, Report } from '../../core/report.js';
import type { Context } from '../../ledger/context.js';
import { mayHoldPersonalData } from '../../ledger/datasets.js';
import { locate } from '../../ledger/quarantine.js';
import { decrypting } from '../../readers/containers/pgp.js';
import { needsNextEncoding, readRecords } from '../../readers/file/read-records.js';
import { withSheetAsMember, type ReadOptions } from '../../readers/records.js';
import { contractInForce, readContractVersion } from '../../table/contract-versions.js';
import { readOptionsOf } from '../../validation/columns/binder.js';
import { cutValue } from '../../validation/report/findings.js';
import type { RejectedRow } from '../../validation/report/rejects-file.js';
import type { Excerpt, ExcerptRow } from './excerpt.js';
import { RecordExcerpts } from './record-excerpts.js';
import { readRejectedRows } from './rejected-rows.js';
import { textExcerpt } from './text-excerpt.js';

export interface ExcerptOptions {
  /** How many offending lines to show, shared among the rules and columns. */
  lines?: number;
  /** How much of the file to read, before and after it is unpacked. A bad row past that is shown without neighbours. */
  maxBytes?: number;
}

const DEFAULT_EXCERPT_LINES = 10;

const DEFAULT_MAX_BYTES = 128 * MB;

/** Parquet can pack far more rows into its bytes than text can. */
const MAX_ROWS = 2_000_000;

/** Takes what `showDelivery` gives. Empty when no problem has a line. */
export async function readExcerpts(
  ctx: Context,
  { delivery, report }: { delivery: Delivery; report?: Report },
  { lines = DEFAULT_EXCERPT_LINES, maxBytes = DEFAULT_MAX_BYTES }: ExcerptOptions = {},
): Promise<Excerpt[]> {
  const problems = choose(report?.problems ?? [], lines);
  if (problems.length === 0 || delivery.contract === undefined) return [];
  // The file is not read again, since only what the validator let through may be shown.
  if (await mayHoldPersonalData(ctx, delivery)) return fromRejectedRows(ctx, delivery, new Set(problems), maxBytes);
  const whole = contractInForce(await readContractVersion(ctx, delivery.contract));
  const feed = sourcesOf(whole).find(({ name }) => name === delivery.source);
  const contract = withoutFacts(contractFor(whole, feed));
  const options = {
    ...excerptOptionsOf(ctx, contract, maxBytes),
    ...decrypting(feed?.decrypt, ctx),
    member: feed?.member,
  };
  const found = await locate(ctx, delivery);
  const source = found && startOf(found.source, maxBytes);
  let records = new RecordExcerpts(problems, contract);
  while (source && !(await readUntilComplete(source, options, records)))
    records = new RecordExcerpts(problems, contract);
  const alone = await fromRejectedRows(ctx, delivery, records.pending, maxBytes);
  const [unread] = records.pending;
  const text = source && unread && (await textExcerpt(source, unread, options));
  return [...records.excerpts, ...alone, ...(text ? [text] : [])];
}

/** The first line of each rule and column, then the second, and so on; and all the problems of those lines. */
function choose(problems: Problem[], lines: number): Problem[] {
  const seen = new Map<string, number>();
  const ranked = problems
    .filter(({ line }) => line !== undefined)
    .map((problem) => {
      const group = `${problem.code} ${problem.column}`;
      const rank = seen.get(group) ?? 0;
      seen.set(group, rank + 1);
      return { problem, rank, place: `${problem.line} ${problem.member}` };
    });
  const places = new Set(ranked.toSorted((a, b) => a.rank - b.rank).map(({ place }) => place));
  const chosen = new Set([...places].slice(0, lines));
  // A file of one line has all its problems there.
  const taken = new Map<string, number>();
  return ranked.flatMap(({ problem, place }) => {
    const group = `${problem.code} ${problem.column} ${place}`;
    taken.set(group, (taken.get(group) ?? 0) + 1);
    return chosen.has(place) && (taken.get(group) ?? 0) <= lines ? [problem] : [];
  });
}

function excerptOptionsOf({ settings, scratch }: Context, contract: Contract, maxBytes: number): ReadOptions {
  const limits = { ...settings.limits, maxUncompressedBytes: maxBytes };
  return {
    ...readOptionsOf(contract),
    limits,
    scratch,
    failedEncodings: new Map(),
    warn() {},
  };
}

/** It breaks off with an error, so that a line which is cut short is never taken for a whole one. */
function startOf(source: FileSource, maxBytes: number): FileSource {
  async function* stream(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of source.stream()) {
      if (bytes >= maxBytes) throw new BadFileError('file_too_large', 'Only the start of the file is read.');
      bytes += chunk.length;
      yield chunk;
    }
  }
  // The readers add the file's size to its growth. A small size here leaves most of the limit for the growth.
  return { name: source.name, size: Math.min(source.size, maxBytes / 8), stream };
}

/** False if the file must be read again, in its next encoding. */
async function readUntilComplete(source: FileSource, options: ReadOptions, records: RecordExcerpts): Promise<boolean> {
  let rows = 0;
  try {
    for await (const batch of readRecords(source, options)) {
      records.take(withSheetAsMember(batch, options.format));
      rows += batch.rowCount + batch.misshapen.length;
      if (records.isComplete || rows >= MAX_ROWS) break;
    }
  } catch (error) {
    if (!(error instanceof BadFileError)) throw error;
    return !needsNextEncoding(error);
  }
  return true;
}

/** Takes the problems that it finds out of `pending`. */
async function fromRejectedRows(
  ctx: Context,
  delivery: Delivery,
  pending: Set<Problem>,
  maxBytes: number,
): Promise<Excerpt[]> {
  const excerpts: Excerpt[] = [];
  if (pending.size === 0) return excerpts;
  for await (const rejected of readRejectedRows(ctx, delivery, maxBytes)) {
    const problems = [...pending].filter((problem) => isReasonOf(rejected, problem));
    if (problems.length > 0) excerpts.push(loneRow(rejected, problems));
    for (const problem of problems) pending.delete(problem);
    if (pending.size === 0) break;
  }
  return excerpts;
}

function isReasonOf({ line, member, reasons }: RejectedRow, problem: Problem): boolean {
  return (
    line === problem.line && member === problem.member && reasons.some(({ message }) => message === problem.message)
  );
}

function loneRow({ line, member, values, fields = [] }: RejectedRow, problems: Problem[]): Excerpt {
  if (!values) return { member, rows: [{ line, kind: 'misshapen', cells: fields.map(cutValue), problems }] };
  const names = Object.keys(values).map(cutValue);
  const cells = Object.values(values).map((value) => cutValue(value ?? ''));
  const placed = problems.map((problem) => {
    const cell = [names.indexOf(problem.column ?? ''), cells.indexOf(problem.value ?? '')].find((index) => index >= 0);
    return { ...problem, cell };
  });
  const header: ExcerptRow = { line: 0, kind: 'row', cells: names, problems: [] };
  return { member, header, rows: [{ line, kind: 'row', cells, problems: placed }] };
}
