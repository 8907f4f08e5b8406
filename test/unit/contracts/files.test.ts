// What the command line does with contract files: `apply`, `lint`, and the start of `dev`.
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Readable } from 'node:stream';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { readContractFiles } from '../../../apps/cli/actions/contract-files.js';
import { lintContracts } from '../../../apps/cli/actions/contract-lint.js';
import { applyAll, applyAtStart } from '../../../apps/cli/actions/contract.js';
import { createProgram } from '../../../apps/cli/program.js';
import { startStack } from '../../../apps/local/stack.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { contractHistory, showContract } from '../../../shared/operations/contracts/history.js';
import { findOverlaps } from '../../../shared/operations/contracts/overlaps.js';
import { releases } from '../../released/releases.js';
import { memoryLake } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { freePort, temporaryFolder } from '../../support/stack.js';

const contract = (dataset: string, rest = '', more = '') =>
  `dataset: ${dataset}\ncolumns: [{ name: id, type: int }${more}]\n${rest}\n`;
const [NARROW, WIDE] = [contract('t'), contract('t', '', ', { name: n, type: int }')];

let folder: string;
let stderr: string;
beforeEach(() => {
  folder = temporaryFolder();
  stderr = '';
  vi.spyOn(process.stderr, 'write').mockImplementation((text) => Boolean((stderr += text)));
});
afterEach(() => {
  vi.restoreAllMocks();
  process.exitCode = undefined;
  rmSync(folder, { recursive: true });
});

function write(files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const filesOf = (text: string) => readContractFiles(join(write({ 't.yaml': text }), 't.yaml'));

describe('apply', () => {
  it('names the files that it skips in subfolders, and takes them on request', async () => {
    write({ 'a.yaml': contract('a'), 'eu/de/b.yml': contract('b'), '.git/c.yaml': '' });
    expect(await readContractFiles(folder)).toHaveLength(1);
    expect(stderr).toMatch(/Skipped 1 YAML file .*b\.yml.*--recursive/);
    expect(await readContractFiles(folder, { recursive: true })).toHaveLength(2);
    await expect(readContractFiles(join(folder, 'eu'))).rejects.toThrow('--recursive');
  });

  it.each([
    ['a terminal that says no', true, 'n', {}, false],
    ['a terminal that says yes', true, 'y', {}, true],
    ['a terminal, with --yes', true, 'n', { yes: true }, true],
    ['a script', false, 'n', {}, true],
    ['a script, with --no-drop', false, 'y', { drop: false }, false],
  ])('drops a column for %s, or not', async (_, isTTY, answer, options, isDropped) => {
    const lake = await memoryLake(WIDE);
    await lake.deliver('t/a.csv', 'id,n\n1,2\n');
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Object.assign(Readable.from([`${answer}\n`]), { isTTY }));
    const outcome = await applyAll(lake.ctx, await filesOf(NARROW), options).then(
      ([{ undo }]) => undo,
      ({ code }) => code,
    );
    expect(outcome).toMatch(isDropped ? 'contract revert t --to 1' : /^(not_confirmed|unsafe_change)$/);
    expect(await lake.rows()).toEqual([isDropped ? '1' : '1,2']);
    expect(stderr.includes('This will hide 1 stored value')).toBe(isTTY && !options.yes);
  });
});

describe('the start of dev', () => {
  it('keeps a newer contract while the file is unchanged, and applies a changed file', async () => {
    const { ctx, apply } = await memoryLake(contract('other'));
    const start = async (text: string) => (await applyAtStart(ctx, await filesOf(text)))[0];
    await start(NARROW);
    await apply(WIDE);
    for (const text of [NARROW, `# A comment\r\n${NARROW}`]) {
      expect(await start(text)).toMatchObject({ version: 2, warnings: [expect.stringContaining('was not applied')] });
    }
    expect(await start(contract('t', 'owner: me'))).toMatchObject({ action: 'update', version: 3 });
    expect(await start(NARROW)).toMatchObject({ action: 'update', version: 4 });
  });

  it('leaves a file out while its table has an open rebuild, and does not undo one', async () => {
    const lake = await memoryLake(WIDE);
    await lake.deliver('t/a.csv', 'id,n\n1,02');
    const start = async (text: string) => (await applyAtStart(lake.ctx, await filesOf(text)))[0];
    const mended = contract('t', '', ', { name: n, type: string }');
    await expect(start(mended)).rejects.toThrow(/table rebuild t[^]*as they were: lakegate dev/);
    await rebuild(lake, 't', mended, { dryRun: true });
    expect((await start(WIDE)).warnings).toEqual([]);
    for (const text of [mended, `${WIDE}owner: me`]) {
      expect(await start(text)).toMatchObject({ version: 1, warnings: [expect.stringContaining('an open rebuild')] });
    }
    await rebuild(lake, 't', undefined);
    expect((await start(WIDE)).warnings).toEqual([expect.stringContaining('go back with "lakegate table rebuild t')]);
    expect(await start(mended)).toMatchObject({ action: 'unchanged', version: 2, warnings: [] });
    expect(await lake.rows()).toEqual(['1,02']);
  });

  it.each(releases())('does so on the data folder of $name', async ({ path }) => {
    const dir = join(folder, '.lakegate');
    cpSync(path('data'), dir, { recursive: true });
    const { context: ctx, stop } = await startStack({ dir, port: await freePort(), pollers: false });
    try {
      expect((await contractHistory(ctx, 'orders')).map(({ version }) => version)).toEqual([2, 1]);
      const [plan] = await applyAtStart(ctx, await filesOf((await showContract(ctx, 'orders', 1)).text));
      expect(plan.warnings.join()).toContain('was not applied');
      expect(await showContract(ctx, 'orders')).toMatchObject({ version: 2, text: expect.stringContaining('channel') });
    } finally {
      await stop();
    }
  });
});

