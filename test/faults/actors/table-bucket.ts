import type { World } from '../engine/world.js';
import type { Actor } from './actor.js';

/** The maintenance of S3 Tables. It compacts too, as it would if someone turned that on again. */
export const tableMaintenance: Actor = {
  start(world) {
    const { random, scenario, scheduler } = world;
    if (!scenario.mirrored) return;
    for (const wave of scenario.waves) world.during(wave, () => maintain(world));
    // Chance alone seldom finds the moment between a run's last write and its commit.
    world.onTableBucketMetadata = () => {
      if (world.stormy && random.chance(0.2)) scheduler.after(0, () => maintainNow(world));
    };
  },
  tidy(world) {
    if (world.scenario.mirrored) maintain(world);
  },
};

function maintain(world: World) {
  world.scheduler.after(0, () => maintainNow(world));
}

async function maintainNow(world: World) {
  const { tableBucket, random } = world;
  for (const name of tableBucket.tables.keys()) {
    const { token } = tableBucket.tables.get(name)!;
    if (random.chance(0.3)) await tableBucket.compact(name);
    if (token !== tableBucket.tables.get(name)!.token) world.count('s3tables compacted by the service');
    if (random.chance(0.6)) await tableBucket.expire(name);
    tableBucket.removeUnreferenced(name);
    world.trace('s3tables', () => `maintains ${name}`);
  }
}
