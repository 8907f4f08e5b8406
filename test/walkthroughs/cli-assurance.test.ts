// One stack, whose raw zone holds files that no event told of.
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { addressOf } from '../../shared/core/location.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { CLI, lakegate, launch } from '../support/cli.js';
import { startTestStack } from '../support/stack.js';
import { applyTable, csvOf, deliver, idsIn, quiet, range, uploadUnannounced, WAIT } from '../e2e/harness.js';

const LAMBDA_BYTES = 1000;

let stack;
let ctx;
const run = (line: string) => lakegate(line.split(' '), { LAKEGATE_DIR: stack.dir });

beforeAll(async () => {
  stack = await startTestStack({
    async prepare(early) {
      for (const name of ['old', 'lost', 'big']) await applyTable(early, name);
      for (const n of range(0, 8)) await uploadUnannounced(early, `old/${n}.csv`, csvOf([n]));
      await uploadUnannounced(early, 'old/9-bad.csv', 'id,name\nx,y\n');
      await uploadUnannounced(early, 'older/stray.csv', csvOf([9]));
      await uploadUnannounced(early, 'lost/a.csv', csvOf([1]));
    },
    wrapContext: ({ settings, ...ports }) => ({
      ...ports,
      settings: { ...settings, limits: { ...settings.limits, maxUncompressedBytes: LAMBDA_BYTES } },
    }),
  });
  ctx = stack.context;
});
afterAll(() => stack.dispose());

test('verify lists an object that the ledger has not heard of, and reconcile loads it', async () => {
  const before = await run('verify --dataset lost');
  expect(before).toMatchObject({ status: 1, stdout: expect.stringMatching(/unaccounted_object +lost\/a.csv\n/) });
  expect(before.stdout).toContain('Found 1 difference.');
  expect((await run('reconcile --prefix lost/ --dry-run --json')).json().lost).toEqual([
    { key: 'lost/a.csv', version_id: expect.any(String) },
  ]);
  expect(await listDeliveries(ctx)).toEqual([]);

  expect((await run('reconcile --prefix lost/')).stdout).toMatch(/lost\/a.csv +its event was lost/);
  await quiet(ctx);
  const after = await run('verify --dataset lost --json');
  expect([after.status, after.json()]).toMatchObject([0, { consistent: true, tables: [{ dataset: 'lost', rows: 1 }] }]);
});

test('backfill shows its plan, and resumes after a kill', async () => {
  expect((await run('backfill old --dry-run')).stdout).toMatch(/old +9 .*older\/stray.csv.*Would send 9 files/s);
  expect(await listDeliveries(ctx, { dataset: 'old' })).toEqual([]);

  const first = launch(process.execPath, [CLI, 'backfill', 'old/', '--rate', '1', '--dir', stack.dir]);
  await vi.waitUntil(() => first.output.stderr.includes('of 9 files'), WAIT.timeoutMs);
  first.child.kill('SIGKILL');
  await first.finished;
  await quiet(ctx);
  const done = (await idsIn(ctx, 'old')).length;

  const { status, stdout } = await run('backfill old/ --concurrency 3');
  expect(stdout).toContain(`already in the ledger: ${done} loaded.`);
  expect(stdout).toContain(`Finished: ${8 - done} loaded, 1 quarantined.`);
  expect([status, await idsIn(ctx, 'old')]).toEqual([1, range(0, 8)]);
});

test('load takes a file that is too large for the functions', async () => {
  const held = await deliver(ctx, 'big/a.csv', csvOf(range(0, LAMBDA_BYTES)));
  expect(held).toMatchObject({ state: 'quarantined', reason: { code: 'file_too_large' } });
  expect((await run('load big/a.csv --dry-run')).stdout).toContain('Would load big/a.csv');
  expect(await idsIn(ctx, 'big')).toEqual([]);
  expect(await run(`load ${held.id}`)).toMatchObject({ status: 0, stdout: expect.stringMatching(/loaded +1,000/) });
  expect(await idsIn(ctx, 'big')).toEqual(range(0, LAMBDA_BYTES));
});

test('verify names a data file that is gone', async () => {
  const [{ location }] = (await scanTable(ctx, 'big')).files;
  await ctx.objects.delete(ctx.settings.buckets.lake, [addressOf(location).key]);
  const result = await run('verify --json');
  expect(result.status).toBe(1);
  expect(result.json().differences).toContainEqual(expect.objectContaining({ code: 'missing_file', object: location }));
});

test.each([
  ['backfill nowhere/', 'starts with "nowhere/"'],
  ['load big/b.csv', 'no key big/b.csv'],
  ['verify --dataset bgi', 'No table is named "bgi"'],
])('%s is wrong usage', async (line, message) => {
  expect(await run(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
