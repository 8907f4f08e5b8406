import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import type { Context } from '../../shared/ledger/context.js';
import { readPointer } from '../../shared/table/catalog.js';
import { range } from '../e2e/harness.js';
import { freePort, temporaryFolder } from '../support/stack.js';
import { startDev } from './dev-process.js';
import { applyTables, DATASETS, expectExactly, filesInRawZone, untilDepth, upload } from './vendor.js';

const KILLS = 20;
const UPLOADERS = 2;
const PAUSE_MS = 50;

async function untilNextCommit(ctx: Context) {
  const versions = async () =>
    (await Promise.all(DATASETS.map((name) => readPointer(ctx, name)))).map((p) => p.version);
  const before = String(await versions());
  await vi.waitUntil(async () => String(await versions()) !== before, { timeout: 120_000, interval: 100 });
}

it('loses no acknowledged upload and no dead letter to 20 kills of the whole stack', async () => {
  const [dir, port] = [temporaryFolder(), await freePort()];
  let dev = await startDev(dir, port);
  onTestFinished(() => dev.kill().finally(() => rmSync(dir, { recursive: true })));
  await applyTables(dev.ctx);
  const poison = ['poison a', 'poison b', 'poison c'];
  await dev.ctx.queues.send(dev.ctx.settings.queues.ingest, poison);
  await untilDepth(dev.ctx, 'deadLetter', poison.length);

  const acknowledged: number[] = [];
  let nextFile = 0;
  async function uploadUntilKilled(ctx: Context) {
    for (let file; await upload(ctx, (file = nextFile++)).catch(() => false); await sleep(PAUSE_MS)) {
      acknowledged.push(file);
    }
  }

  for (const round of range(0, KILLS)) {
    const { ctx } = dev;
    // These are killed on their way to the dead-letter queue.
    poison.push(`poison ${round}`);
    await ctx.queues.send(ctx.settings.queues.ingest, poison.slice(-1));
    const uploaders = range(0, UPLOADERS).map(() => uploadUntilKilled(ctx));
    // One kill in four finds the stack still recovering. The others fall at different points of a commit.
    if (round % 4 !== 3) await untilNextCommit(ctx);
    await sleep((round * 37) % 200);
    await dev.kill();
    await Promise.all(uploaders);
    dev = await startDev(dir, port);
  }

  // An upload that was cut short may have landed too, and then it must be loaded like any other.
  const files = await filesInRawZone(dev.ctx);
  expect(files).toEqual(expect.arrayContaining(acknowledged));
  const deliveries = await expectExactly(dev.ctx, dir, files, poison);
  expect(acknowledged.length).toBeGreaterThan(KILLS * UPLOADERS);
  expect(deliveries.filter(({ attempts }) => attempts > 1).length).toBeGreaterThan(0);
});
