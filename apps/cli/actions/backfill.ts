import { UsageError } from '../../../shared/core/errors.js';
import { formatCount, harmless, plural } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import {
  planBackfill,
  runBackfill,
  type BackfillPlan,
  type BackfillProgress,
} from '../../../shared/operations/deliveries/backfill.js';
import { connect } from '../../library/context.js';
import { formatStateCounts } from '../terminal/deliveries.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { EXIT, formatBytes, note, print, printJson } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { formatTable } from '../terminal/table.js';
import type { ChangeOptions } from './options.js';

export interface BackfillOptions extends ChangeOptions {
  rate: number;
  concurrency: number;
}

/** Without a terminal there is no progress bar, so this many lines of progress are printed. */
const PROGRESS_LINES = 10;

export async function backfill(target: string, options: BackfillOptions): Promise<void> {
  const { json, dryRun = false, ...stack } = options;
  const ctx = await connect(stack);
  const plan = await planFor(ctx, target);
  if (!json) print(formatPlan(plan, options));
  const states = dryRun ? {} : (await runWithProgress(ctx, plan, options)).states;
  const { failed = 0, quarantined = 0 } = states;
  if (failed + quarantined > 0) process.exitCode = failed > 0 ? EXIT.fault : EXIT.negative;
  if (json) return printJson({ dry_run: dryRun, plan: { ...plan, files: plan.files.length }, states });
  if (dryRun || plan.files.length === 0) return;
  const steps: Step[] = [['verify', 'confirm that everything agrees']];
  if (quarantined > 0) steps.unshift(['quarantine list', 'see the files that were quarantined']);
  if (states.waiting) steps.unshift(['batch list', 'see what the incomplete batches lack']);
  if (failed > 0) steps.unshift(['dlq list', 'see why files failed']);
  print(`\nFinished: ${formatStateCounts(states)}.`, formatNextSteps(steps, stack));
}

async function planFor(ctx: Context, target: string): Promise<BackfillPlan> {
  const root = `s3://${ctx.settings.buckets.raw}/`;
  const prefix = target.startsWith(root) ? target.slice(root.length) : target;
  const plan = await planBackfill(ctx, prefix);
  if (plan.files.length + plan.unmatched.length + Object.keys(plan.known).length > 0) return plan;
  const message = `No key in ${root} starts with "${prefix}". Check the prefix, or copy the files there first.`;
  throw new UsageError('empty_prefix', message);
}

function formatPlan({ files, datasets, known, unmatched }: BackfillPlan, options: BackfillOptions): string {
  const rows = Object.entries(datasets).map(([name, { files: count, bytes }]) => [
    name,
    count,
    { text: formatBytes(bytes), alignRight: true },
  ]);
  const pace = `at most ${options.rate} a second and ${options.concurrency} at once`;
  const lines = [
    rows.length > 0 && `${formatTable(['DATASET', 'FILES', 'SIZE'], rows)}\n`,
    Object.keys(known).length > 0 && `Left alone, as already in the ledger: ${formatStateCounts(known)}.`,
    unmatched.length > 0 &&
      `Left alone, as no single contract takes them: ${plural(unmatched.length, 'key')}, such as ${harmless(unmatched[0])}.`,
    files.length === 0
      ? 'Nothing is left to load.'
      : `${options.dryRun ? 'Would send' : 'Sending'} ${plural(files.length, 'file')}, ${pace}.`,
    files.length === 0 &&
      Object.keys(known).length > 0 &&
      'To read those files again under a mended contract: lakegate table rebuild NAME --contract FILE',
    files.length > 0 && !options.dryRun && 'It is safe to interrupt: the same command resumes.',
  ];
  return lines.filter(Boolean).join('\n');
}

async function runWithProgress(ctx: Context, plan: BackfillPlan, options: BackfillOptions): Promise<BackfillProgress> {
  const bar = startProgress('', plan.files.length, (total) => plural(total, 'file'));
  let linesShown = 0;
  const onProgress = ({ finished, total, states }: BackfillProgress): void => {
    bar.update(finished, formatStateCounts(states));
    const linesDue = Math.floor((finished / total) * PROGRESS_LINES);
    if (process.stderr.isTTY || options.json || linesDue === linesShown) return;
    linesShown = linesDue;
    note(`${formatCount(finished)} of ${plural(total, 'file')}: ${formatStateCounts(states)}`);
  };
  try {
    return await runBackfill(ctx, plan, { filesPerSecond: options.rate, inFlight: options.concurrency, onProgress });
  } finally {
    bar.clear();
  }
}
