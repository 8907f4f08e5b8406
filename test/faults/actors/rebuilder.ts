// In a rebuild seed the first table starts under a wrong contract, and an operator rebuilds it under the scenario's.
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import { rebuildTable } from '../../../shared/operations/rebuild/rebuild.js';
import type { Observer } from '../audits/observer.js';
import { Process } from '../engine/process.js';
import { MINUTE, SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import { contractOf, WRITE_MODES } from '../scenario.js';
import type { Actor } from './actor.js';

/** From here on, every seed has a rebuild. */
const ONLY_REBUILDS = 1_000_000;

export function isRebuildSeed(seed: number) {
  return seed % 13 === 6 || seed >= ONLY_REBUILDS;
}

/** Only the wrong contract has text in `amount`. */
export function isMended(seen: Observer, name: string) {
  const { schemas, 'current-schema-id': current } = seen.table(name).metadata;
  const { fields } = schemas.find((schema) => schema['schema-id'] === current)!;
  return fields.some((field) => field.name === 'amount' && field.type !== 'string');
}

export function rebuilder(): Actor {
  let tolerant = false;

  function run(world: World, timeoutMs: number, dryRun = false) {
    const [plan] = world.scenario.datasets;
    const options = { actor: 'operator', contract: contractOf(plan, { tolerant, addsColumns: tolerant }), dryRun };
    const allowing = { allowQuarantined: true, allowGone: true, concurrency: world.random.pick([2, 48]) };
    const process = new Process(world, 'rebuild');
    process.invoke(
      timeoutMs,
      async (ctx) => {
        const onProgress = ({ restarted }) => restarted > 0 && (world.counts['rebuild begun again'] = 1);
        return rebuildTable(ctx, plan.name, { ...options, ...allowing, onProgress });
      },
      (how) => world.count(how.kind === 'returned' ? `rebuild ${how.value.outcome}` : 'rebuild command killed'),
    );
  }

  const isBusy = (world: World, seen: Observer) => {
    const [{ name }] = world.scenario.datasets;
    // A table with no rows takes the right contract without a rebuild, which leaves its wrongly ignored files out.
    const hasIgnored = seen
      .deliveriesOf(name)
      .some(({ state, upload }) => state === 'ignored' && upload.file.rows.size);
    return !isMended(seen, name) || hasIgnored || seen.body('rebuilds', name) !== undefined;
  };

  return {
    prepare(world) {
      tolerant = world.random.chance(0.5);
      const file = wrongContract(world);
      world.scheduler.after(40 * SECOND, () =>
        new Process(world, 'operator').invoke(MINUTE, (ctx) => applyContract(ctx, file)),
      );
    },
    start(world) {
      const { random, scenario } = world;
      const [{ name }] = scenario.datasets;
      for (const wave of scenario.waves.slice(random.between(0, 2))) {
        // The command is often killed before it is done, and now and then two run at once.
        for (let runs = random.between(1, 2); runs > 0; runs--) {
          world.during(wave, () =>
            run(world, random.pick([20 * SECOND, 4 * MINUTE, 10 * MINUTE]), random.chance(0.15)),
          );
        }
        if (random.chance(0.1))
          world.during(wave, () => new Process(world, 'operator').invoke(MINUTE, (ctx) => cancelRebuild(ctx, name)));
      }
    },
    isBusy,
    recover(world, seen) {
      if (isBusy(world, seen)) run(world, 15 * MINUTE);
    },
  };
}

/** It has a wrong type and, by chance, another write mode, other partitions, no batches, or ignores some files. */
function wrongContract({ random, scenario }: World) {
  const [plan] = scenario.datasets;
  const modes = WRITE_MODES.filter((mode) => plan.dated || mode !== 'replace_date');
  const mode = random.chance(0.5) ? plan.mode : random.pick(modes);
  const resend =
    mode === 'append' || mode === 'replace_partitions' ? random.pick(['replace', 'append'] as const) : undefined;
  const file = contractOf({ ...plan, mode, resend }, { repartitioned: random.chance(0.3), addsColumns: true });
  const contract = JSON.parse(file.text);
  contract.columns.find(({ name }) => name === 'amount').type = 'string';
  for (const column of contract.columns.slice(3)) column.may_be_absent = column.name === 'op' || undefined;
  if (!plan.feed && random.chance(0.3)) contract.source = { ...contract.source, ignore: ['b*'] };
  if (plan.feed && random.chance(0.2)) for (const source of contract.sources) source.batch = undefined;
  return { ...file, text: JSON.stringify(contract) };
}

/** The command goes by what had come when it was started, so it swaps without catching up. */
export function blindToLaterFiles({ items, objects, ...ctx }: Context): Context {
  const startedAt = ctx.clock.now();
  const isEarlier = ({ pk, body }) => !String(pk).startsWith('delivery#') || JSON.parse(body).eventTime < startedAt;
  return {
    ...ctx,
    objects,
    items: { ...items, getMany: async (table, keys) => (await items.getMany(table, keys)).filter(isEarlier) },
  };
}
