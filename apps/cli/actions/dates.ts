import { absentText } from '../../../shared/core/absent.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { dismissDates } from '../../../shared/operations/status/dismiss.js';
import { waitForDate, type DateOutcome } from '../../../shared/operations/status/wait.js';
import { userName } from '../../../shared/runtime/system.js';
import { connect } from '../../library/context.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { EXIT, print, printJson } from '../terminal/output.js';
import type { ChangeOptions, StackOptions } from './options.js';

export interface DateWaitOptions extends StackOptions {
  date: string;
  timeout: number;
}

export interface DismissOptions extends ChangeOptions {
  date: string;
  to?: string;
  reason: string;
}

export async function wait(dataset: string, options: DateWaitOptions): Promise<void> {
  const outcome = await waitForDate(await connect(options), dataset, options.date, options.timeout * 1000);
  const { mirrorsBehind, rows, ...rest } = outcome;
  if (!outcome.complete) process.exitCode = EXIT.negative;
  if (options.json) {
    return printJson({
      ...rest,
      mirrors_behind: mirrorsBehind,
      rows_loaded: rows.loaded,
      rows_rejected: rows.rejected,
    });
  }
  print(
    harmless(sentenceOn(outcome)),
    !outcome.complete && formatNextSteps([[`status --dataset ${dataset} --to ${options.date}`, 'see why']], options),
  );
}

function sentenceOn({ dataset, date, complete, absent, mirrorsBehind, files, rows }: DateOutcome): string {
  const subject = `${date} of ${dataset}`;
  const counts = `${plural(files, 'file')}, ${plural(rows.loaded, 'row')} loaded, ${plural(rows.rejected, 'row')} rejected`;
  if (complete) return `${subject} is complete: ${counts}.`;
  if (mirrorsBehind) return `${subject} is loaded, but a mirror does not show it yet.`;
  return `${subject} is not complete. ${absent ? `Absent: ${absentText(absent)}.` : 'No file is loaded.'}`;
}

export async function dismiss(dataset: string, options: DismissOptions): Promise<void> {
  const { date, to, reason: note, dryRun = false } = options;
  const dates = await dismissDates(await connect(options), dataset, { date, to }, { actor: userName(), note, dryRun });
  if (options.json) return printJson({ dataset, dates, dry_run: dryRun });
  const which = dates.length === 1 ? dates[0] : `${plural(dates.length, 'date')}, from ${dates[0]} to ${dates.at(-1)},`;
  print(
    `${dryRun ? 'Would dismiss' : 'Dismissed'} ${which} of ${dataset}. A file that still comes is loaded as usual.`,
  );
}
