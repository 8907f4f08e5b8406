// Whenever work has stopped moving, `status` says so. Once the faults end, it all moves again and `status` falls silent.
import type { Context } from '../../../shared/ledger/context.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { seededIds } from '../../support/memory/system.js';
import { MINUTE, SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type Sighting } from './observer.js';

/** What docs/operations.md promises, and some room for clocks that differ. */
const TOO_LONG_MS = 25 * MINUTE + 5 * MINUTE;
const TOO_MANY_FAILURES = 3;

const isUnderWay = (delivery?: Sighting) => delivery?.state === 'validating' || delivery?.state === 'staged';

export function stalls(): Audit {
  /** Counts each delivery's stays in flight, and each table's steps, so that a timer can tell whether it is out of date. */
  const turns = new Map<string, number>();
  const checkedAt = new Map<string, number>();
  const nextTurn = (name: string) => {
    const turn = turns.set(name, (turns.get(name) ?? 0) + 1).get(name);
    return () => turns.get(name) === turn;
  };

  function watch(
    world: World,
    afterMs: number,
    kind: string,
    stalledIn: () => { dataset?: string; what: string } | false,
  ) {
    world.scheduler.after(afterMs, () => {
      const stall = stalledIn();
      const topic = stall && `${kind} ${stall.dataset}`;
      // The files of one wave stall together, and one look does for them all.
      if (!topic || world.items.isHalfVisible || world.now() < (checkedAt.get(topic) ?? 0) + MINUTE) return;
      checkedAt.set(topic, world.now());
      world.count(`stall shown: ${kind}`);
      return stallsShown(world).then((shown) => {
        const isShown = shown.some(({ dataset }) => dataset === stall.dataset);
        demand(isShown, 'status shows every stall', () => `It says nothing of ${stall.what}.`);
      });
    });
  }

  return {
    afterStep(seen, { moves, swaps }, world) {
      for (const { before, after } of moves) {
        const now = () => seen.deliveries.get(after.id)!;
        const stall = () => ({ dataset: now().dataset, what: describe(now()) });
        if (isUnderWay(before) !== isUnderWay(after)) {
          const isSameStay = nextTurn(after.id);
          if (isUnderWay(after)) watch(world, TOO_LONG_MS, 'too long', () => isSameStay() && stall());
        }
        if (after.commitFailures === TOO_MANY_FAILURES && before?.commitFailures !== TOO_MANY_FAILURES) {
          watch(world, SECOND, `failing while ${after.state}`, () => keepsFailing(seen, now()) && stall());
        }
      }
      for (const { name } of swaps.map(({ after }) => after.plan)) {
        const isSameStep = nextTurn(name);
        const stall = { dataset: name, what: `the pause of ${name}` };
        if (seen.isPaused(name)) watch(world, TOO_LONG_MS, 'paused', () => isSameStep() && stall);
      }
    },

    async atRest(seen, world) {
      const open = [...seen.deliveries.values()].filter(isUnderWay);
      demand(open.length === 0, 'once faults end, every delivery settles', () => open.map(describe).join(' '));
      // Reading the status costs as much as a tenth of a run, so it is done where it has had something to say.
      const shown = checkedAt.size === 0 ? [] : await stallsShown(world);
      // The run has no sweep in its last hours, so a batch that waits for good has rightly not been looked at.
      const stale = shown.filter(({ dataset }) => !seen.waiting().some((row) => row.dataset === dataset));
      demand(stale.length === 0, 'status shows no stall that has ended', () => JSON.stringify(stale));
    },
  };
}

function keepsFailing(seen: Observer, { state, dataset, commitFailures = 0 }: Sighting) {
  const look = seen.body<{ fault?: { failures: number } }>(`table#${dataset}`, 'batch-look');
  const failures = state === 'waiting' ? (look?.fault?.failures ?? 0) : commitFailures;
  return failures >= TOO_MANY_FAILURES;
}

/** On the services as they truly are, with no faults and no time passing. */
async function stallsShown(world: World) {
  const { objects, items, queues, settings } = world;
  const clock = { now: () => world.now(), sleep: () => Promise.resolve() };
  const log = { info() {}, warn() {}, error() {} };
  const ctx: Context = { objects, items, queues, settings, clock, log, scratch: memoryScratch(), ids: seededIds(0) };
  return (await readStatus(ctx, { days: 1 })).attention.filter(({ kind }) => kind === 'stalled');
}
