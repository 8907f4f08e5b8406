import picomatch from 'picomatch';
import { TimeLimit } from './pattern.js';

/** Keys are not paths: a backslash or a line break in one is an ordinary character, on every system. */
const GLOB_OPTIONS = { dot: true, windows: false, nonegate: true, flags: 's' };

/** With no more wildcards than this and no group, a glob is quick on any name of an S3 key's length. */
const FEW_WILDCARDS = 2;
const SHORT_NAME = 1024;
const MOST_MS = 200;

/** A look at a batch tries a contract's few globs on thousands of keys, and compiling one costs far more than trying it. */
const matchers = new Map<string, picomatch.Matcher>();
const MAX_MATCHERS = 1000;

function matcherOf(glob: string): picomatch.Matcher {
  if (matchers.size > MAX_MATCHERS) matchers.clear();
  const matcher = matchers.get(glob) ?? picomatch(glob, GLOB_OPTIONS);
  matchers.set(glob, matcher);
  return matcher;
}

/**
 * A glob becomes a regular expression that backtracks, so `*_*_*_*_*_*.csv` could take hours to refuse a name with
 * hundreds of underscores. A name that takes too long does not match.
 */
export function matchesGlob(glob: string, name: string): boolean {
  let isMatch = false;
  const match = (): void => void (isMatch = matcherOf(glob)(name));
  const wildcards = glob.match(/\*+|\+/g)?.length ?? 0;
  if (wildcards <= FEW_WILDCARDS && !glob.includes('(') && name.length <= SHORT_NAME) match();
  else new TimeLimit(MOST_MS).run(match);
  return isMatch;
}
