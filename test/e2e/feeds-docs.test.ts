// Runs the recipes of docs/feeds.md. A code block under a line such as `sales.yaml`: is a file, and a console block is
// commands, each with what it prints.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLI, launch } from '../support/cli.js';
import { startTestStack, temporaryFolder, type TestStack } from '../support/stack.js';

const recipes = readFileSync('docs/feeds.md', 'utf8')
  .split(/^## /m)
  .map(
    (section) => [section.split('\n')[0], [...section.matchAll(/^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```$/gms)]] as const,
  )
  .filter(([, blocks]) => blocks.length > 0);

let stack: TestStack;
const folder = temporaryFolder();
beforeAll(async () => void (stack = await startTestStack()));
afterAll(async () => {
  await stack.dispose();
  rmSync(folder, { recursive: true });
});

test('every recipe is found', () => expect(recipes).toHaveLength(6));

test.each(recipes)('%s', async (_title, blocks) => {
  for (const [, file, language, content] of blocks) {
    if (file) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), content);
      continue;
    }
    expect(language).toBe('console');
    for (const step of content.split(/^\$ /m).slice(1)) {
      const [command, printed] = step.split(/\n(.*)/s);
      const script = `lakegate() { "$0" "$CLI" "$@"; }; cd "$1"; ${command}`;
      const { status, stdout, stderr } = await launch('sh', ['-c', script, process.execPath, folder], {
        CLI,
        LAKEGATE_DIR: stack.dir,
      }).finished;
      expect({ status, stdout: stdout.replaceAll('\r', '') }, `${command}\n${stderr}`).toEqual({
        status: 0,
        stdout: printed,
      });
    }
  }
});
