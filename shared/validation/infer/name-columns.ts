import { nameKey } from '../../contract/columns.js';
import { snakeCase } from '../columns/new-columns.js';
import type { DraftColumn } from './draft.js';
import { leavesOf } from './nesting.js';
import type { Survey } from './survey.js';

/** The surveyed columns under names that need no quoting in SQL, all as text for now. */
export function nameColumns({ columns, tables }: Survey): DraftColumn[] {
  const places = columns.flatMap(({ names, nesting }) =>
    leavesOf(nesting).map(({ path, seenIn }) => ({
      spellings: path.length === 0 ? names : [],
      keys: path.length === 0 ? names.map(nameKey) : [],
      path: path.length === 0 ? undefined : [names[0], ...path],
      mayBeAbsent: seenIn.size < tables.length,
      wish: snakeCase([names[0], ...path].join('_')),
    })),
  );
  // A header that is already a safe name keeps it, wherever it stands.
  const byPrecedence = places.toSorted(
    (a, b) => Number(b.spellings.includes(b.wish)) - Number(a.spellings.includes(a.wish)),
  );
  const taken = new Set<string>();
  const names = new Map(byPrecedence.map((place) => [place, claim(place.wish, taken)]));
  return places.map((place) => {
    const name = names.get(place) ?? place.wish;
    // Beside `_id`, a column `id` has to pin its spelling down.
    const hasRival = places.some((other) => other !== place && other.keys.includes(nameKey(name)));
    const aliases = hasRival
      ? [...new Set([...place.spellings, name])]
      : place.spellings.filter((spelling) => spelling !== name);
    return { name, type: 'string', aliases, path: place.path, mayBeAbsent: place.mayBeAbsent };
  });
}

/** A contract's names must differ by more than their underscores. */
function claim(wish: string, taken: Set<string>): string {
  for (let count = 1; ; count++) {
    const name = count === 1 ? wish : `${wish}_${count}`;
    const key = nameKey(name);
    if (taken.has(key)) continue;
    taken.add(key);
    return name;
  }
}
