import { UsageError } from '../../../shared/core/errors.js';
import { clip, formatCount, harmless, plural, shortId } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { cancelCommand, type DateRange } from '../../../shared/ledger/rebuild/records.js';
import type { ChangedFile, Differences } from '../../../shared/operations/rebuild/differences.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import {
  rebuildTable,
  showRebuild,
  type RebuildOptions,
  type RebuildOutcome,
} from '../../../shared/operations/rebuild/rebuild.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { EXIT, note, print, printJson, warn } from '../terminal/output.js';
import { startProgress, type Progress } from '../terminal/progress.js';
import { formatTable } from '../terminal/table.js';
import { readContractFile } from './contract-files.js';
import { operatorOf, type OperatorOptions } from './options.js';

export interface TableRebuildOptions
  extends OperatorOptions, Pick<RebuildOptions, 'from' | 'to' | 'allowQuarantined' | 'allowGone' | 'concurrency'> {
  contract?: string;
  cancel?: boolean;
  show?: boolean;
}

const LISTED = 20;
const REASON_LENGTH = 300;
/** Without a terminal there is no progress bar, so this many lines of progress are printed. */
const PROGRESS_LINES = 10;

const FLAGS = { quarantined: '--allow-quarantined', gone: '--allow-gone' };

export async function rebuild(name: string, options: TableRebuildOptions): Promise<void> {
  const file = options.contract === undefined ? undefined : await readContractFile(options.contract);
  for (const warning of file?.warnings ?? []) warn(warning);
  const ctx = await connect(options);
  if (options.cancel) return cancel(ctx, name, options);
  if (options.show) return show(ctx, name, options);
  const { from, to, allowQuarantined, allowGone, concurrency, json } = options;
  const progress = progressOf(name, options);
  let isShown = false;
  const result = await rebuildTable(ctx, name, {
    ...operatorOf(options),
    ...{ contract: file, from, to, allowQuarantined, allowGone, concurrency },
    onProgress: progress.update,
    async confirm(differences) {
      progress.clear();
      if (!json) print(formatDifferences(differences));
      isShown = true;
      await confirmSwap(name, differences, options);
    },
  }).finally(progress.clear);
  if (result.stoppedBy.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson(outcomeJson(result));
  if (!isShown || result.outcome !== 'swapped') print(formatDifferences(result.differences));
  print(`\n${verdictOf(result)}`, formatNextSteps(nextSteps(result), options));
}

async function confirmSwap(name: string, { rows }: Differences, options: TableRebuildOptions): Promise<void> {
  const act = `replace the ${plural(rows.before, 'row')} of ${name} with ${plural(rows.after, 'rebuilt row')}`;
  try {
    await confirm(act, options);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(
      error.code,
      `${error.message} The rebuild stays open, so its work is kept. To give it up: lakegate ${cancelCommand(name)}`,
    );
  }
}

async function cancel(ctx: Context, name: string, options: TableRebuildOptions): Promise<void> {
  const { dryRun = false, json } = options;
  const changed = await cancelRebuild(ctx, name, { dryRun });
  if (json) return printJson({ dataset: name, cancelled: changed, dry_run: dryRun });
  print(
    changed
      ? `${dryRun ? 'Would cancel' : 'Cancelled'} the rebuild of ${name}. The table is as it was.`
      : `Nothing to do: ${name} has no open rebuild.`,
  );
}

async function show(ctx: Context, name: string, options: TableRebuildOptions): Promise<void> {
  const view = await showRebuild(ctx, name);
  if (options.json) {
    const { startedAt, dryRun, since, isBehind, fault, ...rest } = view ?? {};
    const times = view && { started_at: new Date(startedAt!).toISOString(), moved_at: new Date(since!).toISOString() };
    const differences = view?.differences && differencesJson(view.differences);
    return printJson(
      view ? { ...rest, ...times, dry_run: dryRun, behind: isBehind, error: fault?.lastError, differences } : null,
    );
  }
  if (!view) return print(`${name} has no open rebuild.`);
  const { actor, steps, state, fault, differences, isBehind } = view;
  const stage = {
    planning: 'has yet to list its files',
    reading: `has done ${formatCount(steps.done)} of ${plural(steps.total, 'step')}`,
    ready: 'has read every file',
  }[state];
  print(
    harmless(
      `The rebuild of ${name}, which ${actor} began, ${stage}.${fault ? ` Its last error: ${fault.lastError}` : ''}`,
    ),
    differences && formatDifferences(differences),
    isBehind && 'The table has changed since, and the rebuild will catch up before the swap.',
    formatNextSteps(
      [
        [`table rebuild ${name}`, 'follow it, and swap it in'],
        [cancelCommand(name), 'give it up'],
      ],
      options,
    ),
  );
}

function progressOf(
  name: string,
  { json }: TableRebuildOptions,
): { update: RebuildOptions['onProgress']; clear: () => void } {
  let bar: (Progress & { total: number }) | undefined;
  let [linesShown, restarts] = [0, 0];
  const clear = (): void => bar?.clear();
  const update: RebuildOptions['onProgress'] = ({ steps: { done, total }, restarted }) => {
    if (json || total === 0) return;
    if (!bar)
      note(`Rebuilding ${name}. It is safe to interrupt: the work goes on, and the same command takes it up again.`);
    if (restarted > restarts) {
      clear();
      note('The history or the columns of the table changed meanwhile, so the rebuild begins again.');
      [linesShown, restarts] = [0, restarted];
    }
    if (bar?.total !== total) bar = { ...startProgress('', total, (steps) => plural(steps, 'step')), total };
    bar.update(done);
    const linesDue = Math.floor((done / total) * PROGRESS_LINES);
    if (process.stderr.isTTY || linesDue <= linesShown) return;
    linesShown = linesDue;
    note(`${formatCount(done)} of ${plural(total, 'step')}`);
  };
  return { update, clear };
}

function formatDifferences({
  range,
  changes,
  rows,
  dates,
  files,
  gained,
  dropped,
  quarantined,
  gone,
  warnings,
}: Differences): string {
  for (const warning of warnings) warn(warning);
  const changed = dates.filter(({ before, after }) => before !== after);
  const leftOut =
    files.leftOut > 0 ? ` ${plural(files.leftOut, 'file stays', 'files stay')} out, as operators decided.` : '';
  const paragraphs = [
    changes.length > 0
      ? ['The contract:', ...changes.map(({ description }) => `  - ${harmless(description)}`)].join('\n')
      : 'The contract stays as it is.',
    range && `Only the dates ${formatRange(range)} are rebuilt. The other dates keep their rows as they are.`,
    `${plural(files.read, 'file was', 'files were')} read again.${leftOut} Rows: ${formatCount(rows.before)} now, ${formatCount(rows.after)} after the swap.`,
    changed.length === 0
      ? 'No date has more or fewer rows. Their values may differ: "table diff" shows that after the swap.'
      : formatTable(
          ['DATE', 'ROWS NOW', 'REBUILT'],
          changed.slice(0, LISTED).map(({ date, before, after }) => [date, before, after]),
        ) + more(changed),
    formatFiles('Loaded, and not in the table now', gained, false),
    formatFiles(
      'In the table now, and ignored by this contract',
      dropped.filter(({ reason }) => !reason),
      false,
    ),
    formatFiles('Would now be quarantined, or wait for a batch', quarantined, true),
    formatFiles('Gone from the raw zone', gone, false),
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function formatRange({ from, to }: DateRange): string {
  return [from && `from ${from}`, to && `up to ${to}`].filter(Boolean).join(' ');
}

function formatFiles(heading: string, files: ChangedFile[], withReason: boolean): string {
  if (files.length === 0) return '';
  const rows = files.slice(0, LISTED).map(({ delivery, key, was = 'new', reason }) => {
    return [shortId(delivery), key, was, ...(withReason ? [clip(reason?.message ?? '', REASON_LENGTH)] : [])];
  });
  return `${heading}:\n${formatTable(['ID', 'KEY', 'NOW', ...(withReason ? ['REASON'] : [])], rows)}${more(files)}`;
}

function more(all: unknown[]): string {
  return all.length > LISTED ? `\nAnd ${formatCount(all.length - LISTED)} more, which --json lists.` : '';
}

function verdictOf({ dataset, outcome, stoppedBy, differences, contractVersion }: RebuildOutcome): string {
  if (outcome === 'swapped')
    return `Rebuilt ${dataset}: ${plural(differences.rows.after, 'row')}, under version ${contractVersion} of its contract.`;
  const causes = stoppedBy.map((cause) =>
    cause === 'gone'
      ? `${plural(differences.gone.length, 'raw version is', 'raw versions are')} gone`
      : `${plural(differences.quarantined.length, 'file')} would not load`,
  );
  const stop =
    causes.length > 0
      ? ` The swap ${outcome === 'dry_run' ? 'would stop' : 'has stopped'}, since ${causes.join(' and ')}.`
      : '';
  return `${dataset} is as it was.${stop} The rebuild stays open, so its work is kept.`;
}

function nextSteps({ dataset, outcome, stoppedBy, snapshotId, differences }: RebuildOutcome): Step[] {
  if (outcome === 'swapped') {
    const held: Step[] =
      differences.quarantined.length > differences.dropped.filter(({ reason }) => reason).length
        ? [[`quarantine list --dataset ${dataset}`, 'see the files that did not load']]
        : [];
    const save: Step[] =
      differences.changes.length > 0
        ? [[`contract show ${dataset}`, 'see that its file says the same, since apply and deploy go by the file']]
        : [];
    return [...held, ...save, [`table rollback ${dataset} --before ${snapshotId}`, 'to undo this']];
  }
  const flags = stoppedBy.map((cause) => ` ${FLAGS[cause]}`).join('');
  return [
    [`table rebuild ${dataset}${flags}`, flags ? 'swap it in without those files' : 'swap it in'],
    [`table rebuild ${dataset} --contract FILE`, 'begin again with another contract'],
    [cancelCommand(dataset), 'give it up'],
  ];
}

function differencesJson({ files, ...differences }: Differences): object {
  return { ...differences, files: { read: files.read, left_out: files.leftOut } };
}

function outcomeJson({
  dataset,
  outcome,
  stoppedBy,
  snapshotId,
  contractVersion,
  differences,
}: RebuildOutcome): object {
  return {
    dataset,
    outcome,
    changed: outcome === 'swapped',
    dry_run: outcome === 'dry_run',
    stopped_by: stoppedBy,
    snapshot_id: snapshotId?.toString() ?? null,
    contract_version: contractVersion ?? null,
    differences: differencesJson(differences),
  };
}
