import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { UsageError } from '../../../shared/core/errors.js';
import type { Reply } from './reply.js';

const TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
  css: 'text/css; charset=utf-8',
  svg: 'image/svg+xml',
  woff2: 'font/woff2',
};

const FOLDER = '/assets/';
const FILE_NAME = /^[\w-]+\.(html|js|css|svg|woff2)$/;

/** Every path outside the assets is one of the page's own views. */
export async function pageOrAsset(path: string): Promise<Reply> {
  const name = path.startsWith(FOLDER) ? path.slice(FOLDER.length) : 'index.html';
  const extension = FILE_NAME.exec(name)?.[1];
  const file = extension && locate(name);
  if (!file) throw new UsageError('not_found', `The console has no file ${name}. In a checkout, run: npm run build`);
  return { status: 200, headers: { 'content-type': TYPES[extension] }, body: await readFile(file) };
}

/** Through `imports` in package.json, which leads to dist/console from the source and from a bundle alike. */
function locate(name: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(`#console/${name}`);
  } catch {
    return undefined;
  }
}
