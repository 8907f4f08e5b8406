// Some races need several rare things at once. A seed with a leaning arranges those of one race, and has few
// other faults, since they would get in its way.
import type { Random } from './random.js';

/**
 * `late commits`: staged files grow old enough to be garbage, and are committed while a collector reads its roots.
 * `half swaps`: a pointer shows seconds before the ledger items that came with it, and an operator rolls back just then.
 * `stale mirrors`: the mirrors stay on the first wave's version, while upkeep frees all the space that it can.
 */
export type Leaning = 'late commits' | 'half swaps' | 'stale mirrors';

export function planLeaning(random: Random, mirrored: boolean): Leaning | undefined {
  if (mirrored && random.chance(0.4)) return 'stale mirrors';
  return random.chance(0.33) ? random.pick(['late commits', 'half swaps'] as const) : undefined;
}
