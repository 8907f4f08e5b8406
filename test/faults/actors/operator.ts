import { stampOf } from '../../../shared/core/delivery-actions.js';
import type { DeliveryState } from '../../../shared/core/delivery.js';
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { closeBatch, discardBatch } from '../../../shared/operations/deliveries/batches.js';
import { discardDeadLetters, replayDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import { resolveQuarantined, type QuarantineAction } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { reconcile } from '../../../shared/operations/sweep/reconcile.js';
import type { Observer } from '../audits/observer.js';
import { Process } from '../engine/process.js';
import { MINUTE, SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { contractOf, type Amendments, type DatasetPlan } from '../scenario.js';
import type { Actor } from './actor.js';

interface Desk {
  world: World;
  seen: Observer;
  dataset: DatasetPlan;
  amendments: Amendments;
}

type Work = (ctx: Context) => Promise<unknown>;

/** Gives the work, or nothing when there is nothing to do it to. */
type Command = (desk: Desk) => Work | undefined;

const OPERATOR = { actor: 'operator' };
const AMENDMENTS = ['tolerant', 'widened', 'addsColumns', 'repartitioned', 'otherDeletes'] as const;

const COMMANDS: Record<string, Command> = {
  retry: resolving('retry', ['quarantined', 'discarded']),
  release: resolving('release', ['quarantined', 'duplicate']),
  discard: resolving('discard', ['quarantined']),
  hold(desk) {
    const id = pickDelivery(desk, ['staged', 'waiting']);
    return id === undefined ? undefined : (ctx) => holdDelivery(ctx, id, OPERATOR);
  },
  replay: (desk) => (hasDeadLetters(desk) ? (ctx) => replayDeadLetters(ctx, 'all', OPERATOR) : undefined),
  'discard dead letters': (desk) =>
    hasDeadLetters(desk) ? (ctx) => discardDeadLetters(ctx, 'all', OPERATOR) : undefined,
  reconcile: ({ world }) => (world.random.chance(0.5) ? (ctx) => reconcile(ctx) : undefined),
  unload(desk) {
    const id = desk.dataset.mode === 'append' ? pickDelivery(desk, ['loaded']) : undefined;
    return id === undefined ? undefined : (ctx) => unloadDelivery(ctx, desk.dataset.name, id, OPERATOR);
  },
  rollback(desk) {
    const snapshot = pickSnapshot(desk);
    const target = desk.world.random.chance(0.5) ? { before: snapshot } : { snapshot };
    return snapshot === undefined ? undefined : (ctx) => rollBack(ctx, desk.dataset.name, target, OPERATOR);
  },
  tag(desk) {
    const [{ name }, snapshot] = [desk.dataset, pickSnapshot(desk)];
    if (desk.seen.table(name).metadata.refs.kept) return (ctx) => untagVersion(ctx, name, 'kept');
    return snapshot === undefined ? undefined : (ctx) => tagVersion(ctx, name, 'kept', { snapshot });
  },
  'change contract'({ world, dataset, amendments }) {
    const amendment = dataset.mirrored && world.random.chance(0.5) ? 'unpublished' : world.random.pick(AMENDMENTS);
    amendments[amendment] = amendment === 'widened' || !amendments[amendment];
    const file = contractOf(dataset, amendments);
    return (ctx) => applyContract(ctx, file);
  },
};

const FEED_COMMANDS: Record<string, Command> = {
  ...COMMANDS,
  'close batch': onBatch(closeBatch),
  'discard batch': onBatch(discardBatch),
};

export const OPERATOR_COMMANDS = Object.keys(FEED_COMMANDS);

/** Runs commands in the thick of each wave, and now and then the same one twice at once. */
export const operator: Actor = {
  prepare(world) {
    for (const dataset of world.scenario.datasets) {
      const amendments = { tolerant: world.random.chance(0.5), addsColumns: world.random.chance(0.5) };
      runCommand(world, 'create', (ctx) => applyContract(ctx, contractOf(dataset, amendments)));
    }
  },
  start(world, seen) {
    const { random, scenario } = world;
    const desks = scenario.datasets.map((dataset) => ({ world, seen, dataset, amendments: {} }));
    // The files that have piled up are about to be committed together.
    if (scenario.commitLimits && scenario.commitOutage) world.ambush(scenario.commitOutage.to, () => holdOne(desks[0]));
    for (const wave of scenario.waves) {
      for (let commands = random.between(0, 3); commands > 0; commands--) {
        world.during(wave, () => act(random.pick(desks)));
      }
      if (scenario.leaning !== 'half swaps') continue;
      // The snapshot is chosen once the swap has landed.
      world.ambush(wave.start + random.spread(wave.lengthMs), () =>
        world.scheduler.after(SECOND, () => undoLatest(desks[0])),
      );
    }
  },
  recover(world, seen) {
    if (hasDeadLetters({ world, seen })) runCommand(world, 'recover', (ctx) => replayDeadLetters(ctx, 'all', OPERATOR));
  },
};

function undoLatest({ world, seen, dataset: { name } }: Desk) {
  const before = seen.table(name).snapshot?.['snapshot-id'];
  if (before !== undefined) runCommand(world, 'rollback', (ctx) => rollBack(ctx, name, { before }, OPERATOR));
}

function holdOne(desk: Desk) {
  const work = COMMANDS.hold(desk);
  if (work) runCommand(desk.world, 'hold', work);
}

function act(desk: Desk) {
  const { world } = desk;
  for (let tries = 0; tries < 5; tries++) {
    const name = world.random.pick(Object.keys(world.scenario.feed ? FEED_COMMANDS : COMMANDS));
    const work = FEED_COMMANDS[name](desk);
    if (!work) continue;
    for (let copies = world.random.chance(0.15) ? 2 : 1; copies > 0; copies--) runCommand(world, name, work);
    return;
  }
}

function runCommand(world: World, name: string, work: Work) {
  const process = new Process(world, 'operator');
  process.trace(() => `runs ${name}`);
  // Closing waits for parts that are being validated, and an operator soon interrupts that.
  const timeoutMs = name === 'close batch' ? 20 * SECOND : 5 * MINUTE;
  process.invoke(timeoutMs, work, ({ kind }) => kind === 'returned' && world.count(`command ${name}`));
}

function resolving(action: QuarantineAction, states: DeliveryState[]): Command {
  return (desk) => {
    const id = pickDelivery(desk, states);
    if (id === undefined) return undefined;
    // Some come from a list, and are for the delivery only as it is now.
    const sighting = desk.seen.deliveries.get(id)!;
    const stamp = sighting.revision % 2 === 0 ? stampOf(sighting) : undefined;
    return (ctx) => resolveQuarantined(ctx, action, id, { ...OPERATOR, stamp });
  };
}

function onBatch(action: typeof closeBatch): Command {
  return (desk) => {
    const id = pickDelivery(desk, ['waiting']);
    return id === undefined ? undefined : (ctx) => action(ctx, id, { ...OPERATOR, dataset: desk.dataset.name });
  };
}

function pickDelivery({ world, seen, dataset }: Desk, states: DeliveryState[]): string | undefined {
  return world.random.pick(seen.deliveriesOf(dataset.name).filter(({ state }) => states.includes(state)))?.id;
}

function pickSnapshot({ world, seen, dataset }: Desk): number | undefined {
  return world.random.pick(seen.table(dataset.name).metadata.snapshots)?.['snapshot-id'];
}

function hasDeadLetters({ world, seen }: Pick<Desk, 'world' | 'seen'>) {
  const failed = [...seen.deliveries.values()].some(({ state }) => state === 'failed');
  return failed || world.queues.messages(world.settings.queues.deadLetter).length > 0;
}
