import type { Context, Deadline } from '../../../shared/ledger/context.js';
import { sendAlerts } from '../../../shared/operations/alerts/alerts.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { maintain } from '../../../shared/operations/upkeep/maintain.js';
import { Process } from '../engine/process.js';
import { MINUTE } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import type { Actor } from './actor.js';

type Job = (ctx: Context, deadline: Deadline, table: string) => Promise<unknown>;

/** `maintain` reports a chore's error only as text. These are the ones that faults and rivals explain. */
const EXPLAINED = /^Injected|^Other writers changed the table/;

const JOBS = {
  alert: (ctx, deadline) => sendAlerts(ctx, deadline),
  sweep: (ctx, deadline) => sweep(ctx, deadline),
  async maintain(ctx, deadline) {
    const unexplained = (await maintain(ctx, deadline)).find(({ error }) => error && !EXPLAINED.test(error));
    if (unexplained) throw new Error(JSON.stringify(unexplained));
  },
  compact: (ctx, deadline, table) => compactTable(ctx, table, deadline),
  expire: (ctx, deadline, table) => expireTable(ctx, table, deadline, { olderThan: ctx.clock.now() }),
  collect: (ctx, deadline, table) => collectGarbage(ctx, table, deadline),
  /** Frees all the space that it can. */
  async purge(ctx, deadline, table) {
    await compactTable(ctx, table, deadline);
    await expireTable(ctx, table, deadline, { olderThan: Infinity });
    await collectGarbage(ctx, table, deadline);
  },
} satisfies Record<string, Job>;

export const sweeper: Actor = {
  start(world) {
    for (const wave of world.scenario.waves) {
      if (world.random.chance(0.5)) world.during(wave, () => run(world, 'sweep'));
    }
  },
  recover: (world) => run(world, 'sweep'),
};

export const alerter: Actor = {
  start(world) {
    for (const wave of world.scenario.waves) world.during(wave, () => run(world, 'alert'));
  },
  tidy: (world) => run(world, 'alert'),
};

export const upkeep: Actor = {
  start(world) {
    const { random, scenario } = world;
    for (const wave of scenario.waves) {
      for (let jobs = random.between(0, 2); jobs > 0; jobs--) {
        // A correction needs a delete file only once its rows share a file, so there one job is a compaction, and early.
        if (jobs === 1 && scenario.datasets[0].mergesOnRead)
          world.scheduler.at(wave.start, () => run(world, 'compact'));
        else world.during(wave, () => run(world, random.pick(['maintain', 'compact', 'expire', 'collect', 'purge'])));
      }
    }
    for (const { start, lengthMs } of scenario.leaning === 'stale mirrors' ? scenario.waves.slice(1) : []) {
      world.scheduler.at(start + lengthMs, () => run(world, 'purge'));
    }
    // The collector's hardest moment: files that are old enough to be garbage move from the inbox to the table.
    if (scenario.leaning === 'late commits') world.scheduler.at(scenario.commitOutage!.to, () => run(world, 'collect'));
    else if (scenario.commitOutage) world.ambush(scenario.commitOutage.to, () => run(world, 'collect'));
  },
  tidy(world) {
    const { random, scenario } = world;
    run(world, scenario.datasets.length === 1 && random.chance(0.4) ? 'purge' : 'maintain');
  },
};

function run(world: World, job: keyof typeof JOBS) {
  const { name } = world.random.pick(world.scenario.datasets);
  new Process(world, job).invoke(5 * MINUTE, (ctx, deadline) => (JOBS[job] as Job)(ctx, deadline, name));
}
