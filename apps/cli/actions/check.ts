import { basename } from 'node:path';
import type { DataFile } from '../../../shared/core/data-file.js';
import { UsageError } from '../../../shared/core/errors.js';
import { HASH_KEY } from '../../../shared/core/keyed-hash.js';
import type { NewColumn } from '../../../shared/core/layout.js';
import type { FileSource } from '../../../shared/core/ports/bytes.js';
import { quarantineReport } from '../../../shared/core/report.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { tableOutput, type ConvertOptions, type Conversion } from '../../../shared/ingest/convert.js';
import { collectingBuffers } from '../../../shared/runtime/buffer-collection.js';
import { conversionOf, underKey } from '../../../shared/runtime/conversion.js';
import type { RowOutput } from '../../../shared/validation/outputs.js';
import { STAND_IN_KEY } from '../../../shared/validation/personal/hashing.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import { keyUnder, namedFilesAt, openLocalFile } from '../../library/file-input.js';
import { EXIT, jsonLine, warn } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { formatReport } from '../terminal/report.js';
import { createRowSpool, openOutFolder, type Published, type RowSpool } from './check-output.js';
import { readContractFile } from './contract-files.js';
import type { OutputOptions } from './options.js';

export interface CheckOptions extends OutputOptions {
  contract: string;
  out?: string;
  rows?: boolean;
  lineage?: boolean;
  key?: string;
  secret?: Record<string, string>;
  passphraseFile?: string;
}

export async function check(paths: string[], options: CheckOptions): Promise<void> {
  const { contract, warnings } = await readContractFile(options.contract);
  if (!options.json) warnings.forEach(warn);
  const files = await namedFilesAt(paths);
  if (
    files.length > 1 &&
    options.key !== undefined &&
    files.some(({ within }) => within === undefined) &&
    !options.key.endsWith('/')
  ) {
    throw new UsageError('wrong_usage', 'Several files cannot have one key. End --key with / to name their folder.');
  }
  const keyed = files.map((file) => ({
    path: file.path,
    key: options.key === undefined ? file.path : keyUnder(options.key, file),
  }));
  const folder =
    options.out === undefined
      ? undefined
      : openOutFolder(
          options.out,
          keyed.map(({ path }) => path),
        );
  const secrets =
    options.secret &&
    (await (await import('./secret-files.js')).secretsInFiles(options.secret, options.passphraseFile));
  const conversion = {
    ...conversionOf(contract, folder),
    secrets,
    hashKey: (await secrets?.get(HASH_KEY)) ?? STAND_IN_KEY,
  };
  const spools: RowSpool[] = [];
  const convert = async (path: string, how: ConvertOptions): Promise<Conversion> => {
    const spool = options.rows ? createRowSpool(how, { lineage: options.lineage }) : undefined;
    if (spool) spools.push(spool);
    return validateWithProgress(await openLocalFile(path), how, (newColumns) => {
      const table = tableOutput(how, newColumns);
      return spool ? spool.copying(table, newColumns) : table;
    });
  };
  const checkOne = async ({ path, key }: (typeof keyed)[number]): Promise<Pick<Conversion, 'report' | 'output'>> => {
    const how = underKey(conversion, key, options.key !== undefined);
    return how.problem
      ? { report: quarantineReport(basename(path), how.problem), output: undefined }
      : convert(path, how);
  };
  const { report, output } =
    files.length === 1
      ? await checkOne(keyed[0])
      : await (await import('./check-batch.js')).checkBatch(keyed, options.key !== undefined, conversion, convert);
  const published = await folder?.publish((output ?? []).map(({ location }) => location));
  if (report.verdict !== 'accepted') process.exitCode = EXIT.negative;
  else for (const spool of spools) await spool.print();
  for (const spool of spools) await spool.discard();
  const stream = options.rows ? process.stderr : process.stdout;
  stream.write(options.json ? jsonLine(report) : `${formatReport(report, stream)}\n${formatPublished(published)}`);
}

async function validateWithProgress(
  source: FileSource,
  conversion: ConvertOptions,
  openOutput: (newColumns: NewColumn[]) => RowOutput<DataFile[]>,
): Promise<Conversion> {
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
