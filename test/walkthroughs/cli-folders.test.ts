// `check` and `infer` on a folder as a vendor sent it.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { lakegate } from '../support/cli.js';
import { temporaryFolder } from '../support/stack.js';

const root = temporaryFolder();
afterAll(() => rmSync(root, { recursive: true }));

function write(files: Record<string, string>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

test('the draft for a Spark folder loads it as one batch, with the columns that only its keys have', async () => {
  const day = 'sales/dt=2026-10-07';
  write({
    [`${day}/_SUCCESS`]: '',
    [`${day}/store=017/part-00000.csv`]: 'id,amount\n1,5\n',
    [`${day}/store=042/part-00000.csv`]: 'id,amount\n2,7\n',
    [`${day}/store=042/part-00001.csv`]: '',
  });
  const { stdout: draft } = await lakegate(['infer', join(root, day)]);
  expect(draft).toMatch(/dataset: sales[^]*batch: \{ complete: _SUCCESS \}/);
  write({ 'sales.yaml': draft });
  const checked = await lakegate(['check', join(root, day), '--contract', join(root, 'sales.yaml'), '--rows']);
  expect(checked.rows().map(({ id, dt, store }) => `${id} ${dt} ${store}`)).toEqual([
    '1 2026-10-07 017',
    '2 2026-10-07 042',
  ]);
});

test('check judges several files over the whole batch, and --key supplies what their paths lack', async () => {
  write({
    'c.yaml': `dataset: c\nsource: { fields: 'store={store}/' }\nchecks: { max_rejected_share: 0.5 }
columns: [{ name: id, type: int, unique: true }, { name: store, type: int, from: fields.store }]`,
    'a.csv': 'id\n1\nx\n2\n',
    'b.csv': 'id\ny\n3\n',
    'again.csv': 'id\n4\n2\n',
  });
  const check = (names: string[], ...flags: string[]) =>
    lakegate([
      'check',
      ...names.map((name) => join(root, name)),
      '--contract',
      join(root, 'c.yaml'),
      '--json',
      ...flags,
    ]);
  expect((await check(['a.csv'])).json().problems[0].message).toContain('--key');
  const out = join(root, 'out');
  const good = await check(['a.csv', 'b.csv'], '--key', 'c/store=7/', '--out', out);
  expect(good.json()).toMatchObject({
    verdict: 'accepted',
    rows_accepted: 3,
    problems: [{ member: 'a.csv' }, { member: 'b.csv' }],
  });
  expect(readdirSync(out)).toHaveLength(3);
  expect(readFileSync(join(out, 'lakegate-rejected.jsonl'), 'utf8').trim().split('\n')).toHaveLength(2);
  const repeated = await check(['a.csv', 'again.csv'], '--key', 'c/store=7/');
  expect([repeated.status, repeated.json().problems[0].message]).toEqual([
    1,
    expect.stringContaining('line 3 of c/store=7/again.csv'),
  ]);
});
