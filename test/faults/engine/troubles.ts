// Faults that last, where those of call.ts strike one request.
import type { Scenario } from '../scenario.js';
import type { Random } from './random.js';
import { MINUTE, SECOND } from './scheduler.js';

/** A time in which one table's files are slow to write, or cannot be written. */
export interface Trouble {
  kind: 'slow commit' | 'lasting refusal';
  table: string;
  from: number;
  to: number;
  /** What each of a committer's writes takes. The slowest outlasts its function. */
  delayMs: number;
}

/** Wake-ups keep coming back for as long as it lasts, which is costly, so only some seeds have one. */
export function planTrouble(random: Random, { waves, datasets }: Scenario): Trouble | undefined {
  if (!random.chance(0.12)) return undefined;
  const kind = random.pick(['slow commit', 'lasting refusal'] as const);
  const { start: from, lengthMs } = random.pick(waves);
  const to = from + lengthMs + random.between(30 * SECOND, (kind === 'slow commit' ? 9 : 3) * MINUTE);
  return { kind, table: random.pick(datasets).name, from, to, delayMs: random.pick([5, 25, 70, 130]) * SECOND };
}
