import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { digest } from '../../../shared/core/digest.js';

/** The conda-forge packages of each peer. Each has its own environment, because together they do not solve. */
const PACKAGES = {
  pyiceberg: ['pyiceberg=0.11.1', 'boto3', 'pyarrow'],
  moto: ['python=3.12', 'pip'],
  hudi: ['python=3.12', 'pip'],
  delta: ['python=3.12', 'pip', 'polars=1.44.2', 'pyarrow'],
  trino: ['trino-server=434'],
  node: ['nodejs=24'],
  dlt: ['python=3.12', 'pip'],
  spark: ['python=3.12', 'pyspark=4.1.2', 'openjdk=17'],
  duckdb: ['python=3.12', 'pip'],
  clickhouse: ['python=3.12', 'pip'],
  maven: ['maven=3.9'],
  'cfn-lint': ['python=3.12', 'pip'],
};

export type PeerName = keyof typeof PACKAGES;

/** What pip adds to an environment afterwards. */
const PYPI_PACKAGES: Partial<Record<PeerName, string[]>> = {
  moto: ['moto[s3,dynamodb,glue,sqs]==5.2.7', 'flask', 'flask-cors'],
  // conda-forge's is a slow debug build of 1.3 GB.
  delta: ['deltalake==1.5.0'],
  hudi: ['hudi==0.5.0', 'daft==0.7.26', 'sortedcontainers', 'pyarrow'],
  dlt: ['dlt[pyiceberg,duckdb]==1.31.0'],
  // The extensions are DuckDB's own builds, whose signatures it checks when it loads them.
  duckdb: [
    'duckdb==1.5.5',
    ...['avro', 'delta', 'httpfs', 'iceberg'].map((name) => `duckdb-extension-${name}==1.5.5`),
    'pyarrow',
  ],
  clickhouse: ['chdb==4.6.0', 'pyarrow'],
  'cfn-lint': ['cfn-lint==1.58.0'],
};

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const COPY_JARS = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';

/** The folder of a peer's environment, which is installed on first use. */
export function peerEnvironment(name: PeerName): Promise<string> {
  const fromPypi = PYPI_PACKAGES[name] ?? [];
  return cached(name, [...PACKAGES[name], ...fromPypi], async (prefix) => {
    await installFromCondaForge(PACKAGES[name], prefix);
    if (fromPypi.length > 0) await install(join(prefix, 'bin/pip'), ['install', '--quiet', ...fromPypi], prefix);
  });
}

/**
 * The jars of Maven coordinates (`group:artifact:version`), fetched on first use. The machine's own Maven is preferred,
 * since its settings say where the repositories are.
 */
export async function peerJars(coordinates: string[], { transitive = false } = {}): Promise<string[]> {
  const folder = await cached('jars', [...coordinates, String(transitive)], async (prefix) => {
    const bin = isOnPath('mvn') ? undefined : join(await peerEnvironment('maven'), 'bin');
    mkdirSync(prefix);
    writeFileSync(join(prefix, 'pom.xml'), pomOf(coordinates, transitive));
    const args = [
      '--batch-mode',
      '--quiet',
      '--file',
      join(prefix, 'pom.xml'),
      `-DoutputDirectory=${prefix}`,
      COPY_JARS,
    ];
    await install('mvn', args, prefix, bin);
  });
  return readdirSync(folder)
    .filter((name) => name.endsWith('.jar'))
    .map((name) => join(folder, name));
}

function pomOf(coordinates: string[], transitive: boolean) {
  const named = (coordinate: string) =>
    coordinate
      .split(':')
      .map((part, at) => tag(['groupId', 'artifactId', 'version'][at], part))
      .join('');
  const tag = (name: string, content: string) => `<${name}>${content}</${name}>`;
  const exclusions = transitive ? '' : tag('exclusions', tag('exclusion', named('*:*')));
  const dependencies = coordinates.map((coordinate) => tag('dependency', named(coordinate) + exclusions)).join('');
  return tag('project', tag('modelVersion', '4.0.0') + named('lakegate:peers:1') + tag('dependencies', dependencies));
}

/** An environment cannot be moved, so a link announces it once it is whole. An interrupted install is never used. */
async function cached(name: string, contents: string[], fill: (prefix: string) => Promise<void>) {
  const link = join(cacheFolder(), `${name}-${digest(...contents).slice(0, 8)}`);
  if (existsSync(link)) return link;
  const prefix = `${link}.${randomUUID().slice(0, 8)}`;
  mkdirSync(cacheFolder(), { recursive: true });
  process.stderr.write(`Installing ${name} into ${prefix}\n`);
  await fill(prefix);
  symlinkSync(prefix, `${prefix}.link`);
  renameSync(`${prefix}.link`, link);
  return link;
}

function isOnPath(program: string) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

function cacheFolder() {
  const { LAKEGATE_PEERS_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(LAKEGATE_PEERS_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'lakegate', 'peers'));
}

async function installFromCondaForge(packages: string[], prefix: string) {
  const installer = INSTALLERS.find(isOnPath);
  if (!installer) {
    throw new Error(
      `The interop tests need ${packages.join(' ')} from conda-forge, and none of ${INSTALLERS.join(', ')} is on PATH. ` +
        'Install one of them and run the tests again.',
    );
  }
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '-c', 'conda-forge', '--override-channels'];
  await install(installer, [...args, ...packages], prefix);
}

async function install(installer: string, args: string[], prefix: string, bin?: string) {
  const env = { ...process.env, ...(bin && { PATH: [bin, process.env.PATH].join(delimiter) }) };
  try {
    await promisify(execFile)(installer, args, { env, maxBuffer: Infinity });
  } catch (cause) {
    rmSync(prefix, { recursive: true, force: true });
    throw new Error(`${installer} ${args.join(' ')} failed:\n${cause.stdout}${cause.stderr}`, { cause });
  }
}
