import { beforeAll, expect, it } from 'vitest';
import { restCatalog } from '../../../shared/api/rest-catalog.js';
import { InfraError } from '../../../shared/core/errors.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryContext } from '../../support/memory/context.js';
import { memoryLake, patched, type MemoryLake } from '../../support/memory/lake.js';

const contract = (name: string) => `dataset: ${name}\ncolumns:\n  - { name: id, type: int }\n`;
const TABLES = '/v1/namespaces/lake/tables';
let lake: MemoryLake;

async function ask(method: string, url: string, { headers = {}, ctx = lake.ctx, endpoints = {} } = {}) {
  const [path, query] = url.split('?');
  const handler = restCatalog(ctx, { region: 'eu-west-1', endpoints });
  const { body, ...response } = await handler({ method, path, query: new URLSearchParams(query), headers });
  return { ...response, json: body && JSON.parse(Buffer.from(body).toString()) };
}

beforeAll(async () => {
  lake = await memoryLake(contract('orders'));
  await lake.apply(contract('empty-one'));
  await lake.deliver('orders/1.csv', 'id\n1\n');
  await tagVersion(lake.ctx, 'orders', 'first');
  await lake.deliver('orders/2.csv', 'id\n2\n');
  await lake.deliver('orders/3.csv', 'id\n3\n');
});

it('lists only reading endpoints in its config, and serves each of them', async () => {
  const { endpoints } = (await ask('GET', '/v1/config?warehouse=any')).json;
  expect(endpoints).toHaveLength(6);
  for (const endpoint of endpoints) {
    const concrete = endpoint.replace('/{prefix}', '').replace('{namespace}', 'lake').replace('{table}', 'orders');
    const [method, path] = concrete.split(' ');
    expect([method, (await ask(method, path)).status]).toBeOneOf([
      ['GET', 200],
      ['HEAD', 204],
    ]);
  }
});

it('tells engines where the files are', async () => {
  const region = { 's3.region': 'eu-west-1', 'client.region': 'eu-west-1' };
  expect((await ask('GET', '/v1/config')).json.defaults).toEqual(region);
  const local = await ask('GET', '/v1/config', { endpoints: { s3: 'http://127.0.0.1:4600' } });
  expect(local.json.defaults).toEqual({
    ...region,
    's3.endpoint': 'http://127.0.0.1:4600',
    's3.path-style-access': 'true',
  });
});

it('has one namespace with nothing under it, even before the first table', async () => {
  const ctx = memoryContext();
  expect((await ask('GET', '/v1/namespaces?parent=', { ctx })).json).toEqual({ namespaces: [['lake']] });
  expect((await ask('GET', '/v1/namespaces?parent=lake', { ctx })).json).toEqual({ namespaces: [] });
  expect((await ask('GET', '/v1/namespaces/lake', { ctx })).json).toEqual({ namespace: ['lake'], properties: {} });
  expect((await ask('GET', TABLES, { ctx })).json).toEqual({ identifiers: [] });
});

it('lists every table, over several pages of the index', async () => {
  const ctx = patched(lake.ctx, 'items', 'query', (real, query) => real({ ...query, limit: 1 }));
  expect((await ask('GET', TABLES, { ctx })).json.identifiers).toEqual([
    { namespace: ['lake'], name: 'empty-one' },
    { namespace: ['lake'], name: 'orders' },
  ]);
});

it('gives the current metadata, or only the snapshots that have a name', async () => {
  const { location, metadata } = await loadTable(lake.ctx, 'orders');
  expect((await ask('GET', `${TABLES}/%6Frders`)).json).toEqual({
    'metadata-location': location,
    metadata,
    config: {},
  });
  const [first, , third] = metadata.snapshots;
  const named = await ask('GET', `${TABLES}/orders?snapshots=refs`);
  expect(named.json.metadata).toEqual({ ...metadata, snapshots: [first, third] });
});

it('answers 304 until the table changes', async () => {
  const url = `${TABLES}/empty-one`;
  const headers = { 'if-none-match': (await ask('GET', url)).headers.etag };
  expect(await ask('GET', url, { headers })).toMatchObject({ status: 304, json: undefined });
  expect((await ask('GET', `${url}?snapshots=refs`, { headers })).status).toBe(200);
  await lake.deliver('empty-one/1.csv', 'id\n1\n');
  expect((await ask('GET', url, { headers })).json.metadata.snapshots).toHaveLength(1);
});

it.each([
  ['/v1/namespaces/other', 404, 'NoSuchNamespaceException', 'other'],
  ['/v1/namespaces/lake%1Fdeep/tables/orders', 404, 'NoSuchNamespaceException', 'lake.deep'],
  ['/v1/namespaces?parent=other', 404, 'NoSuchNamespaceException', 'other'],
  [`${TABLES}/missing`, 404, 'NoSuchTableException', 'lake.missing'],
  [`${TABLES}/${'x'.repeat(3000)}`, 404, 'NoSuchTableException', 'lake.x'],
  [`${TABLES}/orders?snapshots=some`, 400, 'BadRequestException', 'all or refs'],
  [`${TABLES}/%E0%A4`, 400, 'BadRequestException', 'percent-encoded'],
  ['/', 404, 'NotFoundException', '/v1/config'],
])('gives the error body of the specification (%#)', async (url, code, type, text) => {
  const error = { code, type, message: expect.stringContaining(text) };
  expect(await ask('GET', url)).toMatchObject({ status: code, json: { error } });
});

it('answers HEAD without a body', async () => {
  expect(await ask('HEAD', `${TABLES}/missing`)).toEqual({ status: 404 });
  expect(await ask('HEAD', '/v1/namespaces/other')).toEqual({ status: 404 });
});

it.each([
  ['POST', '/v1/namespaces'],
  ['DELETE', '/v1/namespaces/lake'],
  ['POST', TABLES],
  ['POST', `${TABLES}/orders`],
  ['DELETE', `${TABLES}/orders?purgeRequested=true`],
  ['POST', '/v1/tables/rename'],
  ['POST', '/v1/transactions/commit'],
])('refuses %s %s', async (method, url) => {
  const error = { code: 403, type: 'ForbiddenException', message: expect.stringMatching(/read-only.*raw zone/) };
  expect(await ask(method, url)).toMatchObject({ status: 403, json: { error } });
});

it('takes scan reports, and explains that it has no tokens', async () => {
  expect((await ask('POST', `${TABLES}/orders/metrics`)).status).toBe(204);
  expect((await ask('POST', '/v1/oauth/tokens')).json.error_description).toContain('SigV4');
});

it.each([
  [new InfraError('dynamodb', 'role secret-name was throttled'), 503],
  [new TypeError('secret-name is not a function'), 500],
])('logs a fault, and never passes it off as a missing table (%#)', async (fault, status) => {
  const logged = [];
  const failing = patched(lake.ctx, 'items', 'get', () => Promise.reject(fault));
  const ctx = { ...failing, log: { ...failing.log, error: (_, fields) => logged.push(fields.error) } };
  const { json } = await ask('GET', `${TABLES}/orders`, { ctx });
  expect(json.error).toMatchObject({ code: status, message: expect.not.stringContaining('secret-name') });
  expect(logged).toEqual([fault.message]);
});
