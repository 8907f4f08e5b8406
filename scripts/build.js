import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import process from 'node:process';
import { build } from 'esbuild';
import { ASCII_ONLY } from './ascii-only.js';
import kernels from './kernels.js';

/** A running process loads chunks as it needs them, so those of earlier builds are kept this long. */
const KEEP_OLD_CHUNKS_MS = 24 * 60 * 60 * 1000;

/** @type {import('esbuild').Plugin} */
const COMPILED_KERNELS = {
  name: 'kernels',
  setup(plugin) {
    const contents = `export default Buffer.from('${kernels.toString('base64')}', 'base64');`;
    plugin.onLoad({ filter: /scripts[\\/]kernels\.js$/ }, () => ({ contents }));
  },
};

/**
 * A function is one file, and V8 parses all of it at each cold start. OpenPGP is large and seldom needed, so it is kept
 * as text until it is imported.
 * @type {import('esbuild').Plugin}
 */
const OPENPGP_AS_TEXT = {
  name: 'openpgp',
  setup(plugin) {
    plugin.onResolve({ filter: /^openpgp$/ }, () => ({ path: createRequire(import.meta.url).resolve('openpgp') }));
    plugin.onLoad({ filter: /openpgp\.min\.cjs$/ }, async ({ path }) => {
      const source = JSON.stringify(await readFile(path, 'utf8'));
      const run = `new Function('exports', 'require', '__filename', ${source})`;
      return { contents: `${run}(exports, process.getBuiltinModule, process.execPath);` };
    });
  },
};

/** @type {import('esbuild').BuildOptions} */
const COMMON = {
  bundle: true,
  write: false,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  // The ES modules of the AWS SDK can be tree-shaken, and its CommonJS cannot.
  mainFields: ['module', 'main'],
  logLevel: 'warning',
  plugins: [COMPILED_KERNELS, ASCII_ONLY],
  banner: {
    js: "import { createRequire as requireFor } from 'node:module'; const require = requireFor(import.meta.url);",
  },
};

/** @type {import('esbuild').BuildOptions} */
export const FUNCTION_OPTIONS = { ...COMMON, plugins: [COMPILED_KERNELS, OPENPGP_AS_TEXT, ASCII_ONLY] };

/** @type {import('esbuild').BuildOptions} */
const CONSOLE_PAGE_OPTIONS = {
  entryPoints: {
    index: 'apps/console/page/index.html',
    logo: 'apps/console/page/logo.svg',
    main: 'apps/console/page/main.tsx',
    styles: 'apps/console/page/styles/index.css',
  },
  outdir: 'dist/console',
  bundle: true,
  write: false,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  logLevel: 'warning',
};

/**
 * Builds the command line, the console's page, and one self-contained bundle for each file in functions/.
 * @param {string} root
 * @returns {Promise<string[]>} the files written
 */
export async function buildAll(root) {
  const results = await Promise.all([
    build({
      ...COMMON,
      absWorkingDir: root,
      entryPoints: {
        cli: 'apps/cli/main.ts',
        index: 'apps/library/index.ts',
        'drill-worker': 'apps/cli/drill/worker.ts',
        offline: 'apps/cli/offline.ts',
        'offline-preload': 'apps/local/offline-preload.ts',
      },
      outdir: 'dist',
      // Each command loads only the chunks that it imports.
      splitting: true,
      chunkNames: 'chunks/[name]-[hash]',
      external: ['@duckdb/node-api', './check-main.js'],
    }),
    build({
      ...COMMON,
      absWorkingDir: root,
      entryPoints: ['apps/cli/check-main.ts'],
      outdir: 'dist',
      splitting: true,
      chunkNames: 'chunks/[name]-[hash]',
    }),
    build({
      ...FUNCTION_OPTIONS,
      absWorkingDir: root,
      entryPoints: ['functions/*.ts'],
      outdir: 'dist/functions',
      outExtension: { '.js': '.mjs' },
    }),
    build({ ...CONSOLE_PAGE_OPTIONS, absWorkingDir: root }),
  ]);
  // Two builds can give the very same chunk.
  const outputs = results.flatMap((result) => result.outputFiles ?? []);
  const files = [...new Map(outputs.map((file) => [file.path, file])).values()];
  const chunks = join(root, 'dist', 'chunks');
  // An entry point appears only once all that it imports is there.
  await Promise.all(files.filter((file) => dirname(file.path) === chunks).map(replaceFile));
  await Promise.all(files.filter((file) => dirname(file.path) !== chunks).map(replaceFile));
  await removeOldFiles(chunks);
  return files.map((file) => file.path);
}

/** @param {import('esbuild').OutputFile} file */
async function replaceFile({ path, contents }) {
  const draft = join(dirname(path), `.${basename(path)}.${process.pid}`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents, { mode: basename(path) === 'cli.js' ? 0o755 : 0o644 });
  await rename(draft, path);
}

/** @param {string} folder */
async function removeOldFiles(folder) {
  for (const name of await readdir(folder)) {
    const file = await stat(join(folder, name)).catch(() => undefined);
    if (file && Date.now() - file.mtimeMs > KEEP_OLD_CHUNKS_MS) await rm(join(folder, name), { force: true });
  }
}
