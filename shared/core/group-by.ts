/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Cuts the items, in their order, into groups of at most this size in all. One that is larger has a group to itself. */
export function* groupsUpTo<T>(items: Iterable<T>, most: number, sizeOf: (item: T) => number): Generator<T[]> {
  let group: T[] = [];
  let size = 0;
  for (const item of items) {
    const own = sizeOf(item);
    if (group.length > 0 && size + own > most) {
      yield group;
      [group, size] = [[], 0];
    }
    group.push(item);
    size += own;
  }
  if (group.length > 0) yield group;
}
