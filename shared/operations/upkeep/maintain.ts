import { InfraError, messageOf } from '../../core/errors.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { collectGarbage } from './collect.js';
import { compactTable } from './compact.js';
import { expireTable } from './expire.js';

const CHORES = { expire: expireTable, compact: compactTable, collect: collectGarbage };

interface ChoreOutcome {
  table: string;
  chore: keyof typeof CHORES;
  /** `unfinished`: the time ran out, and the next run goes on. */
  state: 'done' | 'unfinished' | 'failed';
  error?: string;
}

/**
 * Expires, compacts and collects every table. Each chore first gets an equal part of half the time, which is plenty for
 * most. Those that need more then take turns with all that is left. The order is drawn anew for each run, so that even
 * a table that crashes the process cannot keep the others waiting for ever.
 */
export async function maintain(
  ctx: Context,
  deadline: Deadline,
  options: { dryRun?: boolean } = {},
): Promise<ChoreOutcome[]> {
  const halfTime = (ctx.clock.now() + deadline.at) / 2;
  const chores = Object.keys(CHORES) as ChoreOutcome['chore'][];
  const outcomes = shuffled(ctx, await listDatasets(ctx)).flatMap(({ name }) =>
    chores.map((chore): ChoreOutcome => ({ table: name, chore, state: 'unfinished' })),
  );
  for (const [index, outcome] of outcomes.entries()) {
    const now = ctx.clock.now();
    const at = now + (halfTime - now) / (outcomes.length - index);
    Object.assign(outcome, await attend(ctx, outcome, { ...deadline, at }, options));
  }
  const unfinished = outcomes.filter(({ state }) => state === 'unfinished');
  for (const outcome of shuffled(ctx, unfinished))
    Object.assign(outcome, await attend(ctx, outcome, deadline, options));
  return outcomes;
}

/** For the scheduled function, whose failures count in Lambda's error metric. */
export async function maintainOrFail(ctx: Context, deadline: Deadline): Promise<void> {
  const failed = (await maintain(ctx, deadline)).filter(({ state }) => state === 'failed');
  if (failed.length === 0) return;
  const causes = failed.map(({ table, chore, error }) => `\n  ${chore} ${table}: ${error}`).join('');
  throw new InfraError('upkeep_failed', `Some upkeep failed, and the next run tries again:${causes}`);
}

async function attend(
  ctx: Context,
  { table, chore }: ChoreOutcome,
  deadline: Deadline,
  options: { dryRun?: boolean },
): Promise<Pick<ChoreOutcome, 'state' | 'error'>> {
  try {
    const result = await CHORES[chore](ctx, table, deadline, options);
    const counts = 'expired' in result ? { ...result, expired: result.expired.length } : { ...result };
    ctx.log.info('Upkeep', { dataset: table, chore, ...counts });
    return { state: result.finished ? 'done' : 'unfinished' };
  } catch (error) {
    ctx.log.error('Upkeep failed', { dataset: table, chore, error: messageOf(error) });
    return { state: 'failed', error: messageOf(error) };
  }
}

function shuffled<T>(ctx: Context, items: T[]): T[] {
  const drawn = items.map((item) => ({ item, lot: ctx.ids.random() }));
  return drawn.sort((a, b) => a.lot - b.lot).map(({ item }) => item);
}
