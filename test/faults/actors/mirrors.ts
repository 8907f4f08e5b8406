import type { Context } from '../../../shared/ledger/context.js';
import { consumeMirrorRequests } from '../../../shared/mirrors/consume.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { Process } from '../engine/process.js';
import { MINUTE } from '../engine/scheduler.js';
import type { Actor } from './actor.js';
import { pollQueue } from './functions.js';

/** The mirror function, and an operator who races it by hand. In other seeds its requests are left on their queue. */
export const mirrors: Actor = {
  start(world) {
    const { random, scenario, settings } = world;
    if (!scenario.mirrored) return;
    // An outage from the first wave to the end leaves the mirrors on versions that upkeep expires and collects.
    const [{ start, lengthMs }] = scenario.waves;
    const outage =
      scenario.leaning === 'stale mirrors'
        ? { from: start + lengthMs + random.spread(10 * MINUTE), to: scenario.calmAt }
        : undefined;
    const source = { role: 'mirror', queue: settings.queues.mirror, consumer: consumeMirrorRequests };
    pollQueue(world, { ...source, batchSize: 10, concurrency: 2, timeoutSeconds: 300, outage });
    for (const wave of outage ? [] : scenario.waves) {
      const { name } = random.pick(scenario.datasets);
      const byHand = (ctx: Context, deadline) => syncMirrors(ctx, name, deadline);
      world.during(wave, () => new Process(world, 'mirror').invoke(5 * MINUTE, byHand));
    }
  },
  tidy(world) {
    if (world.scenario.mirrored) new Process(world, 'sweep').invoke(5 * MINUTE, sweep);
  },
};
