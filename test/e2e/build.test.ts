import { isAscii } from 'node:buffer';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

const moduleOf = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
const HOOK = `import { writeSync } from 'node:fs';
  export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`;

/** The packages that a bundle holds, from the comment with which esbuild heads each module. */
function packagesIn(file: string | URL) {
  return [...readFileSync(file, 'utf8').matchAll(/^\/\/ \S*node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(
    ([, name]) => name,
  );
}

it('checks a file without loading the AWS SDK or an emulator', async () => {
  const register = moduleOf(`import { register } from 'node:module'; register(${JSON.stringify(moduleOf(HOOK))});`);
  const check = ['check', 'examples/orders/orders_2026-10-05.csv', '--contract', 'contracts/orders.yaml'];
  const { stderr } = await promisify(execFile)(process.execPath, ['--import', register, 'dist/cli.js', ...check]);
  const loaded = stderr.split('\n').filter((line) => line.startsWith('file:'));
  const packages = loaded.flatMap((url) => [url, ...packagesIn(new URL(url))]);
  expect(packages).toContain('commander');
  expect(packages.filter((name) => /@aws-|@smithy|fauxqs|dynalite|duckdb|string-width|openpgp/.test(name))).toEqual([]);
});

it.each(['validate', 'commit'])('bundles the AWS SDK into %s, and no local tool', (name) => {
  const packages = packagesIn(`dist/functions/${name}.mjs`);
  expect(packages).toContain('@aws-sdk/client-s3');
  expect(packages.filter((found) => /commander|fauxqs|dynalite|duckdb/.test(found))).toEqual([]);
});

it('keeps the validate bundle to ASCII, which loads faster', () => {
  expect(isAscii(readFileSync('dist/functions/validate.mjs'))).toBe(true);
});
