// `#kernels`: the WebAssembly of kernels/. Code that runs from source gets it from here, compiled on first use and
// then cached. A bundle has the bytes in place of this file.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { threadId } from 'node:worker_threads';

const ROOT = join(import.meta.dirname, '..');
const SOURCES = join(ROOT, 'kernels');
const COMPILER = join(ROOT, 'node_modules/assemblyscript');
const INLINER = join(import.meta.dirname, 'inline-kernels.js');

/** --debug keeps the names of functions, for profiles. Warning 201 is about 64-bit addresses, which are not used. */
const FLAGS = '-O3 --debug --noAssert --runtime stub --enable simd --importMemory --disableWarning 201'.split(' ');

function cachePath() {
  const names = readdirSync(SOURCES, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  const sources = names.sort().map((name) => join(SOURCES, name));
  const hash = createHash('sha256').update(FLAGS.join());
  for (const path of [join(COMPILER, 'package.json'), INLINER, ...sources]) hash.update(readFileSync(path));
  return join(ROOT, 'node_modules/.cache/lakegate', `kernels-${hash.digest('hex').slice(0, 16)}.wasm`);
}

/** @param {string} path */
function compile(path) {
  const draft = `${path}.${process.pid}.${threadId}.wasm`;
  const words = [join(COMPILER, 'bin/asc.js'), 'index.ts', '-o', draft, '--transform', INLINER, ...FLAGS];
  const { status, stderr } = spawnSync(process.execPath, words, { cwd: SOURCES, encoding: 'utf8' });
  if (status !== 0) throw new Error(`The kernels do not compile.\n${stderr}`);
  renameSync(draft, path);
}

const path = cachePath();
if (!existsSync(path)) compile(path);

export default readFileSync(path);
