import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, it, onTestFinished } from 'vitest';
import config from '../../eslint.config.js';

const RULE = 'lakegate/no-folder-cycles';

/** Lints a made-up project with the real configuration, less the type information, which is slow. */
async function cyclesIn(files: Record<string, string>) {
  const cwd = mkdtempSync(join(tmpdir(), 'lakegate-lint-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const overrideConfig = [...config, tseslint.configs.disableTypeChecked];
  const results = await new ESLint({ cwd, overrideConfigFile: true, overrideConfig }).lintFiles('.');
  const errors = results
    .flatMap(({ messages }) => messages)
    .filter(({ ruleId, severity }) => ruleId === RULE && severity === 2);
  return errors.map(({ message }) => /: (.*)\. Move/.exec(message)[1]).sort();
}

it('refuses a cycle through different files, types and dynamic imports, and names it', async () => {
  const cycles = await cyclesIn({
    'apps/a/deep/one.ts': "import '../../b/x.js';",
    'apps/b/two.ts': "import type { T } from '../c/x.js';",
    'apps/c/three.ts': "await import('../a/x.js');",
    'apps/d/four.ts': "import '../a/x.js';",
  });
  expect(cycles).toEqual([
    'apps/a -> apps/b -> apps/c -> apps/a',
    'apps/b -> apps/c -> apps/a -> apps/b',
    'apps/c -> apps/a -> apps/b -> apps/c',
  ]);
});

it.each(['functions', 'shared/core', 'apps/cli/drill', 'scripts', 'kernels'])(
  'refuses a cycle between %s and its subfolder',
  async (top) => {
    const files = { [`${top}/a.ts`]: "export * from './sub/b.js';", [`${top}/sub/b.ts`]: "import '../c';" };
    expect(await cyclesIn(files)).toEqual([
      `${top}/. -> ${top}/sub -> ${top}/.`,
      `${top}/sub -> ${top}/. -> ${top}/sub`,
    ]);
  },
);

it('allows imports that run one way, and any within a folder', async () => {
  const files = {
    'apps/a.ts': "import './b.js'; import './sub/c.js';",
    'apps/b.ts': "import './a.js';",
    'apps/sub/c.ts': "import '../../shared/d.js';",
  };
  expect(await cyclesIn(files)).toEqual([]);
});
