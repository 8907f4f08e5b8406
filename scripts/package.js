import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { declarationsOf } from './declarations.js';
import { noticesOf } from './notices.js';

/** These serve `npm run offline`, which needs the checkout. */
const CHECKOUT_ONLY = /^dist[\\/]offline/;

/**
 * Adds to a fresh build what only the package needs, and tells npm which files of dist/ are current: the folder also
 * keeps the chunks of earlier builds, for processes that are still running.
 * @param {string} root
 */
export function finishPackage(root) {
  const dist = join(root, 'dist');
  /** @type {{ files: string[] }} */
  const stamp = JSON.parse(readFileSync(join(dist, '.stamp.json'), 'utf8'));
  const built = stamp.files.filter((file) => !CHECKOUT_ONLY.test(file)).map((file) => join(root, file));
  const added = new Map([[join(dist, 'THIRD-PARTY-NOTICES.txt'), noticesOf(root, built)]]);
  for (const [source, text] of declarationsOf(join(root, 'apps/library/index.ts'))) {
    added.set(join(dist, 'types', relative(root, source).replace(/\.ts$/, '.d.ts')), text);
  }
  for (const [path, text] of added) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const kept = [...built, ...added.keys()].map((path) => `!/${relative(dist, path).replaceAll(sep, '/')}`);
  writeFileSync(join(dist, '.npmignore'), ['*', '!*/', ...kept, ''].join('\n'));
}
