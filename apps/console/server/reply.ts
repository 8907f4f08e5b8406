import { readFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { pipeline } from 'node:stream/promises';
import { jsonResponse, type HttpResponse } from '../../../shared/api/http.js';
import { InfraError, messageOf, ObjectGoneError, UsageError } from '../../../shared/core/errors.js';
import type { Logger } from '../../../shared/core/ports/system.js';
import type { Refusal } from '../api.js';

export interface Reply extends HttpResponse {
  /** In place of a body that may be large. */
  chunks?: AsyncIterable<string>;
}

const USAGE_STATUSES: Record<string, number> = {
  forbidden: 403,
  not_found: 404,
  unknown_delivery: 404,
  unknown_table: 404,
  wrong_state: 409,
  contract_changed: 409,
};

const TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
  css: 'text/css; charset=utf-8',
  svg: 'image/svg+xml',
  woff2: 'font/woff2',
};

const FOLDER = '/assets/';
const FILE_NAME = /^[\w-]+\.(html|js|css|svg|woff2)$/;

export async function send(response: ServerResponse, { status, headers, body, chunks }: Reply): Promise<void> {
  response.writeHead(status, headers);
  if (chunks) await pipeline(chunks, response);
  else response.end(body);
}

export function refusalOf(error: unknown, log: Logger): Reply {
  if (error instanceof UsageError) return refusal(error, USAGE_STATUSES[error.code] ?? 400);
  if (error instanceof ObjectGoneError) return refusal(error, 410);
  if (error instanceof InfraError) return refusal(error, 503);
  log.error('The console failed', { error: (error instanceof Error && error.stack) || messageOf(error) });
  return refusal({ code: 'bug', message: `This is a bug in Lakegate: ${messageOf(error)}` }, 500);
}

function refusal({ code, message }: Refusal['error'], status: number): Reply {
  return jsonResponse({ error: { code, message } } satisfies Refusal, status);
}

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
