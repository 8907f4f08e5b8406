// One run: waves of uploads, commands and upkeep under faults; then recovery, upkeep and `verify` without them.
import { messageOf } from '../../shared/core/errors.js';
import type { Attention } from '../../shared/operations/status/attention.js';
import { readStatus } from '../../shared/operations/status/status.js';
import type { Difference } from '../../shared/operations/verify/verify-table.js';
import { verify } from '../../shared/operations/verify/verify.js';
import type { Actor } from './actors/actor.js';
import { eraser } from './actors/eraser.js';
import { feedVendors } from './actors/feed-vendors.js';
import { committers, validators } from './actors/functions.js';
import { mirrors } from './actors/mirrors.js';
import { operator } from './actors/operator.js';
import { isRebuildSeed, rebuilder } from './actors/rebuilder.js';
import { alerter, sweeper, upkeep } from './actors/schedules.js';
import { tableMaintenance } from './actors/table-bucket.js';
import { vendors } from './actors/vendors.js';
import { alerted } from './audits/alerts.js';
import { appends } from './audits/appends.js';
import { atRest, unfinishedWork } from './audits/at-rest.js';
import { demand, type Audit } from './audits/audit.js';
import { batches } from './audits/batches.js';
import { announced } from './audits/events.js';
import { files } from './audits/files.js';
import { largeCommits } from './audits/large-commits.js';
import { mirrorViews } from './audits/mirrors.js';
import { describe, Observer, type Sighting } from './audits/observer.js';
import { personalData } from './audits/personal-data.js';
import { rebuildAudits } from './audits/rebuild.js';
import { rows } from './audits/rows.js';
import { stalls } from './audits/stalls.js';
import { transitions } from './audits/transitions.js';
import { Process } from './engine/process.js';
import { MINUTE, SECOND } from './engine/scheduler.js';
import { World } from './engine/world.js';
import { MUTATIONS, type MutationName } from './mutations.js';
import { GRACE_MS } from './scenario.js';

const ACTORS: Actor[] = [
  vendors,
  feedVendors,
  validators,
  committers,
  operator,
  sweeper,
  upkeep,
  mirrors,
  tableMaintenance,
  alerter,
];

/** A function, since an audit may remember things during its run. */
const audits = (): Audit[] => [
  rows,
  appends,
  batches(),
  files(),
  largeCommits(),
  transitions(),
  atRest,
  mirrorViews(),
  alerted,
  announced(),
  stalls(),
];

/** With personal data, an erasure changes what the audits of rows and files hold to be fixed, so another takes their place. */
const personalAudits = (): Audit[] => [personalData(HASH_KEY), mirrorViews(), alerted];
const HASH_KEY = 'the key of every simulated stack, which is no secret';

/** Longer than a message stays hidden, a process frozen, or the sweep patient. */
const ROUND_MS = 25 * MINUTE;
const MAX_ROUNDS = 8;
const BATCH_ROUNDS = 2;
const MAX_STEPS = 200_000;

export interface Outcome {
  seed: number;
  counts: Record<string, number>;
  /** The broken promise, and how to see it again. */
  failure?: string;
}

export async function simulate(
  seed: number,
  options: { mutation?: MutationName; personal?: boolean; trace?(line: string): void } = {},
) {
  const { mutation, personal, trace } = options;
  const world = new World(seed, { trace, mutation: mutation && MUTATIONS[mutation] });
  const outcome: Outcome = { seed, counts: world.counts };
  if (personal) {
    await world.secrets.set('hash-key', HASH_KEY);
    for (const dataset of world.scenario.datasets) dataset.protects = seed % 4 < 2;
  }
  try {
    await new Run(world, isRebuildSeed(seed), personal).play();
  } catch (error) {
    const rerun = `npm run test:faults -- --seed ${seed}${personal ? ' --personal' : ''}${mutation ? ` --mutation ${mutation}` : ''}`;
    outcome.failure = `Seed ${seed}: ${messageOf(error)}\n  To see its trace: ${rerun}`;
  }
  return outcome;
}

class Run {
  private readonly seen: Observer;
  private readonly actors: Actor[];
  private readonly audits: Audit[];
  private steps = 0;

  constructor(
    private readonly world: World,
    rebuilds: boolean,
    personal = false,
  ) {
    this.actors = [...ACTORS, ...(rebuilds ? [rebuilder()] : []), ...(personal ? [eraser] : [])];
    this.audits = personal ? personalAudits() : rebuilds ? rebuildAudits() : audits();
    this.seen = new Observer(world);
  }

