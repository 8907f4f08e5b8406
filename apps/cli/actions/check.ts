import type { DataFile } from '../../../shared/core/data-file.js';
import type { NewColumn } from '../../../shared/core/layout.js';
import type { FileSource } from '../../../shared/core/ports/bytes.js';
import type { Report } from '../../../shared/core/report.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { tableOutput, type ConvertOptions } from '../../../shared/ingest/convert.js';
import { collectingBuffers } from '../../../shared/runtime/buffer-collection.js';
import type { RowOutput } from '../../../shared/validation/outputs.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import { conversionOf } from '../../library/check.js';
import { openLocalFile } from '../../library/file-input.js';
import { EXIT, jsonLine, warn } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { formatReport } from '../terminal/report.js';
import { createRowSpool, openOutFolder, type Published } from './check-output.js';
import { readContractFile } from './contract-files.js';
import type { OutputOptions } from './options.js';

export interface CheckOptions extends OutputOptions {
  contract: string;
  out?: string;
  rows?: boolean;
  lineage?: boolean;
}

export async function check(path: string, options: CheckOptions): Promise<void> {
  const { contract, warnings } = await readContractFile(options.contract);
  if (!options.json) warnings.forEach(warn);
  const source = await openLocalFile(path);
  const folder = options.out === undefined ? undefined : openOutFolder(options.out, path);
  const conversion = conversionOf(contract, folder);
  const spool = options.rows ? createRowSpool(conversion, { lineage: options.lineage }) : undefined;
  const { report, output } = await validateWithProgress(source, conversion, (newColumns) => {
    const table = tableOutput(conversion, newColumns);
    return spool ? spool.copying(table, newColumns) : table;
  });
  const published = await folder?.publish((output ?? []).map(({ location }) => location));
  if (report.verdict !== 'accepted') process.exitCode = EXIT.negative;
  else await spool?.print();
  const stream = options.rows ? process.stderr : process.stdout;
  stream.write(options.json ? jsonLine(report) : `${formatReport(report, stream)}\n${formatPublished(published)}`);
}

async function validateWithProgress(
  source: FileSource,
  conversion: ConvertOptions,
  openOutput: (newColumns: NewColumn[]) => RowOutput<DataFile[]>,
): Promise<{ report: Report; output: DataFile[] | undefined }> {
  const progress = startProgress(source.name, source.size);
  const onProgress = (bytes: number, rows: number): void => progress.update(bytes, plural(rows, 'row'));
  try {
    return await collectingBuffers(() =>
      validateFile(source, conversion.contract, { ...conversion, onProgress, openOutput }),
    );
  } finally {
    progress.clear();
  }
}

function formatPublished({ dataFiles, rejects }: Published = { dataFiles: [] }): string {
  const more = dataFiles.length > 1 ? ` and ${plural(dataFiles.length - 1, 'more file')}` : '';
  const lines = [dataFiles[0] && `Parquet: ${dataFiles[0]}${more}`, rejects && `Rejected rows: ${rejects}`];
  const text = lines.map((line) => (line ? `${harmless(line)}\n` : '')).join('');
  return text && `\n${text}`;
}
