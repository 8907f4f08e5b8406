// The reading half of Iceberg's REST catalog specification (open-api/rest-catalog-open-api.yaml).
import { messageOf } from '../core/errors.js';
import type { Context } from '../ledger/context.js';
import { NAMESPACE } from '../table/catalog.js';
import { listTables, loadTableResult, tableExists } from './catalog-tables.js';
import {
  catalogError,
  faultResponse,
  jsonResponse,
  type HttpHandler,
  type HttpRequest,
  type HttpResponse,
} from './http.js';

/** Where engines find the tables' files. */
interface Storage {
  region: string;
  /** Default: AWS's own for the region. */
  endpoints?: { s3?: string };
}

interface Call {
  ctx: Context;
  storage: Storage;
  request: HttpRequest;
  /** The values of the route's placeholders. */
  params: Record<string, string>;
}

type Route = (call: Call) => HttpResponse | Promise<HttpResponse>;

/** Spelled as the config response lists them. This catalog has no prefix. */
const ENDPOINTS: Record<string, Route> = {
  'GET /v1/{prefix}/namespaces': ({ request }) => listNamespaces(request.query.get('parent')),
  'GET /v1/{prefix}/namespaces/{namespace}': () => jsonResponse({ namespace: [NAMESPACE], properties: {} }),
  'HEAD /v1/{prefix}/namespaces/{namespace}': () => ({ status: 204 }),
  'GET /v1/{prefix}/namespaces/{namespace}/tables': ({ ctx }) => listTables(ctx),
  'GET /v1/{prefix}/namespaces/{namespace}/tables/{table}': ({ ctx, params, request }) =>
    loadTableResult(ctx, params.table, request),
  'HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}': ({ ctx, params }) => tableExists(ctx, params.table),
};

const ROUTES: Record<string, Route> = {
  ...ENDPOINTS,
  'GET /v1/config': ({ storage }) =>
    jsonResponse({ defaults: storageProperties(storage), overrides: {}, endpoints: Object.keys(ENDPOINTS) }),
  // Clients that predate `endpoints` report each scan, and would log a warning for each refusal. Reports are not kept.
  'POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/metrics': () => ({ status: 204 }),
  'POST /v1/oauth/tokens': () => jsonResponse({ error: 'unsupported_grant_type', error_description: NO_TOKENS }, 400),
};

const NO_TOKENS = 'This catalog issues no tokens. Remove the OAuth settings; on AWS, sign requests with SigV4.';
const READ_ONLY =
  'This catalog is read-only: only Lakegate writes its tables. To change rows, deliver a file to the raw zone. ' +
  'To create or alter a table: lakegate contract apply';

export function restCatalog(ctx: Context, storage: Storage): HttpHandler {
  return async (request) => {
    const response = await answer(ctx, storage, request).catch((error: unknown) => {
      ctx.log.error('A catalog request failed', {
        method: request.method,
        path: request.path,
        error: messageOf(error),
      });
      return faultResponse(error);
    });
    return request.method === 'HEAD' ? { status: response.status } : response;
  };
}

async function answer(ctx: Context, storage: Storage, request: HttpRequest): Promise<HttpResponse> {
  const { method, path } = request;
  const segments = decodePath(path);
  if (!segments) return catalogError('BadRequestException', `The path ${path} is not validly percent-encoded.`);
  for (const [endpoint, route] of Object.entries(ROUTES)) {
    const params = match(endpoint, method, segments);
    if (!params) continue;
    if ('namespace' in params && params.namespace !== NAMESPACE) return noSuchNamespace(params.namespace);
    return route({ ctx, storage, request, params });
  }
  if (method !== 'GET' && method !== 'HEAD') return catalogError('ForbiddenException', READ_ONLY);
  const message = `This Iceberg REST catalog has no route ${method} ${path}. GET /v1/config lists those it has.`;
  return catalogError('NotFoundException', message);
}

function decodePath(path: string): string[] | undefined {
  try {
    return path.split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}

function match(endpoint: string, method: string, segments: string[]): Call['params'] | undefined {
  const [routeMethod, ...parts] = endpoint.replace('/{prefix}', '').split(/ ?\//);
  if (routeMethod !== method || parts.length !== segments.length) return undefined;
  const params: Call['params'] = {};
  for (const [at, part] of parts.entries()) {
    if (part.startsWith('{')) params[part.slice(1, -1)] = segments[at];
    else if (part !== segments[at]) return undefined;
  }
  return params;
}

function listNamespaces(parent: string | null): HttpResponse {
  if (!parent) return jsonResponse({ namespaces: [[NAMESPACE]] });
  return parent === NAMESPACE ? jsonResponse({ namespaces: [] }) : noSuchNamespace(parent);
}

function noSuchNamespace(name: string): HttpResponse {
  const dotted = name.replaceAll('\x1f', '.');
  return catalogError('NoSuchNamespaceException', `Namespace does not exist: ${dotted}. The only one is ${NAMESPACE}.`);
}

/** pyiceberg and Java name the region differently. No credentials are given out: each reader brings its own. */
function storageProperties({ region, endpoints }: Storage): Record<string, string> {
  return {
    's3.region': region,
    'client.region': region,
    ...(endpoints?.s3 && { 's3.endpoint': endpoints.s3, 's3.path-style-access': 'true' }),
  };
}
