import { formatDecimal } from '../../../shared/core/value-text.js';
import { formatCount, plural } from '../../../shared/core/wording.js';
import { paint } from '../terminal/output.js';
import { formatDetails, formatTable, type Cell } from '../terminal/table.js';
import type { BatchMoment } from './batch-day.js';
import { FOLDER_JOBS } from './plain-folder.js';
import type { Rehearsal, Totals } from './rehearse.js';
import { CORRECTION, DAY, ORIGINAL, REGIONS, type SalesFile } from './sales.js';
import { STAGES } from './stages.js';

const MONEY_WIDTH = '999,999.99'.length;

/** A reader saw a whole version after the kill, and the corrected one after the retry. */
export function lakegatePassed({ afterKill, afterRetry }: Rehearsal): boolean {
  return isWhole(afterKill.lakegate) && afterRetry.lakegate === CORRECTION.total;
}

export function formatIntroduction(): string {
  const describe = ({ total, rows }: SalesFile): string => `${formatMoney(total)}  (${plural(rows, 'order')})`;
  return [
    paint('bold', 'What does the dashboard show when a load dies half way?'),
    `A vendor corrects the sales of ${DAY}, and the day's ${REGIONS.length} Parquet files must be replaced.\n` +
      'At each stage a real process is killed with SIGKILL, and the day is then summed. Two totals are true:',
    formatDetails({ '  old': describe(ORIGINAL), '  new': describe(CORRECTION) }),
  ].join('\n\n');
}

export function formatFindings(rehearsals: Rehearsal[]): string {
  const table = formatTable(
    ['KILLED', 'LAKEGATE', 'AFTER ITS RETRY', 'FOLDER: WRITE, DELETE', 'FOLDER: DELETE, WRITE'],
    rehearsals.map(({ stage, afterKill, afterRetry }) => [
      STAGES[stage].label,
      totalCell(afterKill.lakegate),
      totalCell(afterRetry.lakegate, afterRetry.lakegate === CORRECTION.total),
      ...FOLDER_JOBS.map((job) => totalCell(afterKill[job])),
    ]),
  );
  const method =
    'The folders are plain Parquet files, replaced by an ordinary job in either order, in the same process.\n' +
    'Such a job has no manifests or pointer, so the four stages from staging to the swap are one moment to it.\n' +
    'Every figure was read back from the stored files. The wait before each retry was skipped.';
  return [table, paint('dim', method), `${formatFolders(rehearsals)}\n${formatVerdict(rehearsals)}`].join('\n\n');
}

export function batchPassed(moments: BatchMoment[]): boolean {
  return moments.every(({ lakegate, expected }) => lakegate === expected);
}

export function formatBatchDay(moments: BatchMoment[]): string {
  const rows = moments.map(({ label, lakegate, partByPart, expected }) => [
    label,
    totalCell(lakegate, lakegate === expected),
    totalCell(partByPart),
  ]);
  return [
    paint('bold', 'And when the day comes in three parts?'),
    formatTable(['WHAT HAS COME', 'LAKEGATE', 'THE PARTS SO FAR'], rows),
    batchPassed(moments)
      ? paint('green', 'Lakegate showed the old day until all of the new one was there.')
      : paint('red', 'FAILED: Lakegate showed a wrong total while the parts were coming.'),
  ].join('\n\n');
}

export function findingsJson(rehearsals: Rehearsal[], moments: BatchMoment[]): object {
  const amounts = (totals: Totals): object =>
    Object.fromEntries(Object.entries(totals).map(([name, cents]) => [name, formatDecimal(cents, 2)]));
  return {
    passed: rehearsals.every(lakegatePassed) && batchPassed(moments),
    day: DAY,
    old_total: formatDecimal(ORIGINAL.total, 2),
    new_total: formatDecimal(CORRECTION.total, 2),
    stages: rehearsals.map(({ stage, pid, leftBehind, afterKill, afterRetry }) => ({
      stage,
      killed_pid: pid,
      left_behind: leftBehind,
      after_kill: amounts(afterKill),
      after_retry: amounts(afterRetry),
    })),
    batch: moments.map(({ moment, lakegate, partByPart }) => ({
      moment,
      lakegate: formatDecimal(lakegate, 2),
      parts_so_far: formatDecimal(partByPart, 2),
    })),
  };
}

function formatFolders(rehearsals: Rehearsal[]): string {
  const wrong = rehearsals.flatMap(({ afterKill, afterRetry }) =>
    FOLDER_JOBS.filter((job) => !isWhole(afterKill[job])).map((job) => afterRetry[job]),
  );
  const isMended = wrong.every((total) => total === CORRECTION.total);
  const until = isMended ? 'until their jobs ran again' : 'and running their jobs again did not mend them all';
  return `The folders gave their readers ${plural(wrong.length, 'wrong total')} and no error, ${until}.`;
}

function formatVerdict(rehearsals: Rehearsal[]): string {
  const broken = rehearsals.filter((rehearsal) => !lakegatePassed(rehearsal)).map(({ stage }) => STAGES[stage].label);
  return broken.length === 0
    ? paint(
        'green',
        `Lakegate gave a true total after all ${rehearsals.length} kills, and the new one after every retry.`,
      )
    : paint('red', `FAILED: Lakegate gave a wrong total when killed ${broken.join(', and ')}.`);
}

function totalCell(total: bigint, isRight = isWhole(total)): Cell {
  const word = !isRight ? 'WRONG' : total === ORIGINAL.total ? 'old' : 'new';
  return { text: `${formatMoney(total)} ${word}`, style: isRight ? 'green' : 'red' };
}

function isWhole(total: bigint): boolean {
  return total === ORIGINAL.total || total === CORRECTION.total;
}

function formatMoney(cents: bigint): string {
  const [units, fraction] = formatDecimal(cents, 2).split('.');
  return `${formatCount(Number(units))}.${fraction}`.padStart(MONEY_WIDTH);
}
