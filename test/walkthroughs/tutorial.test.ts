// Runs docs/tutorial.md. A code block under a line such as `sales.csv`: is a file, and a console block is commands, each
// with what it prints. A line of "…" stands for any lines.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, launch } from '../support/cli.js';
import { startTestStack, temporaryFolder } from '../support/stack.js';

const BLOCKS = [...readFileSync('docs/tutorial.md', 'utf8').matchAll(/^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```$/gms)];
const ID = /\b[0-9a-f]{8}\b/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:]{8}Z/g;

/** `ids` maps the page's delivery ids to this run's. One that it lacks matches any id, and is captured as `id_ID`. */
function patternOf(printed: string, ids: Map<string, string>) {
  const source = printed
    .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
    .replace(ID, (id) => ids.get(id) ?? `(?<id_${id}>[0-9a-f]{8})`)
    .replace(TIME, TIME.source)
    .replace(/^…\n/gm, '(?:.*\n)+');
  return new RegExp(`^${source}$`);
}

test('every command of the tutorial prints what the page says', async () => {
  const stack = await startTestStack();
  const folder = temporaryFolder();
  onTestFinished(() => stack.dispose().then(() => rmSync(folder, { recursive: true })));
  const ids = new Map<string, string>();

  async function run(command: string, printed: string) {
    const script = `lakegate() { "$0" "$CLI" "$@"; }; cd "$1"; ${command.replace(ID, (id) => ids.get(id))}`;
    const env = { CLI, LAKEGATE_DIR: stack.dir };
    const { status, stdout, stderr } = await launch('sh', ['-c', script, process.execPath, folder], env).finished;
    expect(status, `${command}\n${stdout}${stderr}`).toBe(command.endsWith('# exits 1') ? 1 : 0);
    const match = patternOf(printed, ids).exec(stdout.replace(/\nNext:\n.*/s, ''));
    expect(match, `${command} printed:\n${stdout}`).not.toBeNull();
    for (const [name, id] of Object.entries(match.groups ?? {})) ids.set(name.slice('id_'.length), id);
  }

  for (const [, file, language, content] of BLOCKS) {
    if (file) {
      writeFileSync(join(folder, file), content);
      continue;
    }
    expect(language).toBe('console');
    for (const step of content.split(/^\$ /m).slice(1)) {
      const [command, printed] = step.split(/\n(.*)/s);
      await run(command, printed);
    }
  }
  // The first file, the bad one, its mended copy and the correction.
  expect(new Set(ids.values()).size).toBe(4);
});
