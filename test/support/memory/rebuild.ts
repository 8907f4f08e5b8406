import { rebuildTable, type RebuildOptions } from '../../../shared/operations/rebuild/rebuild.js';
import { OPERATOR, type MemoryLake } from './lake.js';

/** A command's context. Whenever it waits, `meanwhile` acts and the functions run. */
export function commandContext(lake: MemoryLake, meanwhile?: () => Promise<unknown>) {
  const { ctx } = lake;
  async function sleep(milliseconds: number) {
    ctx.clock.advance(milliseconds);
    await meanwhile?.();
    while (await lake.validate());
    await lake.commit();
  }
  return { ...ctx, clock: { now: () => ctx.clock.now(), sleep } };
}

/** Runs `table rebuild`, and then the functions until they have nothing left to do. */
export async function rebuild(
  lake: MemoryLake,
  dataset: string,
  text: string | undefined,
  { meanwhile, ...options }: Partial<RebuildOptions> & { meanwhile?: () => Promise<unknown> } = {},
) {
  const contract = text === undefined ? undefined : { name: 'new.yml', text };
  const outcome = await rebuildTable(commandContext(lake, meanwhile), dataset, { ...OPERATOR, contract, ...options });
  await lake.settle();
  return outcome;
}
