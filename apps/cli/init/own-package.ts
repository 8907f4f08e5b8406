import { exec } from 'node:child_process';
import { constants, copyFile, mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { InfraError, messageOf } from '../../../shared/core/errors.js';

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
