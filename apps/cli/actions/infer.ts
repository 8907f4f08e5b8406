import { resolve, sep } from 'node:path';
import { delimiterFault, encodingFault } from '../../../shared/contract/format.js';
import { contractSchema } from '../../../shared/contract/schema.js';
import { globFault } from '../../../shared/contract/setting-values.js';
import { UsageError } from '../../../shared/core/errors.js';
import { plural } from '../../../shared/core/wording.js';
import { limitsFromEnvironment } from '../../../shared/runtime/limits.js';
import { diskScratch } from '../../../shared/runtime/scratch.js';
import { datasetNameOf } from '../../../shared/validation/infer/file-names.js';
import { readFolderLayout, withFolder } from '../../../shared/validation/infer/folder.js';
import { inferContract, type InferOptions } from '../../../shared/validation/infer/infer-contract.js';
import { namedFilesAt, openLocalFile } from '../../library/file-input.js';
import { EXIT, note, printChunk, printJson, warn } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { formatReport } from '../terminal/report.js';
import type { OutputOptions } from './options.js';

export type InferCommandOptions = OutputOptions &
  Pick<InferOptions, 'dataset' | 'member' | 'header' | 'nested'> &
  NonNullable<InferOptions['format']> & { encoding?: string };

const FLAG_FAULTS = {
  dataset: (name: string) => contractSchema.shape.dataset.safeParse(name).error?.issues[0].message,
  member: globFault,
  encoding: encodingFault,
  delimiter: delimiterFault,
  sheet: (name: string) => (name === '' ? 'names no sheet' : undefined),
};

export async function infer(paths: string[], options: InferCommandOptions): Promise<void> {
  checkFlags(options);
  const { json, dataset, member, header, nested, ...format } = options;
  const named = await namedFilesAt(paths);
  const files = await Promise.all(named.map(async ({ path, name }) => ({ ...(await openLocalFile(path)), name })));
  const layout = named.some(({ within }) => within !== undefined) ? await readFolderLayout(files) : undefined;
  const samples = (layout?.samples ?? files).map(withProgress);
  const settings = {
    dataset: dataset ?? (layout && datasetOfFolder(paths[0])),
    member,
    header,
    nested,
    format,
    areParts: layout?.batch !== undefined,
    limits: limitsFromEnvironment(),
    scratch: diskScratch(),
  };
  const drafted = await inferContract(samples, settings);
  const inference = layout && 'contract' in drafted ? withFolder(drafted, layout) : drafted;
  if ('refusal' in inference) {
    process.exitCode = EXIT.negative;
    if (json) return printJson(inference.refusal);
    const hint =
      'No contract was inferred. Where a problem names a format setting, infer has a flag for it: see --help.';
    return note(`${formatReport(inference.refusal, process.stderr)}\n\n${hint}`);
  }
  if (json) return printJson(inference);
  await printChunk(inference.contract);
  const { length } = inference.doubts;
  if (length > 0) warn(`The samples leave ${plural(length, 'question')} open. Look for CHECK in the contract.`);
}

/** The nearest folder that is not named for a date or a field. */
function datasetOfFolder(path: string): string {
  return datasetNameOf(
    resolve(path)
      .split(sep)
      .findLast((name) => /[a-z]/i.test(name) && !name.includes('=')) ?? '',
  );
}

function checkFlags(options: InferCommandOptions): void {
  for (const [flag, faultOf] of Object.entries(FLAG_FAULTS)) {
    const value = options[flag as keyof typeof FLAG_FAULTS];
    const fault = value === undefined ? undefined : faultOf(value);
    if (fault) throw new UsageError('wrong_usage', `--${flag} "${value}" ${fault}.`);
  }
}