describe('lint', () => {
  it.each([
    ['match: "in/**"', 'match: "in/b/*.csv"', true],
    ['match: "in/a_*"', 'match: "in/*_2026.csv"', true],
    ['match: "**/*.csv"', 'match: "*.{json,csv}"', true],
    ['match: "in/[a-c]?/**"', 'match: "in/@(c1|d1)/*"', true],
    ['match: "in/**", shared: true', 'match: "in/*"', true],
    ['match: "in/**", ignore: ["in/*"]', 'match: "in/**"', true],
    ['match: "in/**", shared: true', 'match: "in/*", shared: true', false],
    ['match: "in/**", ignore: ["in/b/**"]', 'match: "in/b/*.csv"', false],
    ['match: "in/**", ignore: ["*.json"]', 'match: "in/**/*.json"', false],
    ['match: "in/*"', 'match: "in/b/*"', false],
    ['match: "in/*.csv"', 'match: "in/*.json"', false],
    ['match: "in/[a-c]*"', 'match: "in/[d-f]*"', false],
  ])('judges whether %s overlaps %s', (a, b, overlaps) => {
    const contracts = [a, b].map((source, at) => parseContract(contract(`t${at}`, `source: { ${source} }`), 'c'));
    expect(findOverlaps(contracts).length).toBe(Number(overlaps));
    expect(findOverlaps(contracts.reverse()).length).toBe(Number(overlaps));
  });

  it('reports every kind of error in one run, through subfolders', async () => {
    const shared = (name: string) => `{ name: ${name}, match: "two/**", shared: true }`;
    const { errors, warnings, samples } = await lintContracts(
      write({
        'a.yaml': contract('a'),
        'b.yaml': contract('b', 'source: { batch: { complete: _SUCCESS } }\nchecks: { min_rows: 2 }'),
        'sub/a.yml': contract('a'),
        'sub/broken.yaml': contract('x', 'chekcs: {}'),
        'sub/deep/wide.yaml': contract('wide', 'source: { match: "a/*.csv" }'),
        'sub/two.yaml': contract('two', `sources: [${shared('x')}, ${shared('y')}]`),
        'samples/a/good.csv': 'id\n1\n',
        'samples/a/bad.csv': 'id\n1\nx\n',
        'samples/b/whole/1.csv': 'id\n1\n',
        'samples/b/whole/2.csv': 'id\n2\n',
        'samples/b/whole/_SUCCESS': '',
        'samples/b/short/1.csv': 'id\n1\n',
        'samples/typo/1.csv': 'id\n1\n',
      }),
    );
    const placed = ({ code, file, line }) => [code, relative(folder, file), line];
    expect(errors.map(placed)).toEqual([
      ['duplicate_dataset', 'sub/a.yml', 1],
      ['invalid_contract', 'sub/broken.yaml', 3],
      ['overlapping_sources', 'sub/deep/wide.yaml', 3],
      ['overlapping_sources', 'sub/two.yaml', 3],
      ['sample_fails', 'samples/a/bad.csv', 3],
      ['sample_fails', 'samples/b/short', undefined],
    ]);
    expect([samples, warnings.map(placed)]).toEqual([5, [['unused_sample', 'samples/typo/1.csv', undefined]]]);
  });

  it.each([
    [[], true, undefined],
    [['--samples', 'examples'], false, 1],
  ])("gives CI an answer on this project's contracts, with %j", async (flags, ok, exitCode) => {
    const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    await createProgram().parseAsync(['contract', 'lint', 'contracts', '--json', ...flags], { from: 'user' });
    const answer = JSON.parse(stdout.mock.calls[0][0]);
    expect([answer.ok, process.exitCode]).toEqual([ok, exitCode]);
    expect(answer.errors.map(({ file }) => file)).toEqual(ok ? [] : ['examples/orders/orders_2026-10-07.csv']);
  });
});
