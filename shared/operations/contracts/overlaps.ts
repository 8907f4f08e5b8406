// Finds a key that two sources would both take. Keys are made up to fit both globs, and the pipeline's own routing then
// judges them, so an overlap that is reported is real, with `ignore` and `shared` taken into account.
import { sourcesOf, type Contract, type Source } from '../../contract/model.js';
import { matchesGlob } from '../../core/glob.js';
import { routesOf } from '../../ingest/route.js';

interface Claimant {
  contract: Contract;
  source: Source;
}

export interface Overlap {
  first: Claimant;
  second: Claimant;
  /** One that would be quarantined. */
  key: string;
}

/** A wildcard, or the characters that one place may hold. */
type Token = '*' | '**' | string[];

const MAX_SPELLINGS = 64;
const MAX_KEYS = 32;
const CHARACTERS = [...'x0123456789abcdefghijklmnopqrstuvwyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-.= '];

export function findOverlaps(contracts: Contract[]): Overlap[] {
  const claimants = contracts.flatMap((contract) =>
    sourcesOf(contract).map((source) => ({ contract, source, globs: spellingsOf(source.match).map(tokensOf) })),
  );
  return claimants.flatMap((first, at) =>
    claimants.slice(at + 1).flatMap((second) => {
      const keys = new Set(first.globs.flatMap((a) => second.globs.flatMap((b) => keysFitting(a, b))));
      const key = [...keys].find((each) => isContested(first, second, each));
      return key === undefined ? [] : [{ first, second, key }];
    }),
  );
}

function isContested(first: Claimant, second: Claimant, key: string): boolean {
  const datasetOf = ({ contract, source }: Claimant): Parameters<typeof routesOf>[0][number] => ({
    name: contract.dataset,
    source,
    contract: '',
  });
  const datasets =
    first.contract === second.contract
      ? [{ ...datasetOf(first), sources: [first.source, second.source] }]
      : [datasetOf(first), datasetOf(second)];
  return routesOf(datasets, key).some(
    (route) => route.kind === 'quarantine' && ['ambiguous_source', 'ambiguous_contract'].includes(route.problem.code),
  );
}

/** The glob with each choice made: `{a,b}`, `@(a|b)`, and whether a globstar stands for any folder at all. */
function spellingsOf(glob: string): string[] {
  const choice = /\{([^{}]*,[^{}]*)\}|([@+?*!]?)\(([^()]*)\)|\{(\d)\.\.(\d)\}/.exec(glob);
  if (!choice) {
    const folders = glob.split(/(?<=^|\/)\*\*\//);
    const join = (heads: string[], tail: string): string[] =>
      heads.flatMap((head) => [head + tail, `${head}**/${tail}`]).slice(0, MAX_SPELLINGS);
    return folders.slice(1).reduce(join, folders.slice(0, 1));
  }
  const [text, list, sign, group, low, high] = choice;
  const inGroup = (): string[] => (sign === '!' ? ['*'] : [...group.split('|'), ...(/[?*]/.test(sign) ? [''] : [])]);
  const options = list?.split(',') ?? (low === undefined ? inGroup() : [`[${low}-${high}]`]);
  const spellings: string[] = [];
  for (const option of options) {
    if (spellings.length >= MAX_SPELLINGS) break;
    spellings.push(...spellingsOf(glob.slice(0, choice.index) + option + glob.slice(choice.index + text.length)));
  }
  return spellings;
}

function tokensOf(glob: string): Token[] {
  return (glob.match(/\*+|\[[^\]]+\]|\\?./gsu) ?? []).map((text): Token => {
    if (text.startsWith('*')) return text.length > 1 ? '**' : '*';
    if (text === '?') return CHARACTERS;
    if (text.length < 3) return [text.replace(/^\\(?=.)/, '')];
    return CHARACTERS.filter((character) => matchesGlob(`x${text}`, `x${character}`));
  });
}

/** Some keys that fit both, found by walking the two globs side by side. */
function keysFitting(a: Token[], b: Token[]): string[] {
  const known = new Map<string, string[]>();
  const from = (i: number, j: number): string[] => {
    const keys = known.get(`${i} ${j}`) ?? [...new Set(step(i, j))].slice(0, MAX_KEYS);
    known.set(`${i} ${j}`, keys);
    return keys;
  };
  const step = (i: number, j: number): string[] => {
    const [x, y] = [a.at(i), b.at(j)];
    if (!x && !y) return [''];
    const [isWildX, isWildY] = [typeof x === 'string', typeof y === 'string'];
    const skipping = [...(isWildX ? from(i + 1, j) : []), ...(isWildY ? from(i, j + 1) : [])];
    if (!x || !y) return skipping;
    if (isWildX && isWildY) {
      const fillers = x === '**' && y === '**' ? ['x', '', 'x/x'] : ['x', ''];
      return skipping.flatMap((rest) => fillers.map((filler) => filler + rest));
    }
    const fits = (token: Token, character: string): boolean =>
      typeof token === 'string' ? token === '**' || character !== '/' : token.includes(character);
    const character = [...(isWildX ? y : x)].find((each) => fits(x, each) && fits(y, each));
    const rests = character === undefined ? [] : from(isWildX ? i : i + 1, isWildY ? j : j + 1);
    return [...skipping, ...rests.map((rest) => character + rest)];
  };
  return from(0, 0);
}
