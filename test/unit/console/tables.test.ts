import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { formatHistory } from '../../../apps/cli/actions/table-info.js';
import { keepSample } from '../../../apps/console/server/samples.js';
import { TABLE_CHANGES, TABLE_READS } from '../../../apps/console/server/tables.js';
import { NO_DEADLINE } from '../../../shared/ledger/context.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { withCauses } from '../../../shared/table/read/causes.js';
import { tableHistory } from '../../../shared/table/read/describe.js';
import { countRows, readPage, selectRows } from '../../../shared/table/read/page.js';
import { checkCommentsIn, withoutComment } from '../../../shared/validation/infer/check-comments.js';
import { renderDraft } from '../../../shared/validation/infer/draft.js';
import { memoryLake, OPERATOR, type MemoryLake } from '../../support/memory/lake.js';
import { temporaryFolder } from '../../support/stack.js';

const CONTRACT = 'dataset: t\ncolumns:\n  - { name: id, type: int }\n  - { name: note, type: string }\n';

const range = (from: number, count: number) => Array.from({ length: count }, (_, at) => from + at);
const csvOf = (ids: number[], note = 'a') => `id,note\n${ids.map((id) => `${id},${note}\n`).join('')}`;

function routesOf({ ctx }: MemoryLake, session = {}) {
  const routes = { ...TABLE_READS, ...TABLE_CHANGES };
  return (route: string, input = {}) => routes[route](ctx, { name: 't', ...input }, { actor: 'tester', ...session });
}

describe('rows', () => {
  it.each([undefined, 'id >= 90', "note = 'b'"])('pages past deleted rows under the filter %s', async (where) => {
    const lake = await memoryLake(`${CONTRACT}write: { mode: upsert, key: [id], deletes: merge_on_read }`);
    const changed = range(0, 400).filter((id) => id % 3 === 0);
    await lake.deliver('t/a.csv', csvOf(range(0, 400)));
    await lake.deliver('t/b.csv', csvOf(changed, 'b'));
    const ask = routesOf(lake);
    const seen = [];
    for (let offset = 0; offset !== undefined;) {
      const { rows, sources, next } = await ask('rows', { where, offset });
      expect(sources.map(({ key }) => key)).toEqual(rows.map(([, note]) => `t/${note}.csv`));
      seen.push(...rows.map(String));
      offset = next;
    }
    expect(seen.sort()).toEqual(await lake.rows({ where }));
    expect(await ask('rowCount', { where })).toEqual({ count: seen.length, more: false });
  });

  it('keeps a pinned page to its rows and columns, and reads no file before it', async () => {
    const lake = await memoryLake(CONTRACT);
    for (const from of [0, 100, 200]) await lake.deliver(`t/${from}.csv`, csvOf(range(from, 100)));
    await lake.apply(CONTRACT.replace('name: note', 'name: remark, renamed_from: note'));
    const ask = routesOf(lake);
    const { snapshotId: snapshot, schemaId: schema, columns } = await ask('rows');
    await lake.deliver('t/later.csv', csvOf([300]));
    const get = vi.spyOn(lake.ctx.objects, 'get');
    const page = await ask('rows', { snapshot, schema, offset: 200 });
    expect([page.columns, page.rows[0], page.next]).toEqual([columns, [200, 'a'], undefined]);
    expect(new Set(get.mock.calls.map(([{ key }]) => key).filter((key) => key.endsWith('.parquet'))).size).toBe(1);
  });

  it('says so when a filter runs out of time', async () => {
    const lake = await memoryLake(CONTRACT);
    await lake.deliver('t/a.csv', csvOf([1, 2]));
    const selection = await selectRows(lake.ctx, 't', { where: 'id > 1' });
    const request = { fields: selection.fields, offset: 0, limit: 10 };
    expect(await readPage(lake.ctx, selection, request, { at: 0 })).toEqual({ rows: [], end: 'cut' });
    expect(await countRows(lake.ctx, selection, { at: 0 })).toEqual({ count: 0, more: true });
  });
});

