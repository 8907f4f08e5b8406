// How an open rebuild stands, from a few items. `status` and the alerts read this, so its cost is the same for any size.
import type { Context } from '../context.js';
import type { Fault } from '../faults.js';
import { listOpenRebuilds, type DateRange, type Rebuild } from './records.js';
import { isPlayed, readFault, readProgress } from './script.js';
import { shadowOf } from './shadow.js';

export interface RebuildState extends DateRange {
  dataset: string;
  /** `planning`: the command is listing the history. `ready`: all that it listed has been read. */
  state: 'planning' | 'reading' | 'ready';
  actor: string;
  startedAt: number;
  dryRun: boolean;
  /** A step is a file, or a look at the batches. */
  steps: { done: number; total: number };
  /** When it last moved. */
  since: number;
  /** Why it has not moved since. */
  fault?: Fault;
}

export async function rebuildStates(ctx: Context, only?: string): Promise<RebuildState[]> {
  const open = (await listOpenRebuilds(ctx)).filter(({ dataset }) => only === undefined || dataset === only);
  return Promise.all(open.map((rebuild) => stateOf(ctx, rebuild)));
}

export async function stateOf(ctx: Context, rebuild: Rebuild): Promise<RebuildState> {
  const { dataset, actor, startedAt, range, isDryRun = false } = rebuild;
  const shadow = shadowOf(ctx, rebuild);
  const progress = await readProgress(shadow, dataset);
  const state = !progress ? 'planning' : isPlayed(progress) ? 'ready' : 'reading';
  return {
    dataset,
    state,
    actor,
    startedAt,
    ...range,
    dryRun: isDryRun,
    steps: { done: progress?.cursor ?? 0, total: progress?.steps ?? 0 },
    since: progress?.at ?? startedAt,
    fault: progress && state === 'reading' ? await readFault(shadow, dataset, progress) : undefined,
  };
}
