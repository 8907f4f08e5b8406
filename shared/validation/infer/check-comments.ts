// The comments in which an inferred contract asks a person to decide something. The console's page imports this file.

/** A comment is wrapped to lines of this many characters. */
export const COMMENT_WIDTH = 120;

export interface CheckComment {
  /** Its first and last line, from 1. */
  line: number;
  lastLine: number;
  question: string;
}

export function checkCommentsIn(text: string): CheckComment[] {
  const lines = text.split(/\r?\n/);
  const checks: CheckComment[] = [];
  for (const [index, line] of lines.entries()) {
    const comment = /^\s*# (.*)/.exec(line)?.[1] ?? '';
    const open = checks.at(-1);
    if (comment.startsWith('CHECK:')) {
      checks.push({ line: index + 1, lastLine: index + 1, question: comment.slice('CHECK:'.length).trim() });
    } else if (comment && open?.lastLine === index && wasWrapped(lines[index - 1], comment)) {
      Object.assign(open, { lastLine: index + 1, question: `${open.question} ${comment}` });
    }
  }
  return checks;
}

export function withoutComment(text: string, { line, lastLine }: CheckComment): string {
  return text
    .split('\n')
    .toSpliced(line - 1, lastLine - line + 1)
    .join('\n');
}

/** A comment whose first word would have fitted on the line before is somebody's own. */
function wasWrapped(before: string, comment: string): boolean {
  return `${before} ${comment.split(' ')[0]}`.length > COMMENT_WIDTH;
}
