// Installs and builds whatever is missing or stale; --force always builds. This runs before anything is installed, so
// it imports only Node's own modules. It prints to stderr alone, leaving stdout to the command that follows.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import process from 'node:process';
import { fileURLToPath, URL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const SOURCES = [
  'functions',
  'kernels',
  'shared',
  'apps',
  'scripts',
  'contract.schema.json',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
];
const STAMP = join(ROOT, 'dist', '.stamp.json');

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`${message}\n`);
  process.exit(1);
}

/**
 * @template T
 * @param {string} path
 * @param {T} fallback for a file that is missing or half written
 * @returns {T}
 */
function readJson(path, fallback) {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return fallback;
  }
}

function requireSupportedNode() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    fail(`Lakegate needs Node 20.19 or later, and this is ${process.version}.`);
  }
}

/** Compares versions and not file times, which a checkout changes for no reason. */
function isInstalled() {
  /** @type {{ packages: Record<string, { version?: string, optional?: boolean }> }} */
  const none = { packages: {} };
  const wanted = readJson(join(ROOT, 'package-lock.json'), none).packages;
  const installed = readJson(join(ROOT, 'node_modules', '.package-lock.json'), none).packages;
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

function install() {
  process.stderr.write('Installing dependencies...\n');
  const { status } = spawnSync('npm ci --include=dev --no-audit --no-fund --loglevel=error', {
    cwd: ROOT,
    shell: true,
    stdio: ['ignore', process.stderr, process.stderr],
  });
  if (status !== 0) fail('"npm ci" failed. Mend the cause shown above, and run this again.');
}

/**
 * @param {string} path
 * @returns {string[]} a line for each file at or under the path, which changes when the file does
 */
function describeFiles(path) {
  const entry = statSync(path, { throwIfNoEntry: false });
  if (!entry?.isDirectory()) return [`${relative(ROOT, path)} ${entry?.size} ${entry?.mtimeMs}`];
  return readdirSync(path).flatMap((name) => describeFiles(join(path, name)));
}

/** @param {boolean} force */
async function buildIfStale(force) {
  const listing = SOURCES.flatMap((path) => describeFiles(join(ROOT, path)));
  const sources = createHash('sha256').update(listing.sort().join('\n')).digest('hex');
  const stamp = readJson(STAMP, { sources: '', files: /** @type {string[]} */ ([]) });
  if (!force && stamp.sources === sources && stamp.files.every((file) => existsSync(join(ROOT, file)))) return;
  const { buildAll } = await import('./build.js');
  // esbuild has already printed its own errors in full.
  const files = await buildAll(ROOT).catch((error) => fail(error.errors ? 'The build failed.' : String(error)));
  writeFileSync(STAMP, JSON.stringify({ sources, files: files.map((file) => relative(ROOT, file)) }));
}

requireSupportedNode();
if (!isInstalled()) install();
await buildIfStale(process.argv.includes('--force'));
