// npm's `prepare` and `prepack`. npm runs `prepare` far more often than it makes a package, so this decides first and
// imports later. It is shipped, because npm also runs both when `lakegate init` packs an installed copy.
import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import process from 'node:process';

const ROOT = join(import.meta.dirname, '..');

const hasSources = existsSync(join(import.meta.dirname, 'bootstrap.js'));
/** `npm ci` and `npx lakegate` start inside the checkout. An install from a git URL starts in the user's project. */
const startedInside = `${process.env.INIT_CWD}${sep}`.startsWith(ROOT + sep);
const isPacking = ['pack', 'publish'].includes(process.env.npm_command ?? '');
// When npm packs, it runs both scripts, and one is enough.
const isWanted = process.argv.includes('--pack') || !(startedInside || isPacking);

if (hasSources && isWanted) {
  await import('./bootstrap.js');
  const { finishPackage } = await import('./package.js');
  finishPackage(ROOT);
}
