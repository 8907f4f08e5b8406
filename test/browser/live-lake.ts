import { setImmediate as yieldToRequests, setTimeout as sleep } from 'node:timers/promises';
import { serveConsole } from '../../apps/console/server/console.js';
import type { Context } from '../../shared/ledger/context.js';
import { memoryLake, type MemoryLake } from '../support/memory/lake.js';
import { ManualClock } from '../support/memory/system.js';
import { freePort } from '../support/stack.js';

export const DAY_MS = 86_400_000;
const POLL_MS = 20;

/** Starts in the past and moves only when told to. From `catchUp` on, it is the real time. */
class PastClock extends ManualClock {
  private isLive = false;

  catchUp() {
    this.isLive = true;
  }

  override now() {
    return this.isLive ? Date.now() : super.now();
  }

  override sleep(milliseconds: number) {
    return this.isLive ? sleep(milliseconds) : super.sleep(milliseconds);
  }
}

interface Options<Seeded> {
  /** The first table's contract. */
  contract: string;
  /** How long before today's midnight, in UTC, the seeding starts. */
  daysAgo?: number;
  /** Runs in virtual time, a step at a time. */
  seed?: (lake: MemoryLake) => Promise<Seeded>;
  /** Changes what the validator and the committer get once they run by themselves. */
  wrapContext?: (ctx: Context) => Context;
}

/**
 * The real pipeline and console over in-memory ports, where hundreds of deliveries take seconds to make. After the
 * seeding, the functions run by themselves in real time, so `deliver` of test/e2e/harness.ts works.
 */
export async function liveLake<Seeded>({ contract, daysAgo = 0, seed, wrapContext }: Options<Seeded>) {
  const clock = new PastClock((Math.floor(Date.now() / DAY_MS) - daysAgo) * DAY_MS);
  const lake = await memoryLake(contract, { clock });
  const seeded = (await seed?.(lake)) as Seeded;
  while (await lake.mirror());
  clock.catchUp();

  const through = wrapContext?.(lake.ctx) ?? lake.ctx;
  const stops: (() => Promise<void>)[] = [];
  let isRunning = true;
  async function runFunctions() {
    while (isRunning) {
      while (isRunning && (await lake.validate(through))) await yieldToRequests();
      await lake.commit(through);
      await lake.mirror();
      await sleep(POLL_MS);
    }
  }
  const running = runFunctions();

  return {
    lake,
    context: lake.ctx as Context,
    seeded,
    /** A console of its own for each operator, as on a deployed stack. Gives its origin. */
    async serve(actor: string, ctx: Context = lake.ctx) {
      const port = await freePort();
      stops.push(await serveConsole(ctx, { port, actor }));
      return `http://127.0.0.1:${port}`;
    },
    async dispose() {
      isRunning = false;
      await Promise.all([running, ...stops.map((stop) => stop())]);
    },
  };
}