it('names the files or the cause of each version', async () => {
  const lake = await memoryLake(`${CONTRACT}write: { resend: replace }`);
  const first = await lake.deliver('t/a.csv', csvOf([1]));
  await lake.stage(await lake.upload('t/a.csv', csvOf([2])), await lake.upload('t/b.csv', csvOf([3])));
  await lake.settle();
  for (const id of range(4, 4)) await lake.deliver(`t/${id}.csv`, csvOf([id]));
  await compactTable(lake.ctx, 't', NO_DEADLINE);
  const last = await lake.deliver('t/c.csv', csvOf([9]));
  await unloadDelivery(lake.ctx, 't', last.id, OPERATOR);
  await rollBack(lake.ctx, 't', { snapshot: first.snapshotId }, OPERATOR);
  await lake.apply(`${CONTRACT.replace('int', 'long')}write: { resend: replace }`);
  const { versions } = await routesOf(lake)('versions');
  const told = versions.map(({ cause: { title, loaded, removed } }) =>
    [title, ...loaded.map(({ key }) => `+${key}`).sort(), ...removed.map(({ key }) => `-${key}`).sort()].join(' '),
  );
  expect(told).toEqual([
    'A wider column in version 2 of the contract',
    expect.stringMatching(/^Rollback to the version of .* UTC \+t\/a.csv -t\/4.csv .* -t\/a.csv -t\/b.csv$/),
    'Unload -t/c.csv',
    'Load +t/c.csv',
    'Compaction of 6 data files into 1',
    ...[7, 6, 5, 4].map((id) => `Load +t/${id}.csv`),
    'Load +t/b.csv',
    'Replacement +t/a.csv -t/a.csv',
    'Load +t/a.csv',
  ]);

  const history = await tableHistory(lake.ctx, 't');
  const printed = formatHistory(await withCauses(lake.ctx, 't', history, history));
  expect(printed).toMatch(/ -5 +1 .*Rollback to .*: t\/a.csv; takes out t\/\S+, t\/\S+ and 4 more\n/);
  expect(printed).toMatch(/Replacement of t\/a.csv\n/);
  expect(printed).toMatch(/ -1 +6 .*Unload of t\/c.csv\n/);
  expect(printed).toMatch(/ 0 +6 .*Compaction of 6 data files into 1\n/);
});

describe("a contract's file", () => {
  const edited = `${CONTRACT}owner: me\n`;

  async function withFile(text: string) {
    const folder = temporaryFolder();
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, 'any name.yml');
    writeFileSync(path, text);
    return { lake: await memoryLake(CONTRACT), folder, path, content: () => readFileSync(path, 'utf8') };
  }

  it('follows an edit and a revert', async () => {
    const { lake, folder, path, content } = await withFile(CONTRACT);
    const ask = routesOf(lake, { contracts: folder });
    expect([(await ask('applyContract', { text: edited })).file, content()]).toEqual([{ path }, edited]);
    await ask('revertContract', { to: 1, dryRun: true });
    expect(content()).toBe(edited);
    await ask('revertContract', { to: 1 });
    expect(content()).toBe(CONTRACT);
  });

  it('is found where it was applied from, but not by the console of a deployed stack', async () => {
    const { lake, path, content } = await withFile(edited);
    await applyContract(lake.ctx, { name: path, text: edited }, { localFile: path });
    await routesOf(lake, { stage: 'prod' })('revertContract', { to: 1 });
    expect(content()).toBe(edited);
    await routesOf(lake)('applyContract', { text: `${edited}# again\n` });
    expect(content()).toContain('# again');
  });

  it.skipIf(process.platform === 'win32')('is not looked for in a pipe that it was applied from', async () => {
    const { lake, folder } = await withFile(CONTRACT);
    const pipe = join(folder, 'pipe');
    execFileSync('mkfifo', [pipe]);
    await applyContract(lake.ctx, { name: pipe, text: edited }, { localFile: pipe });
    expect(await routesOf(lake)('revertContract', { to: 1 })).not.toHaveProperty('file');
  });

  it('keeps edits that were never applied, and a fault in writing does not hide the apply', async () => {
    const { lake, folder, content } = await withFile(`${CONTRACT}owner: [half`);
    const ask = routesOf(lake, { contracts: folder });
    expect(await ask('applyContract', { text: edited })).toMatchObject({
      version: 2,
      file: { fault: expect.stringContaining('never applied') },
    });
    expect(content()).toContain('[half');
    mkdirSync(join(folder, 'u.yaml'));
    const created = await ask('applyContract', { name: 'u', text: CONTRACT.replace('dataset: t', 'dataset: u') });
    expect([created.version, created.file.fault]).toEqual([1, expect.stringContaining('EEXIST')]);
  });
});

