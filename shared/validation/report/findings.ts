import { limitSetting } from '../../core/limits.js';
import type { Problem, ProblemCount, Report } from '../../core/report.js';

const MAX_VALUE_LENGTH = 200;
/** Each rule and column keeps this many examples, however many problems came before. */
const EXAMPLES = 3;

export function cutValue(value: string): string {
  if (value.length <= MAX_VALUE_LENGTH) return value;
  // Copied, because a slice would keep the whole of a huge cell in memory.
  const start = Array.from(value.slice(0, MAX_VALUE_LENGTH)).join('');
  return `${start.replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Gathers a file's problems in bounded memory: all are counted, and the earliest are kept, with examples of each kind. */
export class Findings {
  /** True once a problem quarantines the file whatever its other rows are like. */
  isQuarantined = false;
  private readonly ofFile: Problem[] = [];
  private readonly ofRows: Problem[] = [];
  private readonly examples = new Set<Problem>();
  private readonly counts = new Map<string, Map<string | undefined, number>>();
  private readonly warnings: Problem[] = [];
  private warningCount = 0;

  constructor(
    private readonly maxProblems: number,
    private readonly waiveQuality: boolean,
    /** Takes out of a warning, or a problem of the whole file, what must not be quoted. */
    private readonly redact = (problem: Problem): Problem => problem,
  ) {}

  quarantine(found: Problem): void {
    const problem = this.redact(found);
    this.isQuarantined = true;
    const isFirstOfItsRule = !this.counts.has(problem.code);
    this.count(problem);
    if (this.ofFile.length >= this.maxProblems && !isFirstOfItsRule) return;
    const kept = shortened(problem);
    this.ofFile.push(kept);
    if (isFirstOfItsRule) this.examples.add(kept);
  }

  /** For the checks that a release turns into warnings. */
  quarantineUnlessWaived(problem: Problem): void {
    if (this.waiveQuality) this.warn({ ...problem, message: `Waived by release: ${problem.message}` });
    else this.quarantine(problem);
  }

  /** Notes one reason why a row is rejected. If it also quarantines the file, the first of its code is listed as a problem of the file. */
  reject(problem: Problem, quarantinesFile: boolean): void {
    if (quarantinesFile && !this.counts.has(problem.code)) return this.quarantine(problem);
    const isExample = this.count(problem) <= EXAMPLES && this.examples.size < 2 * this.maxProblems;
    if (!isExample && this.ofRows.length >= this.maxProblems) return;
    const kept = shortened(problem);
    this.ofRows.push(kept);
    if (isExample) this.examples.add(kept);
  }

  warn(warning: Problem): void {
    if (++this.warningCount <= this.maxProblems) this.warnings.push(shortened(this.redact(warning)));
  }

  summarize(): Pick<Report, 'problems' | 'problem_counts' | 'warnings'> {
    const ofFile = this.choose(this.ofFile, this.maxProblems);
    const counts = [...this.counts].flatMap(([code, byColumn]) =>
      [...byColumn].map(([column, count]): ProblemCount => ({ code, column, count })),
    );
    const unlisted = this.warningCount - this.warnings.length;
    const more = unlisted > 0 ? [{ code: 'more_warnings', message: `${unlisted} more warnings are not listed.` }] : [];
    const problems = [...ofFile, ...this.choose(this.ofRows, this.maxProblems - ofFile.length)];
    const total = counts.reduce((sum, { count }) => sum + count, 0);
    if (total > problems.length) {
      const message = `${problems.length} of ${total} problems are listed. To list more, raise ${limitSetting('maxProblems')}.`;
      more.push({ code: 'more_problems', message });
    }
    return { problems, problem_counts: counts, warnings: [...this.warnings, ...more] };
  }

  /** The examples, and as many of the earliest others as there is room for, in their order. */
  private choose(problems: Problem[], room: number): Problem[] {
    let spare = room - problems.filter((problem) => this.examples.has(problem)).length;
    return problems.filter((problem) => this.examples.has(problem) || spare-- > 0).slice(0, room);
  }

  private count({ code, column }: Problem): number {
    const byColumn = this.counts.get(code) ?? new Map<string | undefined, number>();
    const name = column && cutValue(column);
    const count = (byColumn.get(name) ?? 0) + 1;
    this.counts.set(code, byColumn.set(name, count));
    return count;
  }
}

function shortened({ code, line, column, value, member, message }: Problem): Problem {
  return { code, line, column: column && cutValue(column), value: value && cutValue(value), member, message };
}
