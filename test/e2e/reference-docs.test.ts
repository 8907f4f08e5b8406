// A code block under a line such as `orders.yaml`: is a file. A console block is commands, each with what it prints.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnSync } from 'node:child_process';
import { afterAll, describe, expect, test } from 'vitest';
import { contractJsonSchema } from '../../shared/contract/schema.js';
import { DEFAULT_LIMITS, limitSetting } from '../../shared/core/limits.js';
import { CLI } from '../support/cli.js';

const pageOf = (name) => readFileSync(join('docs', name), 'utf8');

describe.each(['contracts.md', 'file-formats.md'])('%s', (name) => {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-docs-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const blocks = [...pageOf(name).matchAll(/^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```$/gms)];
  for (const [, file, , content] of blocks) if (file) writeFileSync(join(folder, file), content);
  const commands = blocks
    .filter(([, , language]) => language === 'console')
    .flatMap(([, , , content]) => content.split(/^\$ /m).slice(1))
    .map((step) => [step.slice(0, step.indexOf('\n')), step.slice(step.indexOf('\n') + 1)]);

  test('every block is a file or is run', () => {
    expect(blocks.filter(([, file, language]) => !file && language !== 'console')).toEqual([]);
    expect(commands.length).toBeGreaterThan(3);
  });

  test.each(commands)('%s', (command, printed) => {
    const script = `${command.replace('lakegate ', '"$0" "$1" ')} 2>&1`;
    const options = { cwd: folder, encoding: 'utf8', env: { PATH: process.env.PATH } };
    expect(spawnSync('sh', ['-c', script, process.execPath, CLI], options).stdout).toBe(printed);
  });
});

function missingFrom(page, words) {
  const text = pageOf(page);
  return words.filter((word) => !new RegExp(`[\`.]${word}[\`.]`).test(text));
}

test('every key of a contract is documented', () => {
  const keysOf = (schema) =>
    Object.entries((schema.items ?? schema).properties ?? {}).flatMap(([key, inner]) => [key, ...keysOf(inner)]);
  expect(missingFrom('contracts.md', keysOf(contractJsonSchema()))).toEqual([]);
});

test('every limit and every problem code of reading and validation is documented', () => {
  const sources = ['shared/readers', 'shared/validation'].flatMap((root) =>
    readdirSync(root, { recursive: true })
      .filter((path) => path.endsWith('.ts'))
      .map((path) => readFileSync(join(root, path), 'utf8')),
  );
  const codes = [...sources.join().matchAll(/(?:BadFileError\(|TextFault\(|report\(|code: )\s*'([a-z_]+)'/g)];
  expect(codes.length).toBeGreaterThan(40);
  const words = [...Object.keys(DEFAULT_LIMITS).map(limitSetting), ...codes.map(([, code]) => code)];
  expect(missingFrom('file-formats.md', words)).toEqual([]);
});
