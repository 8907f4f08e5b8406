// What needs a real install is in test/package.
import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { lakegate } from '../support/cli.js';
import { temporaryFolder } from '../support/stack.js';

function folder() {
  const dir = temporaryFolder();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

it('adds what a folder lacks, and changes nothing that it has', async () => {
  const dir = folder();
  for (const name of ['package.json', 'README.md']) writeFileSync(join(dir, name), 'mine');
  symlinkSync('elsewhere', join(dir, '.gitignore'));
  const { written, kept } = (await lakegate(['init', dir, '--json'])).json();
  expect(kept).toEqual(['package.json', 'README.md', '.gitignore']);
  expect(written).toEqual(['serverless.yml', 'contracts/orders.yaml', 'examples/orders/orders_2026-10-05.csv']);
  expect(['package.json', 'README.md'].map((name) => readFileSync(join(dir, name), 'utf8'))).toEqual(['mine', 'mine']);
  expect(readdirSync(dir)).not.toContain('elsewhere');

  const load = (path: string, installed = '') =>
    parse(readFileSync(path, 'utf8').replaceAll(installed, ''), { logLevel: 'error' });
  const service = load(join(dir, 'serverless.yml'), 'node_modules/lakegate/');
  const ours = load('serverless.yml');
  const params = { default: { ...ours.params.default, datasetMetrics: false } };
  expect(service).toEqual({ ...ours, params, plugins: undefined });
});

it('writes nothing in a dry run, and refuses a file as the folder', async () => {
  const dir = folder();
  expect((await lakegate(['init', join(dir, 'new'), '--dry-run'])).stdout).toContain('vendor/lakegate-');
  expect(readdirSync(dir)).toEqual([]);
  const { status, stderr } = await lakegate(['init', 'package.json']);
  expect([status, stderr]).toEqual([2, 'Error: package.json is a file. Name a folder.\n']);
});
