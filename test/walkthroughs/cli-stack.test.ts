// One stack, worked through in order as an operator would.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { encodeArrival } from '../../shared/core/events.js';
import { lakegate } from '../support/cli.js';
import { startTestStack } from '../support/stack.js';

let stack;
beforeAll(async () => void (stack = await startTestStack()));
afterAll(() => stack.dispose());

const run = (line, ...more) => lakegate([...line.split(' '), ...more], { LAKEGATE_DIR: stack.dir });
const json = async (line, ...more) => (await run(line, ...more, '--json')).json();
const skus = async (...options) => (await run('table read stock', ...options)).rows().map(({ sku }) => sku);
const STOCK = 'dataset: stock\ncolumns:\n  - { name: sku, type: string }\n  - { name: qty, type: int, max: 100 }\n';

function write(name, text) {
  writeFileSync(join(stack.dir, name), text);
  return join(stack.dir, name);
}

const drop = (name, rows, ...more) => run('drop --dataset stock --wait', write(name, `sku,qty\n${rows}\n`), ...more);

test('contract apply creates a table, and warns of settings with no effect', async () => {
  const path = write('stock.yaml', `${STOCK}publish: [glue]\nwrite: { mode: append, key: [sku] }\n`);
  expect((await run('contract apply --dry-run', path)).stdout).toContain('stock: the table would be created');
  const { stdout } = await run('contract apply', path);
  expect(stdout).toMatch(/stock: table created\n.*write.key applies only to upserts/);
});

test('drop --wait gives the outcome in its status', async () => {
  expect((await drop('a.csv', 'A,1', '--dry-run')).stdout).toContain('Would upload');
  expect(await drop('a.csv', 'A,1\nB,2')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/stock\/a.csv +loaded +2/),
  });
  const held = await drop('b\x1b[2J.csv', 'C,500');
  expect(held).toMatchObject({ status: 1, stdout: expect.stringMatching(/b\\u001b\[2J.csv +quarantined/) });
  expect(await json('deliveries list')).toMatchObject([
    { key: 'stock/a.csv', dataset: 'stock', state: 'loaded', rows_read: 2 },
    { key: 'stock/b\x1b[2J.csv', state: 'quarantined' },
  ]);
});

test.each([
  ['drop examples/orders/orders_2026-10-05.csv --dataset stok', 'The datasets are: stock'],
  ['drop contracts/orders.yaml contracts/customers.yaml --key one', 'Several files'],
  ['quarantine retry', 'Either give ids'],
])('%s is wrong usage', async (line, message) => {
  expect(await run(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test('a held file loads on retry after a contract fix', async () => {
  const [{ id }] = await json('quarantine list --rule max');
  expect((await run(`quarantine show ${id.slice(0, 8)}`)).stdout).toMatch(/Value too high: qty\n {2}line 2/);
  await run('table tag stock before');
  const applied = await run('contract apply', write('stock.yaml', STOCK.replace('100', '1000')));
  const [suggested] = /quarantine retry .*--wait/.exec(applied.stdout);
  expect(await json(suggested)).toMatchObject([{ id, state: 'loaded' }]);
  expect(await skus()).toEqual(['A', 'B', 'C']);
});

test('an unsafe change is refused, and keeps the rest of its folder from being applied', async () => {
  write('early.yaml', STOCK.replace('stock', 'early'));
  write('stock.yaml', STOCK.replace('int, max: 100', 'date'));
  expect(await run('contract diff', stack.dir)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Refused:'),
  });
  expect((await run('contract apply', stack.dir)).status).toBe(2);
  expect(await json('table list')).toMatchObject([{ name: 'stock', rows: 3 }]);
});

test('release loads a held file, and discard needs confirmation', async () => {
  const [high] = (await drop('d.csv', 'D,5000', '--json')).json();
  const [junk] = (await drop('e.csv', 'E,many', '--json')).json();
  const [released] = await json(`quarantine release ${high.id} --wait --reason checked`);
  expect(released.state).toBe('loaded');
  expect(released.timeline).toContainEqual(expect.objectContaining({ note: 'checked', actor: expect.any(String) }));
  expect((await json(`quarantine discard ${junk.id}`)).error.code).toBe('confirmation_needed');
  expect(await json(`quarantine discard ${junk.id} --yes`)).toMatchObject([{ state: 'discarded', changed: true }]);
  expect((await run(`deliveries show ${junk.id}`)).stdout).toMatch(/State +discarded/);
});

test('tables are read by version, column and filter, and traced to their files', async () => {
  const [tagged, filtered, diff, trace, shown] = await Promise.all([
    skus('--tag', 'before'),
    run('table read stock --columns qty --limit 1 --where', 'qty > 1'),
    run('table diff stock before --json --columns sku'),
    run('trace stock --where', "sku = 'B'"),
    run('table show stock'),
  ]);
  expect(tagged).toEqual(['A', 'B']);
  expect(filtered.stdout).toBe('{"qty":2}\n');
  expect(
    diff
      .rows()
      .map(({ change, row }) => change + row.sku)
      .sort(),
  ).toEqual(['addedC', 'addedD']);
  expect(trace.stdout).toMatch(/^stock\/a.csv, line 3 .*\n {2}{"sku":"B","qty":2}/);
  expect(shown.stdout).toMatch(/Tags +before/);
});

test('unload and rollback change nothing until confirmed', async () => {
  const [{ id }] = await json('deliveries list --key stock/a.csv');
  expect((await run('table rollback stock --tag before')).status).toBe(2);
  expect(await json(`table unload stock ${id} --dry-run --yes`)).toMatchObject({ rows: 2, dry_run: true });
  expect(await json('table history stock')).toHaveLength(3);
  const unloaded = await run(`table unload stock ${id} --yes`);
  expect(await skus()).toEqual(['C', 'D']);
  await run(/table rollback stock --before \d+/.exec(unloaded.stdout)[0], '--yes');
  expect((await skus()).sort()).toEqual(['A', 'B', 'C', 'D']);
  expect(await json('table tag stock before --delete --yes')).toMatchObject({ deleted: true });
});

test('dead letters are listed, replayed and discarded', async () => {
  const { queues, settings } = stack.context;
  const object = { bucket: settings.buckets.raw, key: 'stock/gone.csv', etag: 'e', size: 1, eventTime: 0 };
  await queues.send(settings.queues.deadLetter, [encodeArrival(object), 'junk \x9b2J']);
  const letters = await json('dlq list');
  const [event, junk] = [1, 0].map((count) => letters.find(({ files }) => files.length === count));
  expect((await run(`dlq show ${junk.id.slice(0, 8)}`)).stdout).toContain('junk \\u009b2J');
  expect(await json(`dlq replay ${event.id} --wait`)).toMatchObject([{ key: object.key, state: 'superseded' }]);
  expect((await run('dlq discard --all --yes')).stdout).toContain('Discarded 1 dead letter.');
  expect(await json('dlq list')).toEqual([]);
});

test('drop --wait gives up with status 3 when nothing works the queue', async () => {
  const idle = await startTestStack({ pollers: false });
  const result = await run('drop contracts/orders.yaml --key x/ --wait --timeout 1 --dir', idle.dir);
  await idle.dispose();
  expect(result).toMatchObject({ status: 3, stderr: expect.stringContaining('x/orders.yaml') });
});
