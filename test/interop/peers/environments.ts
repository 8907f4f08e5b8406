import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { digest } from '../../../shared/core/digest.js';

/** The conda-forge packages of each peer. Each has its own environment, because together they do not solve. */
const PACKAGES = {
  pyiceberg: ['pyiceberg=0.11.1', 'boto3', 'pyarrow'],
  moto: ['moto=5.1.22', 'flask', 'flask-cors'],
  delta: ['deltalake=1.5.0', 'polars=1.44.2', 'pyarrow'],
  trino: ['trino-server=434'],
  node: ['nodejs=24'],
  dlt: ['python=3.12', 'pip'],
};

export type PeerName = keyof typeof PACKAGES;

/** What pip adds to an environment afterwards. */
const PYPI_PACKAGES: Partial<Record<PeerName, string[]>> = {
  dlt: ['dlt[pyiceberg,duckdb]==1.31.0'],
};

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** The folder of a peer's environment, which is installed on first use. */
export async function peerEnvironment(name: PeerName): Promise<string> {
  const fromPypi = PYPI_PACKAGES[name] ?? [];
  const link = join(cacheFolder(), `${name}-${digest(...PACKAGES[name], ...fromPypi).slice(0, 8)}`);
  if (existsSync(link)) return link;
  // An environment cannot be moved, so a link announces it once it is whole. An interrupted install is never used.
  const prefix = `${link}.${randomUUID().slice(0, 8)}`;
  mkdirSync(cacheFolder(), { recursive: true });
  await installFromCondaForge(PACKAGES[name], prefix);
  if (fromPypi.length > 0) await install(join(prefix, 'bin/pip'), ['install', '--quiet'], fromPypi, prefix);
  symlinkSync(prefix, `${prefix}.link`);
  renameSync(`${prefix}.link`, link);
  return link;
}

function cacheFolder() {
  const { LAKEGATE_PEERS_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(LAKEGATE_PEERS_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'lakegate', 'peers'));
}

async function installFromCondaForge(packages: string[], prefix: string) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const installer = INSTALLERS.find((name) => folders.some((folder) => existsSync(join(folder, name))));
  if (!installer) {
    throw new Error(
      `The interop tests need ${packages.join(' ')} from conda-forge, and none of ${INSTALLERS.join(', ')} is on PATH. ` +
        'Install one of them and run the tests again.',
    );
  }
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '-c', 'conda-forge', '--override-channels'];
  await install(installer, args, packages, prefix);
}

async function install(installer: string, args: string[], packages: string[], prefix: string) {
  process.stderr.write(`Installing ${packages.join(' ')} with ${installer} into ${prefix}\n`);
  try {
    await promisify(execFile)(installer, [...args, ...packages], { maxBuffer: Infinity });
  } catch (cause) {
    rmSync(prefix, { recursive: true, force: true });
    throw new Error(`${installer} could not install ${packages.join(' ')}:\n${cause.stdout}${cause.stderr}`, { cause });
  }
}
