import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parquetMetadata } from 'hyparquet';
import { afterAll, expect, test } from 'vitest';
import { CLI, lakegate, launch } from '../support/cli.js';
import { temporaryFolder } from '../support/stack.js';

const dir = temporaryFolder();
afterAll(() => rmSync(dir, { recursive: true }));

function write(name, text) {
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

const ORDERS = ['--contract', 'contracts/orders.yaml'];
const GOOD = 'examples/orders/orders_2026-10-05.csv';
const BAD = 'examples/orders/orders_2026-10-07.csv';
const COLUMNS = 'dataset: d\ncolumns: [{ name: id, type: int }, { name: day, type: date }]\n';
const STRICT = ['--contract', write('strict.yaml', COLUMNS)];
const LENIENT = [
  '--contract',
  write('lenient.yaml', `${COLUMNS}checks: { max_rejected_share: 0.5 }\nwrite: { partition_by: [day] }`),
];
const LONG = `id,day\n${Array.from({ length: 80_000 }, (_, id) => `${id},03/04/2026\n`).join('')}80000,04/25/2026\n`;

test('a bad file gets a report by rule and column, and status 1', async () => {
  const { status, stdout } = await lakegate(['check', BAD, ...ORDERS]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^Quarantined {2}orders_2026-10-07.csv.*\n5 rows read: 2 valid, 3 rejected/);
  expect(stdout).toMatch(/Invalid value: amount\n {2}line 3 .*12\.5O/);
  expect(stdout).toMatch(/Missing value: customer_id\n {2}line 5/);
});

test('--json prints the report alone', async () => {
  const result = await lakegate(['check', BAD, ...ORDERS, '--json']);
  expect(result.json()).toMatchObject({ verdict: 'quarantined', rows_read: 5, rows_accepted: 2, rows_rejected: 3 });
  expect(result.json().problems).toContainEqual(expect.objectContaining({ line: 3, column: 'amount', value: '12.5O' }));
});

test('--rows prints each row once and in file order, when the last line decides the dates', async () => {
  const result = await lakegate(['check', write('long.csv', LONG), ...LENIENT, '--rows', '--lineage']);
  const rows = result.rows();
  expect(rows.map(({ id }) => id)).toEqual(Array.from({ length: 80_001 }, (_, id) => id));
  expect(rows[0]).toEqual({ id: 0, day: '2026-03-04', _delivery_id: 'check', _source_line: '2' });
  expect(result.stderr).toContain('80,001 rows read');
});

test('--rows prints nothing of a quarantined file', async () => {
  expect(await lakegate(['check', BAD, ...ORDERS, '--rows'])).toMatchObject({ status: 1, stdout: '' });
});

test('a reader that closes the pipe early is no fault', async () => {
  const { child, finished } = launch(process.execPath, [CLI, 'check', write('long.csv', LONG), ...STRICT, '--rows']);
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await finished).toMatchObject({ status: 0, stderr: '' });
});

test('--out holds the files of the latest run only, and no Parquet of a quarantined one', async () => {
  const out = join(dir, 'out');
  mkdirSync(out);
  writeFileSync(join(out, 'mine.txt'), '');
  const run = async (rows, contract) => {
    await lakegate(['check', write('a.csv', `id,day\n${rows}`), ...contract, '--out', out]);
    return readdirSync(out).sort();
  };
  const mixed = '1,2026-01-01\nx,2026-01-01\n3,2026-01-02\n';
  const [first, second, rejected] = ['lakegate-00001.parquet', 'lakegate-00002.parquet', 'lakegate-rejected.jsonl'];

  expect(await run(mixed, LENIENT)).toEqual([first, second, rejected, 'mine.txt']);
  expect(JSON.parse(readFileSync(join(out, rejected), 'utf8'))).toMatchObject({ line: 3 });
  expect(await run('1,2026-01-01\n2,2026-01-01\n', LENIENT)).toEqual([first, 'mine.txt']);
  expect(parquetMetadata(new Uint8Array(readFileSync(join(out, first))).buffer).num_rows).toBe(2n);
  expect((await lakegate(['check', join(out, first), ...LENIENT, '--out', out])).stderr).toContain('would replace');
  expect(await run(mixed, STRICT)).toEqual([rejected, 'mine.txt']);
});

test('the partition limit applies without --out too', async () => {
  const file = write('days.csv', 'id,day\n1,2026-01-01\n2,2026-01-02\n');
  const { status, stdout } = await lakegate(['check', file, ...LENIENT], { LAKEGATE_MAX_PARTITIONS: '1' });
  expect([status, stdout]).toEqual([1, expect.stringContaining('LAKEGATE_MAX_PARTITIONS')]);
});

test('control sequences in names, headers and values stay text', async () => {
  const file = write('a\x1b[2J.csv', 'id,day,\x1b]0;x\x07\n\x9b31m\u202e1,2026-01-01,1\n');
  const [text, json] = await Promise.all([[], ['--json']].map((flag) => lakegate(['check', file, ...STRICT, ...flag])));
  expect(text.stdout).toContain('a\\u001b[2J.csv');
  expect((text.stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(json.json().file).toBe('a\x1b[2J.csv');
});

test.each([
  [['check', 'missing.csv', ...ORDERS], 'missing.csv does not exist'],
  [['check', 'examples/orders/orders_2026-10-05.csv', '--contract', 'examples'], 'examples is a folder'],
  [['check', GOOD], "Required option '-c, --contract <file>'"],
  [['check', GOOD, ...ORDERS, '--out', GOOD], 'is a file. Name a folder'],
  [
    ['check', GOOD, '-c', write('min.yaml', 'dataset: d\ncolumns:\n  - { name: a, type: int, min: x }')],
    'min.yaml, line 3',
  ],
  [['chekc'], 'Did you mean check?'],
  [['table', 'list', '--dir', dir], 'No local stack is running'],
  [['table', 'read', 'orders', '--as-of', '2026-02-30'], 'Write it as'],
])('%j is wrong usage', async (args, message) => {
  const { status, stdout, stderr } = await lakegate(args);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test('with --json, errors are JSON too', async () => {
  const results = await Promise.all([lakegate(['check', 'no.csv', ...ORDERS, '--json']), lakegate(['drop', '--json'])]);
  expect(results.map((result) => [result.status, result.json().error.code])).toEqual([
    [2, 'bad_path'],
    [2, 'wrong_usage'],
  ]);
});

test('check loads neither the AWS SDK nor an emulator', async () => {
  const coverage = join(dir, 'coverage');
  expect((await lakegate(['check', GOOD, ...ORDERS], { NODE_V8_COVERAGE: coverage })).status).toBe(0);
  const { result } = JSON.parse(readFileSync(join(coverage, readdirSync(coverage)[0]), 'utf8'));
  const loaded = result
    .filter(({ url }) => url.startsWith('file:'))
    .map(({ url }) => readFileSync(fileURLToPath(url), 'utf8'));
  const packages = new Set(loaded.join('').match(/(?<=^\/\/ \S*node_modules\/)[^/]+/gm));
  expect(packages).toContain('yaml');
  expect(['@aws-sdk', '@smithy', 'fauxqs', 'dynalite'].filter((name) => packages.has(name))).toEqual([]);
});
