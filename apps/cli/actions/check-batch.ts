// `check` of several files: each is validated as a part, and the batch's rules are then judged over all of them.
import { basename } from 'node:path';
import { repeatProblem } from '../../../shared/commit/batches/unique.js';
import { isMarkerKey, isIgnoredKey } from '../../../shared/contract/keys.js';
import { sourcesOf } from '../../../shared/contract/model.js';
import type { ColumnBatch } from '../../../shared/core/batch.js';
import type { Field } from '../../../shared/core/column-type.js';
import type { DataFile } from '../../../shared/core/data-file.js';
import { groupBy } from '../../../shared/core/group-by.js';
import type { ScratchFile, ByteSink } from '../../../shared/core/ports/bytes.js';
import { quarantineReport, emptyReport, type Report, type Problem } from '../../../shared/core/report.js';
import { plural } from '../../../shared/core/wording.js';
import { partContract, totalsProblem } from '../../../shared/ingest/batches/checks.js';
import { asPart, type ConvertOptions, type Conversion } from '../../../shared/ingest/convert.js';
import { readDataFile } from '../../../shared/parquet/read/file-reader.js';
import { underKey } from '../../../shared/runtime/conversion.js';

type Convert = (path: string, how: ConvertOptions) => Promise<Conversion>;

export async function checkBatch(
  files: { path: string; key: string }[],
  areKeysGiven: boolean,
  conversion: ConvertOptions,
  convert: Convert,
): Promise<Pick<Conversion, 'report' | 'output'>> {
  const file = conversion.contract.columns.some(({ unique }) => unique) ? await conversion.scratch.create() : undefined;
  try {
    return await checkParts(files, areKeysGiven, conversion, convert, file && new ParquetCopies(file));
  } finally {
    await file?.discard();
  }
}

async function checkParts(
  files: { path: string; key: string }[],
  areKeysGiven: boolean,
  conversion: ConvertOptions,
  convert: Convert,
  copies: ParquetCopies | undefined,
): Promise<Pick<Conversion, 'report' | 'output'>> {
  const { contract, layout, scratch, limits } = conversion;
  const isMarker = (key: string): boolean =>
    sourcesOf(contract).some((source) => isMarkerKey({ ...source, match: '**' }, key.replace(/^[./]+/, '')));
  const parts = files
    .filter(({ key }) => !isIgnoredKey(key) && !isMarker(key))
    .map((file, index) => ({ ...file, id: `check-${index + 1}` }));
  const results: Pick<Conversion, 'report' | 'output'>[] = [];
  for (const { path, key, id } of parts) {
    const how = underKey(conversion, key, areKeysGiven);
    if (isIgnoredKey(key, how.source)) continue;
    const openFile = copies?.beside(how.openFile) ?? how.openFile;
    const asOne = { ...how, contract: partContract(how.contract), deliveryId: id, openFile };
    results.push(
      how.problem
        ? { report: quarantineReport(basename(path), how.problem), output: undefined }
        : asPart(await convert(path, asOne)),
    );
  }
  const report = joinReports(
    results.map((result) => result.report),
    contract.dataset,
    limits.maxProblems,
  );
  if (report.verdict !== 'accepted') return { report, output: undefined };

  const outputs = results.map(({ output = [] }) => output);
  const output = outputs.flat();
  const totals = { rows: [{ accepted: report.rows_accepted, rejected: report.rows_rejected }], files: outputs };
  const rows = copies && {
    parts,
    fields: layout.fields,
    rowCount: report.rows_accepted,
    scratch,
    read: (fields: Field[]) => copies.read(output, fields),
  };
  const problem = totalsProblem(contract, layout.fields, totals) ?? (rows && (await repeatProblem(contract, rows)));
  if (problem) return { report: quarantineReport(report.file, problem, report), output: undefined };
  return { report, output: output.map((file) => ({ ...file, location: copies?.originalOf(file) ?? file.location })) };
}

/** A problem names its part where it would name an archive's member. */
function joinReports(reports: Report[], dataset: string, maxProblems: number): Report {
  const placed = (kind: 'problems' | 'warnings'): Problem[] =>
    reports
      .flatMap((report) =>
        report[kind].map((problem) => ({
          ...problem,
          member: [report.file, problem.member].filter(Boolean).join('/'),
        })),
      )
      .slice(0, maxProblems);
  const sum = (count: 'rows_read' | 'rows_accepted' | 'rows_rejected' | 'rows_skipped'): number =>
    reports.reduce((total, report) => total + (report[count] ?? 0), 0);
  const counts = groupBy(
    reports.flatMap((report) => report.problem_counts),
    ({ code, column }) => JSON.stringify([code, column]),
  );
  return {
    ...emptyReport(`a batch of ${plural(reports.length, 'part')}`),
    verdict: reports.every(({ verdict }) => verdict === 'accepted') ? 'accepted' : 'quarantined',
    dataset,
    rows_read: sum('rows_read'),
    rows_accepted: sum('rows_accepted'),
    rows_rejected: sum('rows_rejected'),
    ...(sum('rows_skipped') > 0 && { rows_skipped: sum('rows_skipped') }),
    problems: placed('problems'),
    problem_counts: [...counts.values()].map((same) => ({
      ...same[0],
      count: same.reduce((total, { count }) => total + count, 0),
    })),
    // The key is the same for every part.
    warnings: placed('warnings').filter(
      ({ code }, at, all) => code !== 'stand_in_key' || at === all.findIndex((other) => other.code === code),
    ),
  };
}

/** Keeps the parts' Parquet on the scratch disk, where `unique` can be checked across them as a committer would. */
class ParquetCopies {
  private readonly copies: { original: string; start: number; size: number }[] = [];
  private lastWrite: Promise<unknown> = Promise.resolve();

  constructor(private readonly file: ScratchFile) {}

  beside(openFile: ConvertOptions['openFile']): ConvertOptions['openFile'] {
    return () => {
      const { location, sink } = openFile();
      const copy = { original: location, start: 0, size: 0 };
      const chunks: Uint8Array[] = [];
      const keep = async (): Promise<void> => {
        copy.start = this.file.size;
        for (const chunk of chunks.splice(0)) await this.file.append(chunk);
        copy.size = this.file.size - copy.start;
      };
      const copying: ByteSink = {
        write: (bytes) => (chunks.push(Buffer.from(bytes)), sink.write(bytes)),
        close: () => (this.lastWrite = this.lastWrite.then(keep)).then(() => sink.close()),
        abort: () => sink.abort(),
      };
      return { location: String(this.copies.push(copy) - 1), sink: copying };
    };
  }

  originalOf({ location }: DataFile): string {
    return this.copies[Number(location)].original;
  }

  async *read(files: DataFile[], fields: Field[]): AsyncIterable<ColumnBatch> {
    for (const { location } of files) {
      const { start, size } = this.copies[Number(location)];
      yield* readDataFile({ size, read: (from, to) => this.file.read(start + from, start + to) }, fields);
    }
  }
}
