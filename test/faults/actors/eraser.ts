// An operator who erases rows while files arrive, and is killed like anybody else.
import type { Context } from '../../../shared/ledger/context.js';
import type { Erasure } from '../../../shared/ledger/erasures.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { showContract } from '../../../shared/operations/contracts/history.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { untagVersion } from '../../../shared/operations/history/tags.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import type { Observer } from '../audits/observer.js';
import { Process } from '../engine/process.js';
import { MINUTE } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { publishOf, type DatasetPlan } from '../scenario.js';
import type { Row } from '../vendor-files.js';
import type { Actor } from './actor.js';

/** By the reason that is recorded with it, which is how the audit knows what an erasure named. */
export const REQUESTS: Record<string, { where: string; names(row: Row): boolean }> = {
  'by region': { where: "region = 'north'", names: ({ region }) => region === 'north' },
  'by id': { where: 'id in (1, 102)', names: ({ id }) => id === 1 || id === 102 },
  'by both': { where: "id = 2 and region = 'east'", names: ({ id, region }) => id === 2 && region === 'east' },
};

export function erasuresOf(seen: Observer, dataset: string) {
  const erasures: Erasure[] = [];
  for (let next; (next = seen.body<Erasure>(`erasures#${dataset}`, `${erasures.length + 1}`.padStart(10, '0')));)
    erasures.push(next);
  return erasures;
}

export const eraser: Actor = {
  start(world, seen) {
    const { random, scenario } = world;
    for (const wave of scenario.waves) {
      for (let commands = random.between(0, 2); commands > 0; commands--) {
        const note = random.pick(['by region', ...Object.keys(REQUESTS)]);
        world.during(wave, () => erase(world, seen, random.pick(scenario.datasets).name, note));
      }
    }
  },
  isBusy: (world, seen) => world.scenario.datasets.some(({ name }) => erasuresOf(seen, name).at(-1)?.unfinished),
  recover(world, seen) {
    for (const { name } of world.scenario.datasets) {
      if (erasuresOf(seen, name).at(-1)?.unfinished) erase(world, seen, name);
    }
  },
};

/** Without a reason, it finishes what is unfinished. */
function erase(world: World, seen: Observer, name: string, note?: string) {
  const options = { actor: 'eraser', note, where: note && REQUESTS[note].where, now: world.random.chance(0.5) };
  const untags = seen.table(name).metadata.refs.kept && (note === undefined || world.random.chance(0.7));
  const cancels = seen.body('rebuilds', name) !== undefined && world.random.chance(0.5);
  world.skipsGrace ||= options.now;
  const process = new Process(world, 'operator');
  process.trace(() => `erases ${JSON.stringify(options)}`);
  process.invoke(
    20 * MINUTE,
    async (ctx) => {
      if (cancels) await cancelRebuild(ctx, name);
      if (untags) await untagVersion(ctx, name, 'kept');
      if (note === undefined && world.scenario.mirrored) await publishAgain(ctx, seen.table(name).plan);
      if ((await eraseRows(ctx, name, options)).isResumed) world.count('erasure resumed');
    },
    ({ kind }) => world.count(`erase ${kind}`),
  );
}

/** A mirror that is no longer published keeps its rows, and so keeps an erasure unfinished. */
async function publishAgain(ctx: Context, plan: DatasetPlan) {
  const { name } = plan;
  const contract = JSON.parse((await showContract(ctx, name)).text);
  if (!contract.publish)
    await applyContract(ctx, { name, text: JSON.stringify({ ...contract, publish: publishOf(plan) }) });
}
