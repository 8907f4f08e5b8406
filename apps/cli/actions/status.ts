import { absentText } from '../../../shared/core/absent.js';
import { messageCount, type QueueDepth } from '../../../shared/core/ports/queues.js';
import { clip, formatCount, formatTally, harmless, plural, shortId } from '../../../shared/core/wording.js';
import type { Attention } from '../../../shared/operations/status/attention.js';
import type { DayState, DayStatus } from '../../../shared/operations/status/days.js';
import {
  readStatus,
  type DatasetStatus,
  type Status,
  type StatusOptions,
} from '../../../shared/operations/status/status.js';
import { connect, type StackChoice } from '../../library/context.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { EXIT, formatTime, paint, print, printJson, type Style } from '../terminal/output.js';
import { formatDetails, formatTable, type Cell } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface StatusCommandOptions extends StackOptions, StatusOptions {}

const STYLES: Record<DayState, Style> = {
  loaded: 'green',
  partial: 'yellow',
  waiting: 'cyan',
  dismissed: 'dim',
  held: 'red',
  loading: 'cyan',
  late: 'yellow',
  missing: 'red',
  not_due: 'dim',
  none: 'dim',
};

const SUMMARY_LENGTH = 500;
const NOTE_LENGTH = 80;
const LISTED = 5;

export async function status(options: StatusCommandOptions): Promise<void> {
  const found = await readStatus(await connect(options), options);
  if (found.attention.length > 0) process.exitCode = EXIT.negative;
  if (options.json) printJson(statusJson(found));
  else print(formatStatus(found, options));
}

