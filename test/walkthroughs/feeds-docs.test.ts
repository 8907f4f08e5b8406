// Runs the recipes of docs/feeds.md. A code block under a line such as `sales.yaml`: is a file, and a console block is
// commands, each with what it prints.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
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

function run(command: string) {
  const script = `lakegate() { "$0" "$CLI" "$@"; }; cd "$1"; ${command}`;
  return launch('sh', ['-c', script, process.execPath, folder], { CLI, LAKEGATE_DIR: stack.dir }).finished;
}

test('every recipe is found', () => expect(recipes).toHaveLength(8));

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
      const { status, stdout, stderr } = await run(command);
      expect({ status, stdout: stdout.replaceAll('\r', '') }, `${command}\n${stderr}`).toEqual({
        status: 0,
        stdout: printed,
      });
    }
  }
});

test("the Airflow task's command succeeds for the whole day, and the rule picks out that day's one event", async () => {
  const [, command] = /bash_command="(lakegate .*?)"/.exec(readFileSync(join(folder, 'tills_dag.py'), 'utf8'))!;
  expect((await run(command.replace('{{ ds }}', '2026-10-07'))).status).toBe(0);

  const pattern = JSON.parse(readFileSync(join(folder, 'rule.json'), 'utf8'));
  const matches = (rule, value) =>
    Array.isArray(rule) ? rule.includes(value) : Object.keys(rule).every((key) => matches(rule[key], value?.[key]));
  const { events: queue } = JSON.parse(readFileSync(join(stack.dir, 'stack.json'), 'utf8')).queues;
  const picked = new Map();
  await vi.waitFor(async () => {
    for (const { body } of await stack.context.queues.receive(queue, {
      max: 10,
      visibilitySeconds: 600,
      waitSeconds: 0,
    })) {
      const event = JSON.parse(body);
      if (matches(pattern, event)) picked.set(event.detail.id, event.detail);
    }
    expect([...picked.values()]).toMatchObject([{ business_date: '2026-10-07', files: 2, rows_loaded: 2 }]);
  }, 30_000);
});
