import type { Problem, ProblemCount, Report } from '../../../shared/core/report.js';
import { ruleTitle } from '../../../shared/core/rule-titles.js';
import { clip, formatCount, harmless, plural } from '../../../shared/core/wording.js';
import { paint, type Style } from './output.js';

const EXAMPLES = 5;
const VALUE_LENGTH = 60;

type Painter = (style: Style, text: string) => string;

/** A report to forward to the file's sender: the verdict, then the problems by rule and column, with examples. */
export function formatReport(report: Report, stream: NodeJS.WriteStream = process.stdout): string {
  const styled: Painter = (style, text) => paint(style, text, stream);
  const groups = report.problem_counts.map((group) => formatGroup(group, report.problems, styled));
  const warnings = report.warnings.map(
    (warning) =>
      `${styled('yellow', 'Warning:')} ${harmless([placeOf(warning), warning.message].filter(Boolean).join(': '))}`,
  );
  return [formatVerdict(report, styled), ...groups, warnings.join('\n')].filter(Boolean).join('\n\n');
}

function formatVerdict(report: Report, styled: Painter): string {
  const isAccepted = report.verdict === 'accepted';
  const verdict = isAccepted ? styled('green', 'Accepted') : styled('red', 'Quarantined');
  const dataset = report.dataset === undefined ? '' : ` (dataset ${report.dataset})`;
  const counts =
    `${plural(report.rows_read, 'row')} read: ${formatCount(report.rows_accepted)} ${isAccepted ? 'accepted' : 'valid'}, ` +
    `${formatCount(report.rows_rejected)} rejected.` +
    (report.rows_erased ? ` ${formatCount(report.rows_erased)} erased.` : '') +
    (report.rows_skipped ? ` ${formatCount(report.rows_skipped)} more skipped.` : '');
  const outcome = isAccepted ? '' : ' No row of this file loads until the problems below are resolved.';
  return `${verdict}  ${styled('bold', harmless(report.file))}${dataset}\n${counts}${outcome}`;
}

function formatGroup({ code, column, count }: ProblemCount, problems: Problem[], styled: Painter): string {
  const examples = problems.filter((problem) => problem.code === code && problem.column === column).slice(0, EXAMPLES);
  const rule = ruleTitle(code);
  const title = styled('bold', harmless(column === undefined ? rule : `${rule}: ${column}`));
  const lines = examples.map((problem) => `  ${formatExample(problem, styled)}`);
  if (count > examples.length) lines.push(styled('dim', `  … and ${formatCount(count - examples.length)} more`));
  return [count > 1 ? `${title} (${formatCount(count)} times)` : title, ...lines].join('\n');
}

function formatExample(problem: Problem, styled: Painter): string {
  const { value, message } = problem;
  const place = harmless(placeOf(problem));
  const shown = value && !message.includes(`"${value}"`) ? harmless(`"${clip(value, VALUE_LENGTH)}"`) : '';
  return [place && styled('cyan', place), shown, harmless(message)].filter(Boolean).join('  ');
}

function placeOf({ member, line }: Problem): string {
  return [member, line === undefined ? undefined : `line ${line}`].filter(Boolean).join(', ');
}
