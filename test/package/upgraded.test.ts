import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { dataResourcesOf, packageInstalled } from '../released/project.js';
import { releases } from '../released/releases.js';
import { freePort, temporaryFolder } from '../support/stack.js';
import { run, tarball } from './sources.js';

const root = temporaryFolder();
let packed: string;

beforeAll(async () => {
  mkdirSync(join(root, 'packed'));
  packed = await tarball(join(root, 'packed'));
});
afterAll(() => rmSync(root, { recursive: true }));

it.each(releases())('upgrades a project of $name, which then loads, compiles and packages', async (release) => {
  const project = join(root, release.name);
  cpSync(release.path('project'), project, { recursive: true });
  const manifest = JSON.parse(readFileSync(join(project, 'package.json'), 'utf8'));
  manifest.dependencies.lakegate = `file:${packed}`;
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
  await run(project, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', '--omit=optional']);

  const once = ['--examples', 'examples', '--once', '--port', String(await freePort())];
  expect(await run(project, 'npm', ['run', 'dev', '--', ...once])).toMatch(/orders_2026-10-05\.csv.*loaded/);

  cpSync(release.path('library-example.js'), join(project, 'typed.ts'));
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--lib', 'es2022'];
  const types = ['--typeRoots', resolve('node_modules/@types'), '--types', 'node'];
  expect(await run(project, resolve('node_modules/.bin/tsc'), [...flags, ...types, 'typed.ts'])).toBe('');

  const { template } = await packageInstalled(project);
  expect(dataResourcesOf(template)).toMatchObject(release.json('stack.json').resources);
});
