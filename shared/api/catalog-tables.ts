import { digest } from '../core/digest.js';
import type { ItemKey } from '../core/ports/items.js';
import { parseMetadata, serializeMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { readLakeObject } from '../ledger/lake-objects.js';
import { NAMESPACE, readPointer, type Pointer } from '../table/catalog.js';
import { catalogError, jsonResponse, type HttpRequest, type HttpResponse } from './http.js';

/** Longer than any dataset's name. DynamoDB would refuse a much longer key, which would look like a fault. */
const MAX_NAME_LENGTH = 255;

/** From the catalog's own index and not the ledger, which the function then needs no right to read. */
export async function listTables(ctx: Context): Promise<HttpResponse> {
  const prefix = `${NAMESPACE}.`;
  const query = { table: 'catalog', index: 'namespace-identifier', hash: NAMESPACE, range: { prefix } } as const;
  const names: string[] = [];
  let cursor: ItemKey | undefined;
  do {
    const page = await ctx.items.query({ ...query, cursor });
    names.push(...page.items.map(({ identifier }) => String(identifier).slice(prefix.length)));
    cursor = page.cursor;
  } while (cursor);
  return jsonResponse({ identifiers: names.map((name) => ({ namespace: [NAMESPACE], name })) });
}

export async function tableExists(ctx: Context, name: string): Promise<HttpResponse> {
  return (await findPointer(ctx, name)) ? { status: 204 } : noSuchTable(name);
}

export async function loadTableResult(ctx: Context, name: string, request: HttpRequest): Promise<HttpResponse> {
  const snapshots = request.query.get('snapshots') ?? 'all';
  if (snapshots !== 'all' && snapshots !== 'refs') {
    return catalogError('BadRequestException', `snapshots is "${snapshots}". Give all or refs.`);
  }
  const pointer = await findPointer(ctx, name);
  if (!pointer) return noSuchTable(name);

  // Weak, because the same answer may travel compressed or not.
  const etag = `W/"${digest(pointer.location, snapshots)}"`;
  const known = request.headers['if-none-match']?.split(',').map((tag) => tag.trim());
  if (known?.includes(etag)) return { status: 304, headers: { etag } };

  const stored = await readLakeObject(ctx, pointer.location);
  // Spliced in, so that engines get the file's very bytes and a large one is not parsed for each query.
  const body = Buffer.concat([
    Buffer.from(`{"metadata-location":${JSON.stringify(pointer.location)},"config":{},"metadata":`),
    snapshots === 'all' ? stored : withReferencedSnapshots(stored),
    Buffer.from('}'),
  ]);
  return { status: 200, headers: { 'content-type': 'application/json', etag }, body };
}

function withReferencedSnapshots(stored: Uint8Array): Uint8Array {
  const metadata = parseMetadata(stored);
  const referenced = new Set(Object.values(metadata.refs).map((ref) => ref['snapshot-id']));
  const snapshots = metadata.snapshots.filter((snapshot) => referenced.has(snapshot['snapshot-id']));
  return serializeMetadata({ ...metadata, snapshots });
}

async function findPointer(ctx: Context, name: string): Promise<Pointer | undefined> {
  return name.length > MAX_NAME_LENGTH ? undefined : readPointer(ctx, name);
}

function noSuchTable(name: string): HttpResponse {
  return catalogError('NoSuchTableException', `Table does not exist: ${NAMESPACE}.${name}`);
}