it('places every kind of fault in a contract at its line', async () => {
  const ask = routesOf(await memoryLake(CONTRACT));
  const linesOf = async (text: string) => (await ask('checkContract', { text })).errors.map(({ line }) => line);
  expect(await linesOf(CONTRACT)).toEqual([]);
  expect(await linesOf('')).toEqual([1]);
  expect(await linesOf(`${CONTRACT}ownr: me`)).toEqual([5]);
  expect(await linesOf(`#\n${CONTRACT}`.replace('int', 'int, max: x').replace(': t', ': u'))).toEqual([2, 4]);
});

describe('onboarding', () => {
  it('shows the good rows of a sample that would be quarantined, and the facts of its key', async () => {
    const lake = await memoryLake(CONTRACT);
    const { id } = keepSample('shop_north.csv', Buffer.from(csvOf([1, 20, 3])));
    const ask = routesOf(lake);
    const { contract } = await ask('inferSample', { id, name: undefined });
    await expect(ask('inferSample', { id, encoding: 'klingon' })).rejects.toThrow('is not a known encoding');
    expect((await ask('previewSample', { id, text: contract })).outcome.report.verdict).toBe('accepted');
    expect((await ask('previewSample', { id, text: CONTRACT })).errors[0].message).toContain('already a table');
    const text = `dataset: shop
source: { fields: '_{store}.csv' }
columns:
  - { name: id, type: int, max: 9 }
  - { name: note, type: string, protect: omit }
  - { name: store, type: string, from: fields.store }`;
    expect((await ask('previewSample', { id, text })).outcome).toMatchObject({
      key: 'shop/shop_north.csv',
      report: { verdict: 'quarantined', rows_rejected: 1 },
      rows: [
        { line: 2, values: [1, 'north'] },
        { line: 4, values: [3, 'north'] },
      ],
    });
    const { report } = (await ask('previewSample', { id, text, key: 'elsewhere/a.csv' })).outcome;
    expect(report.problems[0].code).toBe('key_not_matched');
  });

  it('refuses a contract that quotes a value of a protected column', async () => {
    const ask = routesOf(await memoryLake(CONTRACT));
    const { id } = keepSample('cards.csv', Buffer.from('id,card\n1,004111\n2,005222\n'));
    const { contract } = await ask('inferSample', { id, name: undefined });
    const text = contract.replace('name: card,', 'name: card, protect: hash,');
    const line = 1 + text.split('\n').findIndex((each) => each.includes('004111'));
    expect(await ask('previewSample', { id, text })).toEqual({
      errors: [{ line, message: expect.stringContaining('"card" is protected') }],
      warnings: [],
    });
    const preview = await ask('previewSample', { id, text: text.replace(/ # codes.*/, '') });
    expect(preview.outcome.rows).toHaveLength(2);
    expect(JSON.stringify(preview)).not.toContain('004111');
  });

  it("finds each CHECK however it is wrapped, and takes no comment of the user's with it", () => {
    const doubts = range(1, 60).map((words) => 'is it so '.repeat(words).trim());
    const columns = doubts.map((doubt) => ({ name: 'a', type: 'int', aliases: [], mayBeAbsent: false, doubt }));
    const text = renderDraft({ dataset: 't', samples: [], rowCount: 0, columns, settings: [], doubts });
    expect(checkCommentsIn(text).map(({ question }) => question)).toEqual([...doubts, ...doubts]);
    const own = '# CHECK: why?\n# mine\ndataset: t\n';
    expect(withoutComment(own, checkCommentsIn(own)[0])).toBe('# mine\ndataset: t\n');
  });
});
