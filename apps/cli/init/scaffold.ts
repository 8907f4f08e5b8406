import { exec } from 'node:child_process';
import { constants, copyFile, mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parseDocument } from 'yaml';
import manifest from '../../../package.json' with { type: 'json' };
import { InfraError, messageOf } from '../../../shared/core/errors.js';

// A user's project owns its settings and contracts. Functions and resources stay in the package, so they upgrade together.

const INSTALLED = 'node_modules/lakegate';
const SAMPLE_CONTRACT = 'contracts/orders.yaml';

export const SAMPLE_FILE = 'examples/orders/orders_2026-10-05.csv';
export const TARBALL = `vendor/${manifest.name}-${manifest.version}.tgz`;
export const SERVERLESS = manifest.devDependencies.serverless;

/** The text of each file of a new project, by its path there. `root` is the folder of this package. */
export async function projectFiles(root: string): Promise<Record<string, string>> {
  const read = (path: string): Promise<string> => readFile(join(root, path), 'utf8');
  return {
    'package.json': projectManifest(),
    'serverless.yml': relocated(await read('serverless.yml')).replace('datasetMetrics: true', 'datasetMetrics: false'),
    [SAMPLE_CONTRACT]: (await read(SAMPLE_CONTRACT)).replace('$schema=../', `$schema=../${INSTALLED}/`),
    [SAMPLE_FILE]: await read(SAMPLE_FILE),
    'README.md': await read('apps/cli/init/project/README.md'),
    // npm leaves a file named .gitignore out of a package.
    '.gitignore': await read('apps/cli/init/project/gitignore'),
  };
}

function projectManifest(): string {
  const project = {
    private: true,
    type: 'module',
    engines: manifest.engines,
    scripts: {
      dev: 'lakegate dev --contracts contracts',
      lint: 'lakegate contract lint contracts --samples examples',
      deploy: 'lakegate deploy',
    },
    dependencies: { lakegate: `file:${TARBALL}` },
    devDependencies: { serverless: SERVERLESS },
  };
  return `${JSON.stringify(project, null, 2)}\n`;
}

/** Cuts and replaces text, since printing the parsed document again would change its layout. */
function relocated(service: string): string {
  // The one plugin is serverless-offline, which serves the checkout alone.
  const [, , pluginsEnd] = (parseDocument(service).get('plugins', true) as { range: number[] }).range;
  const withoutPlugins = service.slice(0, service.indexOf('\nplugins:')) + service.slice(pluginsEnd);
  return withoutPlugins
    .replace(/^#.*"npm run build".*\n/m, '')
    .replace(/(?<=[ [(])(?=dist\/functions\/|stack\/|docs\/)/g, `${INSTALLED}/`);
}

/** The checkout, or the installed copy, that this code runs from. */
export function packageRoot(): string {
  return dirname(createRequire(import.meta.url).resolve('lakegate/package.json'));
}

/**
 * Saves this package as a tarball. A project that depends on that works wherever it is cloned, which is not true of
 * the path or URL that the package was installed from; and a bare version would ask the registry for whatever has the name.
 */
export async function packSelf(target: string): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'lakegate-pack-'));
  try {
    // Through a shell, which npm needs on Windows; and so with the path in a variable, where it needs no quoting.
    const env = { ...process.env, npm_config_pack_destination: folder };
    await promisify(exec)('npm pack --loglevel=error', { cwd: packageRoot(), env }).catch((cause: unknown) => {
      const message = `npm could not pack Lakegate for the project. Check that npm is installed.\n${messageOf(cause)}`;
      throw new InfraError('pack_failed', message, { cause });
    });
    const [tarball] = await readdir(folder);
    await mkdir(dirname(target), { recursive: true });
    await copyFile(join(folder, tarball), target, constants.COPYFILE_EXCL);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
