// Notices become words here. A problem's message may quote a cell, and the name of an unknown column may be one (in a
// file that has lost its header), so an alert is built from codes, counts and the contract's names unless values are asked for.
import type { Contract } from '../../contract/model.js';
import { ObjectGoneError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import type { Alert, AlertKind } from '../../core/ports/alerts.js';
import type { ProblemCount, Report } from '../../core/report.js';
import { ruleTitle } from '../../core/rule-titles.js';
import { clip, formatCount, harmless, plural, shortId } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import type { FileNotice, Notice } from '../../ledger/notices.js';
import { decodeDocument } from '../../ledger/stored-json.js';
import {
  mirrorCommand,
  overdueCommand,
  overdueSummary,
  batchCommand,
  overdueBatchSummary,
  unsentSummary,
} from '../status/attention.js';

const STALL_SUBJECTS: Partial<Record<string, string>> = {
  rebuild: 'a rebuild needs attention',
  erasure: 'an erasure is unfinished',
};

type Words = Pick<Alert, 'subject' | 'lines' | 'command'>;

const LISTED = 5;
const KEY_LENGTH = 200;
const LINE_LENGTH = 500;

/** The rules whose messages tell only of the key, the contract and counts. */
const QUOTES_NOTHING = new Set([
  'no_contract',
  'ambiguous_contract',
  'ambiguous_source',
  'no_business_date',
  'no_key_fields',
  'no_part_count',
  'undeclared_batch',
  'earlier_parts',
  'too_many_parts',
  'part_count',
  'manifest_row_count',
  'undeclared_resend',
  'file_too_large',
  'min_rows',
  'max_null_share',
  'max_rejected_share',
  'max_row_count_change',
]);

/** `notices` are of one kind and dataset. Several give a digest. */
export async function composeAlert(ctx: Context, notices: Notice[], contract: Contract | undefined): Promise<Alert> {
  const [{ kind, dataset }] = notices;
  const words = notices.length === 1 ? await wordsOn(ctx, notices[0], contract) : digestOf(notices);
  const { stage } = ctx.alerting ?? {};
  return {
    kind,
    dataset,
    owner: contract?.owner ? harmless(contract.owner) : undefined,
    count: notices.length,
    subject: `${dataset ?? 'No dataset'}: ${words.subject}`,
    lines: words.lines.map((line) => clip(harmless(line), LINE_LENGTH)),
    command: stage === undefined ? words.command : `${words.command} --stage ${stage}`,
  };
}

async function wordsOn(ctx: Context, notice: Notice, contract: Contract | undefined): Promise<Words> {
  const { dataset = '' } = notice;
  switch (notice.kind) {
    case 'quarantined':
      return {
        subject: 'a file is quarantined',
        lines: [...fileLines(notice), ...(await problemLines(ctx, notice, contract))],
        command: `quarantine show ${shortId(notice.delivery)}`,
      };
    case 'failed':
      return {
        subject: 'a file has failed',
        lines: [...fileLines(notice), failureOf(notice, ctx.alerting?.showValues)],
        command: `dlq show ${shortId(notice.delivery)}`,
      };
    case 'late':
      return {
        subject: notice.delivered ? `${notice.date} is late and incomplete` : `the file for ${notice.date} is late`,
        lines: [summaryOf(notice)],
        command: notice.held > 0 ? `status --dataset ${dataset}` : overdueCommand(dataset),
      };
    case 'late_part':
      return {
        subject: 'a part came after its batch had loaded',
        lines: [summaryOf(notice), ...notice.keys.map((key) => `Part: ${clip(key, KEY_LENGTH)}`)],
        command: `table history ${dataset}`,
      };
    case 'batch_overdue':
      return { subject: 'a batch is overdue', lines: [summaryOf(notice)], command: batchCommand(notice.batch) };
    case 'stalled': {
      const { summary, command, lastError, lastErrorCode } = notice;
      const mayQuote = lastErrorCode !== undefined || ctx.alerting?.showValues;
      return {
        subject: STALL_SUBJECTS[notice.id] ?? 'loading has stalled',
        lines: lastError && mayQuote ? [summary, lastError] : [summary],
        command,
      };
    }
    case 'events':
      return { subject: 'events cannot be sent', lines: [summaryOf(notice)], command: `status --dataset ${dataset}` };
    case 'mirror_stopped':
      return {
        subject: `the ${notice.mirror} mirror has stopped`,
        lines: [notice.cause],
        command: mirrorCommand(dataset),
      };
  }
}

function fileLines({ key, delivery, businessDate }: FileNotice): string[] {
  const dated = businessDate === undefined ? [] : [`Business date: ${businessDate}`];
  return [`File: ${clip(key, KEY_LENGTH)}`, ...dated, `Delivery: ${delivery}`];
}

async function problemLines(ctx: Context, notice: FileNotice, contract: Contract | undefined): Promise<string[]> {
  const report = await reportOf(ctx, notice);
  if (!report) return [ruleTitle(notice.reason?.code ?? 'quarantined')];
  const { showValues } = ctx.alerting ?? {};
  const lineOn = ({ code, column, count }: ProblemCount): string => {
    const first = report.problems.find((problem) => problem.code === code && problem.column === column);
    const isNamed = column !== undefined && (showValues || contract?.columns.some(({ name }) => name === column));
    const place = first?.line === undefined ? '' : `, ${count > 1 ? 'first ' : ''}on line ${first.line}`;
    const detail = first && (showValues || QUOTES_NOTHING.has(code)) ? ` ${first.message}` : '';
    const times = count > 1 ? `, ${formatCount(count)} times` : '';
    return `${ruleTitle(code)}${isNamed ? `: ${column}` : ''}${times}${place}.${detail}`;
  };
  const { rows_read: read, rows_rejected: rejected, problem_counts: counts } = report;
  const rows = rejected > 0 ? [`Rejected: ${formatCount(rejected)} of ${plural(read, 'row')}`] : [];
  return [...rows, ...counts.slice(0, LISTED).map(lineOn), ...andMore(counts.length)];
}

async function reportOf(ctx: Context, { report }: FileNotice): Promise<Report | undefined> {
  try {
    return report === undefined ? undefined : decodeDocument<Report>(await ctx.objects.get(addressOf(report)), report);
  } catch (error) {
    if (error instanceof ObjectGoneError) return undefined;
    throw error;
  }
}

function failureOf({ reason, lastErrorCode }: FileNotice, showValues = false): string {
  if (reason && (showValues || reason.code === 'crashed' || lastErrorCode !== undefined)) return reason.message;
  return 'Every attempt failed, the last with an unexpected error.';
}

function digestOf(notices: Notice[]): Words {
  const [{ kind, dataset }] = notices;
  const count = formatCount(notices.length);
  const only = dataset === undefined ? '' : ` --dataset ${dataset}`;
  const headings: Record<AlertKind, Omit<Words, 'lines'>> = {
    quarantined: { subject: `${count} files are quarantined`, command: `quarantine list${only}` },
    failed: { subject: `${count} files have failed`, command: 'dlq list' },
    late: { subject: `${count} files are late`, command: `status${only}` },
    late_part: { subject: `${count} batches had late parts`, command: `table history ${dataset}` },
    batch_overdue: { subject: `${count} batches are overdue`, command: `batch list${only}` },
    stalled: { subject: `loading has stalled ${count} times`, command: `status${only}` },
    events: { subject: `events could not be sent ${count} times`, command: `status${only}` },
    mirror_stopped: { subject: `mirrors have stopped ${count} times`, command: mirrorCommand(dataset ?? '') },
  };
  const lines = [...causesOf(notices), ...notices.slice(0, LISTED).map(summaryOf), ...andMore(notices.length)];
  return { ...headings[kind], lines };
}

function causesOf(notices: Notice[]): string[] {
  const counts = new Map<string, number>();
  for (const notice of notices) {
    const code = 'reason' in notice ? notice.reason?.code : undefined;
    if (code !== undefined) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  const causes = [...counts].sort((a, b) => b[1] - a[1]).map(([code, count]) => `${code} (${formatCount(count)})`);
  return causes.length > 0 ? [`Causes: ${causes.join(', ')}`] : [];
}

function summaryOf(notice: Notice): string {
  if (notice.kind === 'mirror_stopped') return `${notice.mirror}: ${notice.cause}`;
  if (notice.kind === 'batch_overdue') return overdueBatchSummary({ ...notice, name: clip(notice.name, KEY_LENGTH) });
  if (notice.kind === 'stalled') return notice.summary;
  if (notice.kind === 'events') return unsentSummary(notice.lastError);
  if (notice.kind === 'late_part') {
    return `${clip(notice.batch, KEY_LENGTH)} was loaded again with ${plural(notice.count, 'late part')}. Until then the table lacked those rows.`;
  }
  if (notice.kind !== 'late') return `${shortId(notice.delivery)} ${clip(notice.key, KEY_LENGTH)}`;
  const held = notice.held > 0 ? ` ${plural(notice.held, 'file')} came and could not be loaded.` : '';
  return overdueSummary(notice) + held;
}

function andMore(count: number): string[] {
  return count > LISTED ? [`And ${formatCount(count - LISTED)} more.`] : [];
}
