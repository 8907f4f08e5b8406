import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { applyTable, csvOf, deliver, idsIn } from '../e2e/harness.js';
import { peerEnvironment } from '../interop/peers/environments.js';
import { freePort, startTestStack, temporaryFolder } from '../support/stack.js';
import { invoke, unzipFunctions } from './functions.js';
import { ENVIRONMENT, gitUrl, run, STALE_CHUNK, tarball } from './sources.js';

const BIN = 'node_modules/.bin/lakegate';
const INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];
const FUNCTIONS = readdirSync('functions').map((file) => file.replace('.ts', ''));
const [, EXAMPLE] = /^```js\n(.*?)^```/ms.exec(readFileSync('docs/library.md', 'utf8'));

const MISUSE = `
  import { connect, UsageError, type Report } from 'lakegate';
  const stack = await connect();
  // @ts-expect-error: a file goes to a dataset or to a key
  await stack.drop('a.csv', { dataset: 'a', key: 'b' });
  // @ts-expect-error: there is no such verdict
  const verdict: Report['verdict'] = 'fine';
  // @ts-expect-error: a code is text
  const code: number = new UsageError('a', 'b').code;`;

const packagesIn = (code: string) =>
  [...code.matchAll(/^\/\/ node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name);

describe.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s', (_, makeSource) => {
  let root, project;
  const at = (...path: string[]) => join(root, ...path);
  const lakegate = (...args: string[]) => run(project, join(project, BIN), args, { HOME: at('home') });

  beforeAll(async () => {
    root = temporaryFolder();
    project = at('my lake');
    for (const name of ['source', 'empty', 'home']) mkdirSync(at(name));
    await run(at('empty'), 'npm', [...INSTALL, '--prefix', '.', await makeSource(at('source'))]);
    await run(at('empty'), 'npx', ['--no', 'lakegate', 'init', project]);
    // The project must need neither.
    for (const name of ['source', 'empty']) rmSync(at(name), { recursive: true });
    await run(project, 'npm', [...INSTALL, '--omit=optional']);
  });
  afterAll(() => rmSync(root, { recursive: true }));

  it('holds the current build, its licences and no sources', () => {
    const installed = join(project, 'node_modules/lakegate');
    const files = readdirSync(installed, { recursive: true }).filter((path) => !path.startsWith('node_modules'));
    expect(files.filter((path) => path === STALE_CHUNK || /^test|(?<!\.d)\.ts$/.test(path))).toEqual([]);
    const bundles = files.filter((path) => /^dist.*\.m?js$/.test(path));
    const packages = new Set(bundles.flatMap((path) => packagesIn(readFileSync(join(installed, path), 'utf8'))));
    const notices = readFileSync(join(installed, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    expect(packages).toContain('hyparquet');
    expect([...packages].filter((name) => !notices.includes(`\n${name} `))).toEqual([]);
  });

  it("loads and shows a file, from the command line and with the manual's example", async () => {
    const args = ['dev', '--contracts', 'contracts', '--port', String(await freePort())];
    const dev = spawn(join(project, BIN), args, { cwd: project, env: ENVIRONMENT, stdio: ['ignore', 'ignore', 2] });
    const closed = once(dev, 'close');
    onTestFinished(async () => void (dev.kill(), await closed));
    await vi.waitUntil(() => dev.exitCode !== null || existsSync(join(project, '.lakegate/stack.json')), 120_000);

    const sample = 'examples/orders/orders_2026-10-05.csv';
    expect(await lakegate('drop', sample, '--dataset', 'orders', '--wait')).toContain('loaded');
    const rows = (await lakegate('table', 'read', 'orders')).trim().split('\n');
    expect(rows.map((row) => JSON.parse(row).amount)).toEqual(['84.70', '19.90', '240.00', '1318.44', '7.45']);

    writeFileSync(join(project, 'example.js'), EXAMPLE);
    const promised = [...EXAMPLE.matchAll(/; \/\/ (.*\n)/g)].map(([, line]) => line).join('');
    expect(await run(project, process.execPath, ['example.js'], { FORCE_COLOR: '0' })).toBe(promised);
  });

  it('has types that accept the example and refuse misuse', async () => {
    writeFileSync(join(project, 'typed.ts'), EXAMPLE);
    writeFileSync(join(project, 'misuse.ts'), MISUSE);
    const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--lib', 'es2022'];
    const types = ['--typeRoots', resolve('node_modules/@types'), '--types', 'node'];
    const tsc = resolve('node_modules/.bin/tsc');
    expect(await run(project, tsc, [...flags, ...types, 'typed.ts', 'misuse.ts'])).toBe('');
  });

  describe('its packaged functions', () => {
    let functions;
    beforeAll(async () => {
      await lakegate('deploy', '--stage', 'test', '--dry-run');
      functions = await unzipFunctions(project, at('unzipped'));
    });

    it.each(FUNCTIONS)('%s is one script, with no emulator, DuckDB or machine code', (name) => {
      const { folder, files } = functions[name];
      expect(files).toEqual([`node_modules/lakegate/dist/functions/${name}.mjs`]);
      const code = readFileSync(join(folder, files[0]), 'utf8');
      expect(packagesIn(code)).toContain('@middy/core');
      expect(packagesIn(code).filter((found) => /fauxqs|fastify|dynalite|level|duckdb/.test(found))).toEqual([]);
      // An addon's path, the local stack's code, and the start of an ELF, Mach-O or Windows binary in Base64.
      expect(code.match(/\/[\w.-]+\.node["'`]|^\/\/ apps\/local\/.*|["'`](f0VMR|z\/rt\/g|TVqQAAM)/gm)).toBeNull();
    });

    it('process a file on Node 24, where every handler runs', async () => {
      const node = join(await peerEnvironment('node'), 'bin/node');
      expect(await run(root, node, ['--version'])).toMatch(/^v24\./);
      const invoked = new Set();
      const { context, info, dispose } = await startTestStack({
        schedules: false,
        startRunner: async ({ info }) => ({
          invoke: (name, event) => invoke(node, functions[name], info, event).finally(() => invoked.add(name)),
          stop: async () => {},
        }),
      });
      onTestFinished(dispose);
      await applyTable(context, 'rows');
      expect(await deliver(context, 'rows/a.csv', csvOf([1, 2, 3]))).toMatchObject({ state: 'loaded' });
      expect(await idsIn(context, 'rows')).toEqual([1, 2, 3]);
      // The rows can be read before the committer's process has ended.
      await expect
        .poll(() => [...invoked], { timeout: 30_000 })
        .toEqual(expect.arrayContaining(['validate', 'commit']));

      const request = { rawPath: '/v1/namespaces/lake/tables', rawQueryString: '', headers: {} };
      const anyEvent = { ...request, requestContext: { http: { method: 'GET' } }, Records: [] };
      const answers = {};
      for (const name of FUNCTIONS) answers[name] = await invoke(node, functions[name], info, anyEvent);
      expect(JSON.parse(Buffer.from(answers.api.body, 'base64')).identifiers).toMatchObject([{ name: 'rows' }]);
    });
  });
});
