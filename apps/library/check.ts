import type { Contract as ParsedContract } from '../../shared/contract/model.js';
import { parseContract } from '../../shared/contract/parse.js';
import type { ByteSink } from '../../shared/core/ports/bytes.js';
import type { Report } from '../../shared/core/report.js';
import { createTable } from '../../shared/iceberg/evolution/evolve.js';
import { layoutOf } from '../../shared/iceberg/metadata.js';
import { convertFile, type ConvertOptions } from '../../shared/ingest/convert.js';
import { limitsFromEnvironment } from '../../shared/runtime/limits.js';
import { diskScratch } from '../../shared/runtime/scratch.js';
import type { Contract } from './contract.js';
import { openInput, type FileInput } from './file-input.js';

/** The `_delivery_id` of rows that are only checked, and so have no delivery. */
const DELIVERY_ID = 'check';

/** The Parquet is made even when nobody keeps it, because a file that touches too many partitions is quarantined. */
const NOWHERE: ByteSink = { write: async () => {}, close: async () => {}, abort: async () => {} };

/** Runs the production validator with no stack, as `lakegate check` does. A bad file is a verdict, not an error. */
export async function checkFile(file: FileInput, { text, name }: Contract): Promise<Report> {
  const conversion = conversionOf(parseContract(text, name));
  return (await convertFile(await openInput(file), conversion)).report;
}

/** @internal */
export function conversionOf(
  contract: ParsedContract,
  folder?: Pick<ConvertOptions, 'openFile' | 'openRejects'>,
): ConvertOptions {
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
