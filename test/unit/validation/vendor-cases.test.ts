import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseContract } from '../../../shared/contract/parse.js';
import { sourceOf } from '../../support/bytes.js';
import { run } from './run.js';

const FOLDER = join(import.meta.dirname, '../../fixtures');
const cases = ['vendor-cases', 'layout-cases', 'nested-cases'].flatMap((set) =>
  readdirSync(join(FOLDER, set)).flatMap((name) => (name === 'README.md' ? [] : `${set}/${name}`)),
);

test.each(cases)('%s', async (name) => {
  const read = (file) => readFileSync(join(FOLDER, name, file));
  const expected = JSON.parse(read('expected.json').toString());
  const contract = parseContract(read('contract.yml').toString(), 'contract.yml');
  for (const chunkSize of [7, 1 << 20]) {
    const { verdict, rows, problems } = await run(sourceOf(read(expected.file), { chunkSize }), contract);
    expect(verdict, JSON.stringify(problems)).toBe(expected.verdict);
    if (expected.rows) expect(rows).toEqual(expected.rows);
    if (expected.line) expect(problems.map(({ line }) => line)).toContain(expected.line);
    const said = problems.map(({ code, column, message }) => `${code} ${column} ${message}`).join('\n');
    if (expected.mentions) expect(said.toLowerCase()).toContain(expected.mentions.toLowerCase());
  }
});
