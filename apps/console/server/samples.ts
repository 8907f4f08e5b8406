// Onboarding: a contract is inferred from a sample, and the sample is checked again under each edit of it.
import { randomUUID } from 'node:crypto';
import type { Note } from '../../../shared/contract/finding.js';
import { delimiterFault, encodingFault } from '../../../shared/contract/format.js';
import { baseFolderOf, sourceOfKey } from '../../../shared/contract/keys.js';
import { sourcesOf, type Contract } from '../../../shared/contract/model.js';
import { storedColumns } from '../../../shared/contract/protection.js';
import { readYaml } from '../../../shared/contract/yaml-file.js';
import { formatColumnType } from '../../../shared/core/column-type.js';
import { UsageError } from '../../../shared/core/errors.js';
import { memoryFile } from '../../../shared/core/memory-file.js';
import { withAdded } from '../../../shared/core/nested-type.js';
import type { FileSource } from '../../../shared/core/ports/bytes.js';
import { quarantineReport, type Problem } from '../../../shared/core/report.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { contractNotes } from '../../../shared/operations/contracts/notes.js';
import { checkKeys, dropFile, type Drop } from '../../../shared/operations/deliveries/drop.js';
import { conversionOf, underKey } from '../../../shared/runtime/conversion.js';
import { readPointer } from '../../../shared/table/catalog.js';
import { validateFile } from '../../../shared/validation/validate-file.js';
import type { KeptSample, Preview, TableChanges, TableInput } from '../table-api.js';
import { cellOf } from './rows.js';

type Shown = Pick<NonNullable<Preview['outcome']>, 'report' | 'columns' | 'rows'>;

const KEPT_SAMPLES = 4;
const PREVIEW_ROWS = 50;

/** The latest ones, oldest first. They are never written to disk. */
const samples = new Map<string, FileSource>();

export function keepSample(name: string, bytes: Uint8Array): KeptSample {
  const id = randomUUID();
  samples.set(id, memoryFile(name, bytes));
  for (const old of [...samples.keys()].slice(0, -KEPT_SAMPLES)) samples.delete(old);
  return { id };
}

export async function inferSample(
  ctx: Context,
  { id, header, nested, ...hints }: TableInput<'inferSample'>,
): Promise<TableChanges['inferSample']> {
  const format = { ...hints, delimiter: hints.delimiter?.replace(/^(\\t|tab)$/i, '\t') };
  assertUsable('The encoding', format.encoding, encodingFault);
  assertUsable('The delimiter', format.delimiter, delimiterFault);
  const { inferContract } = await import('../../../shared/validation/infer/infer-contract.js');
  return inferContract([sampleOf(id)], {
    format,
    header: header && header === 'yes',
    nested: nested === 'yes',
    limits: ctx.settings.limits,
    scratch: ctx.scratch,
  });
}

function assertUsable(label: string, value: string | undefined, faultOf: (value: string) => string | undefined): void {
  const fault = value === undefined ? undefined : faultOf(value);
  if (fault) throw new UsageError('bad_input', `${label} "${value}" ${fault}.`);
}

export async function previewSample(ctx: Context, input: TableInput<'previewSample'>): Promise<Preview> {
  const sample = sampleOf(input.id);
  const { contract, ...notes } = await contractNotes(input.text, async (dataset) =>
    (await readPointer(ctx, dataset)) ? `There is already a table named ${dataset}. Choose another name.` : undefined,
  );
  if (!contract) return notes;
  const errors = quotedValuesIn(input.text, contract);
  if (errors.length > 0) return { ...notes, errors };
  const key = input.key ?? baseFolderOf(sourcesOf(contract)[0]) + sample.name;
  const shown = await convert(ctx, sample, contract, key);
  // A file that is quarantined gives no rows, and the good ones help to judge the contract.
  const lenient = { ...contract, checks: { ...contract.checks, maxRejectedShare: 1 } };
  const hasLostRows = shown.report.verdict === 'quarantined' && shown.report.rows_rejected > 0;
  const { columns, rows } = hasLostRows ? await convert(ctx, sample, lenient, key) : shown;
  return { ...notes, outcome: { dataset: contract.dataset, key, report: shown.report, columns, rows } };
}

/** Inference may quote a value beside its column, and no version of a contract can be deleted or erased. */
function quotedValuesIn(text: string, { columns }: Contract): Note[] {
  const [yaml, lines] = [readYaml(text), text.split('\n')];
  return columns.flatMap(({ name, protect }, at) => {
    const line = yaml.lineOf(['columns', at]);
    const message = `"${name}" is protected, but its comment quotes a value, which would be kept for good. Delete the comment.`;
    return protect && /\}\s+#.*"/.test(lines[line - 1]) ? { line, message } : [];
  });
}

export function dropSample(ctx: Context, { id, key }: TableInput<'dropSample'>): Promise<Drop> {
  checkKeys([key]);
  return dropFile(ctx, key, sampleOf(id).stream());
}

function sampleOf(id: string): FileSource {
  const sample = samples.get(id);
  if (sample) return sample;
  throw new UsageError('not_found', 'The console no longer has the sample. Choose it again: your contract is kept.');
}

async function convert(ctx: Context, sample: FileSource, contract: Contract, key: string): Promise<Shown> {
  const shown: Omit<Shown, 'report'> = { columns: [], rows: [] };
  const refused = (problem: Problem): Shown => ({ ...shown, report: quarantineReport(sample.name, problem) });
  if (!sourceOfKey(contract, key)) {
    const globs = sourcesOf(contract).map(({ match }) => match);
    const message = `No single source of the contract (${globs.join(', ')}) takes ${key}. Change the key, or the source.`;
    return refused({ code: 'key_not_matched', message });
  }
  const conversion = { ...conversionOf(contract), limits: ctx.settings.limits, secrets: ctx.secrets };
  const { problem, ...options } = underKey(conversion, key, true);
  if (problem) return refused(problem);
  const { report } = await validateFile(sample, options.contract, {
    ...options,
    openOutput(newColumns) {
      const columns = withAdded(storedColumns(options.contract), newColumns);
      shown.columns = columns.map(({ name, type }) => ({ name, type: formatColumnType(type) }));
      shown.rows = [];
      return {
        write(batch, lines) {
          const first = rowsOf({ ...batch, rowCount: Math.min(batch.rowCount, PREVIEW_ROWS - shown.rows.length) });
          for (const [at, row] of first.entries()) {
            shown.rows.push({ line: lines[at], values: columns.map(({ type }, index) => cellOf(type, row[index])) });
          }
          return Promise.resolve();
        },
        close: () => Promise.resolve(),
        abort: () => Promise.resolve(),
      };
    },
  });
  // That one tells of a flag of `check`.
  const warnings = report.warnings.filter(({ code }) => code !== 'stand_in_key');
  return { ...shown, report: { ...report, warnings } };
}
