export const REPORT_FORMAT_VERSION = 1;

export interface Problem {
  /** The rule that was broken, in snake_case. */
  code: string;
  /** The 1-based line of the decoded file (the sheet row in xlsx) at which the record starts. */
  line?: number;
  column?: string;
  value?: string;
  /** The member of an archive. With `format.sheets`, it ends in the name of the sheet. */
  member?: string;
  /** The cause and the remedy. */
  message: string;
}

export interface ProblemCount {
  code: string;
  column?: string;
  count: number;
}

/** What `check --json` prints and the quarantine stores. Always, rows_read = rows_accepted + rows_rejected + rows_erased. */
export interface Report {
  format_version: typeof REPORT_FORMAT_VERSION;
  verdict: 'accepted' | 'quarantined';
  file: string;
  dataset?: string;
  rows_read: number;
  rows_accepted: number;
  rows_rejected: number;
  /** Rows that were left out because an erasure names them, if any. */
  rows_erased?: number;
  /** Records that a rule of `format` left out, if any. They are not among those read. */
  rows_skipped?: number;
  /** Up to the `maxProblems` limit. */
  problems: Problem[];
  /** Complete, by rule and column. */
  problem_counts: ProblemCount[];
  warnings: Problem[];
}

/** The report on an object that has no rows and no faults. */
export function emptyReport(file: string): Report {
  const rows = { rows_read: 0, rows_accepted: 0, rows_rejected: 0 };
  return {
    format_version: REPORT_FORMAT_VERSION,
    verdict: 'accepted',
    file,
    ...rows,
    problems: [],
    problem_counts: [],
    warnings: [],
  };
}

/** The report on a file that is quarantined for one reason, found before or after its rows were read. */
export function quarantineReport(file: string, problem: Problem, earlier?: Report): Report {
  const { problems = [], problem_counts: counts = [] } = earlier ?? {};
  return {
    ...emptyReport(file),
    ...earlier,
    verdict: 'quarantined',
    problems: [problem, ...problems],
    problem_counts: [{ code: problem.code, column: problem.column, count: 1 }, ...counts],
  };
}
