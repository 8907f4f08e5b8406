import { expect, onTestFinished, test, vi } from 'vitest';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { collectGarbage } from '../../shared/operations/upkeep/collect.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { lakegate } from '../support/cli.js';
import { tableRows } from '../support/memory/lake.js';
import { startTestStack } from '../support/stack.js';
import { csv, stock } from '../unit/pipeline/stock.js';

const ROWS = ['a,1', 'b,2'];
const PATIENCE = { timeout: 60_000, interval: 200 };

async function loadedStack(options = {}) {
  const stack = await startTestStack(options);
  onTestFinished(stack.dispose);
  const { context: ctx } = stack;
  await applyContract(ctx, { name: 'stock.yml', text: stock() });
  for (const [at, row] of ROWS.entries()) {
    await ctx.objects.put({ bucket: ctx.settings.buckets.raw, key: `stock/${at}.csv` }, Buffer.from(csv(row)));
    await vi.waitFor(async () => expect(await tableRows(ctx, 'stock')).toContain(row), PATIENCE);
  }
  return stack;
}

test('an operator compacts, expires and collects a table', async () => {
  const { dir, context: ctx } = await loadedStack();
  const run = (line: string) => lakegate(['table', ...line.split(' ')], { LAKEGATE_DIR: dir });
  expect((await run('compact stock')).stdout).toMatch(/^Merged 2 files \(.*\) of stock into 1 file/);
  expect(await run('expire stock --older-than 2999-01-01')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('expire 2 versions'),
  });
  expect((await run('expire stock --older-than 2999-01-01 --yes --json')).json().expired).toHaveLength(2);
  expect((await run('gc stock')).stdout).toMatch(/^Deleted 0 files.*Left \d+ unreachable files/s);

  for (const days of [1, 3]) {
    const clock = { ...ctx.clock, now: () => Date.now() + days * ctx.settings.graceMs };
    await collectGarbage({ ...ctx, clock }, 'stock', { at: Infinity });
  }
  expect((await ctx.objects.list(ctx.settings.buckets.lake, 'stock/data/')).objects).toHaveLength(1);
  expect(await tableRows({ ...ctx }, 'stock')).toEqual(ROWS);
});

test('the local stack runs the maintain function on its schedule', async () => {
  const { context: ctx } = await loadedStack({ scheduleSeconds: { maintain: 1 } });
  await vi.waitFor(async () => expect((await scanTable(ctx, 'stock')).files).toHaveLength(1), PATIENCE);
  expect(await tableRows(ctx, 'stock')).toEqual(ROWS);
});