function formatStatus(
  { datasets, queues, quarantined, failed, rebuilds, attention }: Status,
  stack: StackChoice,
): string {
  const mirrors = datasets.flatMap(mirrorRows);
  const batches = datasets.flatMap(batchRows);
  const paragraphs = [
    datasets.length > 0
      ? formatTable(
          ['DATASET', 'DATE', 'STATE', 'FILES', 'LOADED', 'REJECTED', 'DUE', 'NOTE'],
          datasets.flatMap(dayRows),
        )
      : 'There are no datasets yet.',
    batches.length > 0 && formatTable(['DATASET', 'BATCH', 'NAME', 'WAITING', 'OVERDUE AT'], batches),
    mirrors.length > 0 && formatTable(['DATASET', 'MIRROR', 'STATE', 'LAG'], mirrors),
    rebuilds.length > 0 &&
      formatTable(
        ['DATASET', 'REBUILD', 'STEPS DONE', 'OF', 'BY'],
        rebuilds.map(({ dataset, state, dryRun, steps, actor }) => [
          dataset,
          dryRun ? `${state} (dry run)` : state,
          steps.done,
          steps.total,
          actor,
        ]),
      ),
    formatDetails({
      'To validate': formatDepth(queues.ingest),
      'To commit': formatDepth(queues.wakeUp),
      Quarantined: formatTally(quarantined),
      Failed: formatTally(failed),
      'Dead letters': messageCount(queues.deadLetter),
    }),
    attention.length > 0 ? formatAttention(attention, stack) : paint('green', 'Nothing needs a person.'),
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function dayRows({ name, earlier, days, retired }: DatasetStatus): Cell[][] {
  if (retired) {
    const why = clip([retired.actor, retired.note].filter(Boolean).join(': '), NOTE_LENGTH);
    return [[name, formatTime(retired.at).slice(0, 10), { text: 'retired', style: 'dim' }, '', '', '', '', why]];
  }
  const shown = [...earlier, ...days].filter(({ state }) => state !== 'none');
  if (shown.length === 0) return [[name, '', { text: 'no files', style: 'dim' }, '', '', '', '', '']];
  return shown.map((day, index) => {
    const { date, state, files, rows, rejected, deadline, partial } = day;
    const count = (value: number, style?: Style): Cell =>
      files === 0 ? '' : { text: formatTally({ count: value, more: partial }), alignRight: true, style };
    const due: Cell = { text: deadline === undefined ? '' : formatTime(deadline), style: 'dim' };
    const label: Cell = {
      text: state === 'held' ? 'quarantined or failed' : state.replace('_', ' '),
      style: state === 'loaded' && rejected > 0 ? 'yellow' : STYLES[state],
    };
    const counts = [count(files), count(rows), count(rejected, rejected > 0 ? 'yellow' : 'dim')];
    return [index === 0 ? name : '', date, label, ...counts, due, clip(noteOn(day), NOTE_LENGTH)];
  });
}

function noteOn({ state, absent, waiting, dismissed, superseded }: DayStatus): string {
  if (dismissed) return `${dismissed.actor}: ${dismissed.note}`;
  const notes = [
    absent && state !== 'not_due' && `absent: ${absentText(absent, LISTED)}`,
    waiting > 0 && `${plural(waiting, 'batch', 'batches')} waiting`,
    superseded && 'superseded',
  ];
  return notes.filter(Boolean).join('; ');
}

function batchRows({ name, batches }: DatasetStatus): Cell[][] {
  const rows = batches
    .slice(0, LISTED)
    .map((batch): Cell[] => [
      name,
      shortId(batch.id),
      clip(batch.name, NOTE_LENGTH),
      batch.waiting,
      formatTime(batch.overdueAt),
    ]);
  return batches.length > LISTED
    ? [...rows, [name, '', `and ${formatCount(batches.length - LISTED)} more`, '', '']]
    : rows;
}

/** Every table has a version hint, which is worth a line only when something is wrong with it. */
function mirrorRows({ name, mirrors }: DatasetStatus): Cell[][] {
  const isWell = (state: string): boolean => state !== 'stopped' && state !== 'failing';
  return mirrors
    .filter(({ mirror, state }) => mirror !== 'hint' || !isWell(state))
    .map(({ mirror, state, versionsBehind, lagMs }) => [
      name,
      mirror,
      { text: state, style: isWell(state) ? undefined : 'red' },
      versionsBehind > 0 ? `${plural(versionsBehind, 'version')}, ${formatCount(Math.round(lagMs / 1000))} s` : 'none',
    ]);
}

function formatDepth({ visible, inFlight }: QueueDepth): string {
  return `${formatCount(visible)} waiting, ${formatCount(inFlight)} in flight`;
}

function formatAttention(attention: Attention[], stack: StackChoice): string {
  const lines = attention.map(({ kind, dataset, summary }, index) => {
    const label = paint('red', [dataset, kind.replace('_', ' ')].filter(Boolean).join(', '));
    return `  ${index + 1}. ${label}: ${harmless(clip(summary, SUMMARY_LENGTH))}`;
  });
  const steps = [...new Set(attention.map(({ command }) => command))].map((command): Step => {
    const numbers = attention.flatMap((item, index) => (item.command === command ? [index + 1] : []));
    return [command, `for ${numbers.join(', ')}`];
  });
  const late = attention.find(({ kind, date }) => date && (kind === 'late' || kind === 'missing'));
  if (late) steps.push([`dismiss ${late.dataset} --date ${late.date} --reason WHY`, 'if a date will never come']);
  return `${[paint('bold', 'Needs a person:'), ...lines].join('\n')}\n\n${formatNextSteps(steps, stack)}`;
}

function statusJson({ at, datasets, queues, quarantined, failed, rebuilds, attention }: Status): object {
  const depth = ({ visible, inFlight }: QueueDepth): object => ({ visible, in_flight: inFlight });
  return {
    ok: attention.length === 0,
    at: new Date(at).toISOString(),
    datasets: datasets.map(datasetJson),
    queues: { ingest: depth(queues.ingest), wake_up: depth(queues.wakeUp), dead_letter: depth(queues.deadLetter) },
    quarantined,
    failed,
    rebuilds: rebuilds.map(({ dataset, state, dryRun, steps }) => ({ dataset, state, dry_run: dryRun, steps })),
    attention: attention.map((item) => ({ ...item, command: `lakegate ${item.command}` })),
  };
}

function datasetJson(dataset: DatasetStatus): object {
  const { name, owner, timezone, datedBy, earlier, days, batches, mirrors, unsentEvents, retired } = dataset;
  const iso = (time: number): string => new Date(time).toISOString();
  const dayJson = ({ deadline, dismissed, ...day }: DayStatus): object => ({
    ...day,
    dismissed: dismissed && { by: dismissed.actor, reason: dismissed.note, at: iso(dismissed.at) },
    deadline: deadline === undefined ? undefined : iso(deadline),
  });
  return {
    name,
    owner,
    timezone,
    dated_by: datedBy,
    retired: retired && { by: retired.actor, reason: retired.note, at: iso(retired.at) },
    days: [...earlier, ...days].map(dayJson),
    batches: batches.map(({ id, name: batch, dates, waiting, since, overdueAt }) => {
      return { id, name: batch, dates, waiting, since: iso(since), overdue_at: iso(overdueAt) };
    }),
    unsent_events: unsentEvents && { since: iso(unsentEvents.since), last_error: unsentEvents.lastError },
    mirrors: mirrors.map(({ mirror, state, versionsBehind, lagMs, stopped }) => {
      return { mirror, state, versions_behind: versionsBehind, lag_ms: lagMs, stopped };
    }),
  };
}