  async play() {
    const { world, seen } = this;
    const { scenario } = world;
    world.trace('scenario', () => JSON.stringify({ ...scenario, spared: [...scenario.spared] }));
    for (const { mode } of scenario.datasets) world.count(`${mode}, ${scenario.versioned ? '' : 'un'}versioned`);
    await this.phase('prepare', 55 * SECOND, (actor) => actor.prepare?.(world));
    world.stormy = true;
    await this.phase('storm', scenario.calmAt - world.now(), (actor) => actor.start(world, seen));
    world.stormy = false;
    await this.advance(GRACE_MS);
    // Parts may wait for good, but only after the sweep has had them looked at: a deletion sends no wake-up.
    // A clock that is behind can lose a part's wake-up too, so the sweep must also run after the last part has moved.
    const isRecent = ({ state, timeline }: Sighting) =>
      state === 'waiting' && timeline.at(-1)!.at > world.now() - ROUND_MS - scenario.maxSkewMs;
    const needsRound = (round: number) =>
      unfinishedWork(seen, world).length > 0 ||
      this.actors.some((actor) => actor.isBusy?.(world, seen)) ||
      (round < BATCH_ROUNDS && seen.waiting().length > 0) ||
      [...seen.deliveries.values()].some(isRecent);
    for (let round = 0; round < MAX_ROUNDS && needsRound(round); round++) {
      await this.phase('recover', ROUND_MS, (actor) => actor.recover?.(world, seen));
    }
    // The first scan may only finish a listing that was cut short. The second notes the garbage, the third deletes it.
    await this.phase('tidy', GRACE_MS / 2, (actor) => actor.tidy?.(world));
    await this.phase('tidy', GRACE_MS + 10 * MINUTE, (actor) => actor.tidy?.(world));
    await this.phase('tidy', 5 * MINUTE, (actor) => actor.tidy?.(world));
    for (const audit of this.audits) await audit.atRest?.(seen, world);
    await this.verify();
  }

  private phase(name: string, lengthMs: number, begin: (actor: Actor) => void) {
    this.world.trace('phase', () => name);
    this.actors.forEach(begin);
    return this.advance(lengthMs);
  }

  private async advance(milliseconds: number) {
    const { world, seen } = this;
    const end = world.now() + milliseconds;
    world.scheduler.at(end, () => {});
    for (let timer; (timer = world.scheduler.take(end));) {
      const woken = timer.fire();
      if (woken) await woken;
      if (world.failure) throw world.failure;
      demand(++this.steps < MAX_STEPS, 'work comes to an end', () => `It took ${MAX_STEPS} steps.`);
      const effects = world.takeEffects();
      if (!effects) continue;
      const step = seen.follow(effects);
      for (const audit of this.audits) await audit.afterStep?.(seen, step, world);
    }
  }

  /** A batch that its vendor left incomplete is the one thing that may remain, and `status` must then name it. */
  private async verify() {
    const { world, seen } = this;
    const waiting = [...seen.deliveries.values()].filter(({ state }) => state === 'waiting');
    let differences: Difference[] | undefined;
    let attention: Attention[] = [];
    const work = async (ctx: Process['ctx']) => {
      if (waiting.length > 0) ({ attention } = await readStatus(ctx));
      ({ differences } = await verify(ctx));
    };
    new Process(world, 'verify').invoke(30 * MINUTE, work);
    await this.advance(30 * MINUTE);
    const found = () => JSON.stringify(differences);
    demand(
      differences?.every(({ code }) => code === 'overdue_batch'),
      'verify finds nothing',
      found,
    );
    // By now every batch that a vendor left incomplete is overdue.
    const datasetsOf = (list: { dataset?: string }[]) => [...new Set(list.map(({ dataset }) => dataset))].sort().join();
    demand(datasetsOf(differences) === datasetsOf(seen.waiting()), 'verify finds the overdue batches', found);
    for (const part of waiting) {
      const names = ({ kind, dataset, summary }: Attention) =>
        kind === 'batch_overdue' && dataset === part.dataset && summary.includes(part.upload.place!.folder);
      demand(attention.some(names), 'no batch waits unseen', () => describe(part));
      world.count('overdue batch shown');
    }
  }
}
