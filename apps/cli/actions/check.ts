import type { Contract } from '../../../shared/contract/model.js';
import type { DataFile } from '../../../shared/core/data-file.js';
import type { NewColumn } from '../../../shared/core/layout.js';
import type { ByteSink, FileSource } from '../../../shared/core/ports/bytes.js';
import type { Report } from '../../../shared/core/report.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { createTable } from '../../../shared/iceberg/evolve.js';
import { layoutOf } from '../../../shared/iceberg/metadata.js';
import { tableOutput, type ConvertOptions } from '../../../shared/ingest/convert.js';
import { collectingBuffers } from '../../../shared/runtime/buffer-collection.js';
import { limitsFromEnvironment } from '../../../shared/runtime/limits.js';
import { diskScratch } from '../../../shared/runtime/scratch.js';
import type { RowOutput } from '../../../shared/validation/outputs.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import { EXIT } from '../failure.js';
import { readContractFile } from '../files/contract-files.js';
import { openLocalFile } from '../files/local-file.js';
import { openOutFolder, type OutFolder, type Published } from '../files/out-folder.js';
import { createRowSpool } from '../files/row-spool.js';
import type { OutputOptions } from '../options.js';
import { jsonLine, warn } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { formatReport } from '../terminal/report.js';

export interface CheckOptions extends OutputOptions {
  contract: string;
  out?: string;
  rows?: boolean;
  lineage?: boolean;
}

/** Stands in the lineage of rows that no delivery brought. */
const DELIVERY_ID = 'check';

/** Without --out the Parquet is still made, because a file can be held for the partitions that it touches. */
const NOWHERE: ByteSink = { write: async () => {}, close: async () => {}, abort: async () => {} };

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

export function conversionOf(contract: Contract, folder: OutFolder | undefined): ConvertOptions {
  return {
    contract,
    layout: layoutOf(createTable(contract, { location: 's3://check/table', uuid: DELIVERY_ID, now: 0 })),
    deliveryId: DELIVERY_ID,
    limits: limitsFromEnvironment(),
    scratch: diskScratch(),
    openFile: folder?.openFile ?? (() => ({ location: '', sink: NOWHERE })),
    openRejects: folder?.openRejects,
  };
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
