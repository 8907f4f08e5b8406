import type { IncomingMessage } from 'node:http';
import { jsonResponse } from '../../../shared/api/http.js';
import { InfraError, UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import type { Context } from '../../../shared/ledger/context.js';
import { checkKeys, keysIn, dropFile } from '../../../shared/operations/deliveries/drop.js';
import { exportRejected } from '../../../shared/operations/evidence/export.js';
import { INPUTS, type Changes, type Dropped, type Input, type Reads, type Session } from '../api.js';
import { plainMessage } from '../inputs.js';
import { MAX_SAMPLE_BYTES, SAMPLE_TOO_LARGE } from '../sample-limit.js';
import { requireOwnPage, requireToken } from './guards.js';
import { CHANGES, READS } from './operations.js';
import { pageOrAsset, type Reply } from './reply.js';
import { keepSample } from './samples.js';

const API = '/api/';

const MAX_JSON_BYTES = MB;

export async function route(ctx: Context, session: Session, request: IncomingMessage): Promise<Reply> {
  const { method, url = '/' } = request;
  const [path, ...search] = url.split('?');
  // A form that is sent with a field left blank means no value, as a link without it does.
  const query = Object.fromEntries([...new URLSearchParams(search.join('?'))].filter(([, value]) => value !== ''));
  const name = path.startsWith(API) ? path.slice(API.length) : undefined;
  if (name === undefined && (method === 'GET' || method === 'HEAD')) return pageOrAsset(path);

  requireOwnPage(request);
  if (method !== 'GET') requireToken(request, session.token);
  if (method === 'GET' && name === 'export') return download(ctx, parseInput(name, query));
  if (method === 'GET' && isIn(READS, name)) return jsonResponse(await read(ctx, session, name, query));
  if (method === 'POST' && name === 'drop') return jsonResponse(await upload(ctx, parseInput(name, query), request));
  if (method === 'POST' && name === 'sample') {
    const bytes = await readBody(request, MAX_SAMPLE_BYTES, SAMPLE_TOO_LARGE);
    return jsonResponse(keepSample(parseInput(name, query).name, bytes));
  }
  if (method === 'POST' && isIn(CHANGES, name)) {
    return jsonResponse(await change(ctx, session, name, await readJson(request)));
  }
  throw new UsageError('not_found', `The console has no ${method} ${path}.`);
}

function isIn<Table extends object>(table: Table, name = ''): name is keyof Table & string {
  return Object.hasOwn(table, name);
}

function read<Name extends keyof Reads>(ctx: Context, session: Session, name: Name, given: unknown): Promise<unknown> {
  return READS[name](ctx, parseInput(name, given), session);
}

function change<Name extends keyof Changes>(
  ctx: Context,
  session: Session,
  name: Name,
  given: unknown,
): Promise<unknown> {
  return CHANGES[name](ctx, parseInput(name, given), session);
}

async function download(ctx: Context, { id }: Input<'export'>): Promise<Reply> {
  const { fileName, chunks } = await exportRejected(ctx, id);
  const headers = {
    'content-type': 'text/csv; charset=utf-8',
    'content-disposition': `attachment; filename="${fileName}"`,
  };
  return { status: 200, headers, chunks };
}

async function upload(ctx: Context, { dataset, name }: Input<'drop'>, request: IncomingMessage): Promise<Dropped> {
  const [key] = await keysIn(ctx, dataset, [name]);
  checkKeys([key]);
  try {
    return await dropFile(ctx, key, request);
  } catch (cause) {
    throw request.errored ? new InfraError('upload_broken', 'The upload broke off. Drop it again.', { cause }) : cause;
  }
}

function parseInput<Name extends keyof typeof INPUTS>(name: Name, given: unknown): Input<Name> {
  const { data, error } = INPUTS[name].safeParse(given, { error: plainMessage });
  if (!error) return data as Input<Name>;
  const faults = error.issues.map(
    ({ path, message }) => `${path.length > 0 ? `"${path.join('.')}"` : 'The input'} ${message}.`,
  );
  throw new UsageError('bad_input', faults.join(' '));
}

async function readBody(request: IncomingMessage, maxBytes: number, refusal: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  // It is read to its end in any case: breaking off would close the connection before the refusal is sent.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes) throw new UsageError('bad_input', refusal);
  return Buffer.concat(chunks);
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const body = await readBody(request, MAX_JSON_BYTES, 'The request is larger than 1 MB.');
  try {
    return JSON.parse(body.toString());
  } catch (cause) {
    throw new UsageError('bad_input', 'The request is not JSON.', { cause });
  }
}
