// Users' regular expressions, matched so that none can hang the process.
//
// JavaScript's own engine is the fastest on ordinary patterns, and defines what a pattern means. But it backtracks, so
// `^(\w+[.]?)+!$` takes centuries on 60 letters. It therefore runs under a time limit. A pattern that reaches the limit
// moves to RE2, which takes linear time. RE2 has no look-around or back-references, so such a pattern fails instead.
import { createContext, Script, type Context } from 'node:vm';

/** A pattern ran out of time, and has no linear-time form. */
export class PatternTimeout extends Error {
  override readonly name = 'PatternTimeout';

  /** `index` is that of the text that was being matched. */
  constructor(readonly index: number) {
    super('A pattern ran out of time');
  }
}

/** For a PatternTimeout's message: it follows the name of the pattern. */
export const TOO_SLOW =
  'takes too long to match. Rewrite it without look-around, back-references or counts above 1000, ' +
  'and it is matched in linear time.';

/** Gives undefined for a text that is to be skipped. */
type TextAt = (index: number) => string | undefined;

interface Engine {
  test(text: string): boolean;
}

/** Each text earns this much time, some hundred times what an ordinary pattern needs. */
const MS_PER_TEXT = 0.01;
const MS_PER_CHARACTER = 0.0001;
/** How far matching may run ahead of what the texts have earned: before RE2 is tried, and before giving up. */
const FIRST_RESERVE_MS = 100;
const LAST_RESERVE_MS = 2000;

/** A regular expression in JavaScript's syntax, with the `u` flag. Use one for each file: its time limit is shared. */
export class Pattern {
  private readonly native: RegExp;
  private linear: Engine | undefined;
  private limit = new TimeLimit(FIRST_RESERVE_MS);
  private hasTriedLinear = false;

  constructor(source: string) {
    this.native = new RegExp(source, 'u');
  }

  /** 1 for each of `count` texts that holds a match. Throws a PatternTimeout. */
  async matches(count: number, textAt: TextAt): Promise<Uint8Array> {
    const flags = new Uint8Array(count);
    const progress = { index: 0, characters: 0 };
    const matchRest = (): void => matchFrom(progress, this.linear ?? this.native, textAt, flags);
    const earned = (): number => progress.index * MS_PER_TEXT + progress.characters * MS_PER_CHARACTER;
    while (!this.linear) {
      if (this.limit.run(matchRest, earned)) return flags;
      if (this.hasTriedLinear) throw new PatternTimeout(Math.min(progress.index, count - 1));
      this.hasTriedLinear = true;
      this.linear = await linearFormOf(this.native);
      this.limit = new TimeLimit(LAST_RESERVE_MS);
    }
    matchRest();
    return flags;
  }
}

/** Keeps `progress` up to date, so that it can go on after being stopped anywhere. */
function matchFrom(
  progress: { index: number; characters: number },
  engine: Engine,
  textAt: TextAt,
  flags: Uint8Array,
): void {
  for (; progress.index < flags.length; progress.index++) {
    const text = textAt(progress.index);
    if (text === undefined) continue;
    flags[progress.index] = engine.test(text) ? 1 : 0;
    progress.characters += text.length;
  }
}

const CALL_WORK = new Script('work()');
let sandbox: Context | undefined;

/** Limits synchronous work by CPU time, not by the clock, so that a busy or paused machine changes no verdict. */
export class TimeLimit {
  private leftMs: number;

  constructor(private readonly reserveMs: number) {
    this.leftMs = reserveMs;
  }

  /** False if the time ran out. `work` may be stopped and called again. `earnedMs` is its credit so far. */
  run(work: () => void, earnedMs = (): number => 0): boolean {
    const start = cpuMs();
    const earlier = earnedMs();
    for (;;) {
      const outcome = runFor(this.reserveMs, work);
      const leftMs = this.leftMs + earnedMs() - earlier - (cpuMs() - start);
      if (outcome === 'stopped' && leftMs > 0) continue;
      this.leftMs = Math.min(leftMs, this.reserveMs);
      return outcome === 'done' && leftMs > 0;
    }
  }
}

function cpuMs(): number {
  // eslint-disable-next-line no-restricted-globals -- A simulated clock cannot tell how long real matching has run.
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function runFor(timeout: number, work: () => void): 'done' | 'stopped' | 'overflowed' {
  sandbox ??= createContext();
  sandbox.work = work;
  try {
    CALL_WORK.runInContext(sandbox, { timeout });
    return 'done';
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return 'stopped';
    // The engine's stack for backtracking is limited too, and a text of megabytes can fill it.
    if (error instanceof RangeError) return 'overflowed';
    throw error;
  } finally {
    sandbox.work = undefined;
  }
}

/** Undefined when RE2 cannot express the pattern. The library is loaded only now, since few runs need it. */
export async function linearFormOf({ source }: RegExp): Promise<Engine | undefined> {
  const { RE2JS, RE2JSException } = await import('re2js');
  try {
    return RE2JS.compile(RE2JS.translateRegExp(new RegExp(withPlainClasses(source), 'u')));
  } catch (error) {
    if (error instanceof RE2JSException) return undefined;
    throw error;
  }
}

/** RE2 has its own names and Unicode version for `\p{…}`, and reads `[` and `\b` in a class differently. */
function withPlainClasses(source: string): string {
  let isInClass = false;
  return source.replace(/\\[pP]\{[^}]*\}|\\.|[[\]]/gsu, (token) => {
    if (/^\\p/i.test(token)) return isInClass ? rangesOf(token) : `[${rangesOf(token)}]`;
    if (isInClass && token === '[') return '\\[';
    if (isInClass && token === '\\b') return '\\x08';
    if (token === '[' || token === ']') isInClass = token === '[';
    return token;
  });
}

const LAST_CODE_POINT = 0x10ffff;

function rangesOf(property: string): string {
  const member = new RegExp(property, 'u');
  let ranges = '';
  let first: number | undefined;
  for (let code = 0; code <= LAST_CODE_POINT + 1; code++) {
    if (code <= LAST_CODE_POINT && member.test(String.fromCodePoint(code))) {
      first ??= code;
    } else if (first !== undefined) {
      ranges += `\\u{${first.toString(16)}}-\\u{${(code - 1).toString(16)}}`;
      first = undefined;
    }
  }
  return ranges;
}
