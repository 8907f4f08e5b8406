import { BadFileError } from '../core/errors.js';
import { foldCase, normalizeName, withoutAccents } from '../core/names.js';
import type { WantedColumn } from './records.js';

/** From the strictest comparison to the loosest. A looser one sees only what the stricter ones left over. */
const COMPARISONS: { keyOf: (name: string) => string; withAliases: boolean }[] = [
  { keyOf: (name) => name, withAliases: false },
  { keyOf: (name) => name, withAliases: true },
  { keyOf: (name) => foldCase(name).replace(/[\s_]/g, ''), withAliases: true },
  { keyOf: normalizeName, withAliases: true },
  { keyOf: withoutAccents, withAliases: true },
];

/** No column is named at such length, and folding a huge cell would be slow. */
const LONGEST_NAME = 1024;

export interface NameMatch {
  /** For each name, its index among the wanted columns, or -1. No index appears twice. */
  wanted: number[];
  /** Two names that fit one wanted column equally well. */
  rivals?: { names: [string, string]; column: string };
}

/** Prepares the wanted names once, for matching many lists of names against them. */
export function nameMatcher(columns: WantedColumn[]): (names: string[]) => NameMatch {
  const tiers = COMPARISONS.map(({ keyOf, withAliases }) => ({
    keyOf,
    owners: ownersByKey(columns.map(({ names }) => (withAliases ? names : names.slice(0, 1)).map(keyOf))),
  }));
  return (names) => {
    const match: NameMatch = { wanted: names.map(() => -1) };
    const taken = new Set<number>();
    for (const { keyOf, owners } of tiers) {
      const claims = new Map<number, string>();
      names.forEach((name, position) => {
        if (match.wanted[position] >= 0 || name.length > LONGEST_NAME) return;
        const free = owners
          .get(keyOf(name))
          ?.filter((index) => !taken.has(index) && (columns[index].only?.test(name) ?? true));
        if (free?.length !== 1) return;
        const rival = claims.get(free[0]);
        if (rival !== undefined) {
          match.rivals ??= { names: [rival, name], column: columns[free[0]].names[0] };
          return;
        }
        claims.set(free[0], name);
        match.wanted[position] = free[0];
      });
      for (const index of claims.keys()) taken.add(index);
    }
    return match;
  };
}

function ownersByKey(keysOfColumns: string[][]): Map<string, number[]> {
  const owners = new Map<string, number[]>();
  keysOfColumns.forEach((keys, index) => {
    for (const key of new Set(keys)) if (key !== '') owners.set(key, [...(owners.get(key) ?? []), index]);
  });
  return owners;
}

/**
 * For each name, its index in `wanted`, or -1. Refuses two names that mean one column and, unless `allowsRepeats`, any
 * repeated name. `line` is that of a header, whose fields have positions.
 */
export function bindNames(names: string[], wanted: WantedColumn[], line?: number, allowsRepeats = false): number[] {
  const { wanted: indexes, rivals } = nameMatcher(wanted)(names);
  const seen = new Map<string, number>();
  names.forEach((name, position) => {
    const first = seen.get(name);
    if (name === '' || first === undefined) return void seen.set(name, position);
    const isUsed = indexes[first] >= 0;
    if (allowsRepeats && !isUsed) return;
    const remedy =
      line === undefined
        ? 'Give each column its own name.'
        : `Set position: ${first + 1} or position: ${position + 1} on the contract's column for each` +
          `${isUsed ? '' : ', or set new_columns to ignore'}.`;
    throw new BadFileError('duplicate_column', `The column name "${name}" is repeated. ${remedy}`, {
      line,
      column: name,
    });
  });
  if (rivals) {
    const message =
      `The column ${rivals.column} is repeated: "${rivals.names[0]}" and "${rivals.names[1]}" both match it. ` +
      'Remove one, or give the exact spelling of the right one, and not the other, in the aliases of the column.';
    throw new BadFileError('duplicate_column', message, { line, column: rivals.column });
  }
  return indexes;
}
