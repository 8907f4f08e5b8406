import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { serveConsole } from '../../../apps/console/server/console.js';
import { InfraError } from '../../../shared/core/errors.js';
import { memoryLake, type MemoryLake } from '../../support/memory/lake.js';
import { freePort } from '../../support/stack.js';

const CONTRACT = 'dataset: t\ncolumns:\n  - { name: id, type: int, max: 1000 }\n';

let lake: MemoryLake;
let port: number;
let token: string;
let stop: () => Promise<void>;

async function start() {
  stop = await serveConsole(lake.ctx, { port, actor: 'tester' });
  token = (await get('session')).json.token;
}

beforeEach(async () => {
  [lake, port] = await Promise.all([memoryLake(CONTRACT), freePort()]);
  await start();
});

afterEach(() => stop());

/** Not `fetch`, which tidies paths and will not send these headers. */
async function call(path: string, { method = 'GET', headers = {}, body = undefined } = {}) {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request({ host: '127.0.0.1', port, path, method, headers, agent: false }, resolve).on('error', reject).end(body);
  });
  const content = await text(response);
  const json = response.headers['content-type'] === 'application/json' ? JSON.parse(content) : undefined;
  return { status: response.statusCode, headers: response.headers, content, json };
}

const get = (name: string) => call(`/api/${name}`);

function post(name: string, input: unknown, headers: object = { 'x-lakegate-token': token }) {
  return call(`/api/${name}`, {
    method: 'POST',
    headers,
    body: typeof input === 'string' ? input : JSON.stringify(input),
  });
}

const refusalOf = ({ status, json }) => [status, json.error.code];

describe('guards', () => {
  it.each([
    { host: 'evil.example' },
    { host: '127.0.0.1.evil.example' },
    { origin: 'http://evil.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ])('refuses %j, even with the token', async (headers) => {
    const held = await lake.deliver('t/a.csv', 'id\nx\n');
    const read = await call('/api/session', { headers });
    const input = { action: 'retry', ids: [held.id] };
    const changed = await post('resolveQuarantined', input, { ...headers, 'x-lakegate-token': token });
    expect([read.status, changed.status, ...(await lake.states(held))]).toEqual([403, 403, 'quarantined']);
    expect(read.content).not.toContain(token);
  });

  it("needs this run's token for every change", async () => {
    const earlier = token;
    await stop();
    await start();
    for (const name of [
      'actOnDeliveries',
      'actOnDeadLetters',
      'resolveQuarantined',
      'resolveDeadLetters',
      'applyContract',
      'revertContract',
      'drop?dataset=t&name=a.csv',
    ]) {
      for (const headers of [{}, { 'x-lakegate-token': '' }, { 'x-lakegate-token': earlier }]) {
        expect(refusalOf(await post(name, {}, headers))).toEqual([403, 'forbidden']);
      }
      expect(refusalOf(await get(name))).toEqual([404, 'not_found']);
    }
    expect(lake.ctx.queues.messages(lake.ctx.settings.queues.ingest)).toEqual([]);
  });

  it('serves the page at any view, unframable and kept to its origin', async () => {
    const { status, content, headers } = await call('/tables/t/rows?x=1', {
      headers: { 'sec-fetch-site': 'cross-site' },
    });
    expect([status, content]).toEqual([200, expect.stringContaining('/assets/main.js')]);
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|:/);
    expect(headers).toMatchObject({ 'x-frame-options': 'DENY', 'x-content-type-options': 'nosniff' });
  });

  it.each(['/assets/../cli.js', '/assets/..%2fcli.js', '/assets/none.js', '/api/constructor'])(
    'has no %s',
    async (path) => {
      expect(refusalOf(await call(path))).toEqual([404, 'not_found']);
    },
  );
});

describe('routes', () => {
  it('takes a file from its upload to its release', async () => {
    expect((await post('drop?dataset=t&name=a.csv', 'id\n1\n2000\n')).json.key).toBe('t/a.csv');
    await lake.settle();
    const [{ id }] = (await get('deliveries?state=quarantined&rule=max')).json.deliveries;
    expect((await get('deliveries?state=loaded')).json.deliveries).toEqual([]);
    expect((await get('status?days=1')).json.attention).toMatchObject([{ kind: 'quarantined', delivery: id }]);
    expect((await get(`excerpts?id=${id}`)).json[0].rows[1]).toMatchObject({ line: 3, problems: [{ cell: 0 }] });
    const exported = await get(`export?id=${id}`);
    expect(exported.headers['content-disposition']).toBe('attachment; filename="a.rejected.csv"');
    expect(exported.content).toMatch(/^3,max,.*,2000/m);

    const release = { action: 'release', ids: [id] };
    expect(refusalOf(await post('resolveQuarantined', { ...release, reason: ' ' }))).toEqual([400, 'reason_needed']);
    await post('resolveQuarantined', { ...release, reason: 'agreed' });
    await lake.settle();
    const { delivery } = (await get(`delivery?id=${id}`)).json;
    expect(delivery.timeline).toContainEqual(expect.objectContaining({ actor: 'tester', note: 'agreed' }));
    expect((await get('rows?name=t')).json.rows).toEqual([[1], [2000]]);
  });

  it('changes none of several files when one is in the wrong state', async () => {
    const both = [await lake.deliver('t/a.csv', 'id\nx\n'), await lake.deliver('t/b.csv', 'id\n1\n')];
    const answer = await post('resolveQuarantined', { action: 'discard', ids: both.map(({ id }) => id), reason: 'x' });
    expect(refusalOf(answer)).toEqual([409, 'wrong_state']);
    expect(await lake.states(...both)).toEqual(['quarantined', 'loaded']);
  });

  it('pages rows across files, at any version and under a filter', async () => {
    const ids = Array.from({ length: 200 }, (_, id) => id);
    const first = await lake.deliver('t/a.csv', `id\n${ids.slice(0, 70).join('\n')}`);
    await lake.deliver('t/b.csv', `id\n${ids.slice(70).join('\n')}`);
    const one = (await get('rows?name=t')).json;
    const two = (await get(`rows?name=t&offset=${one.next}`)).json;
    expect([[...one.rows, ...two.rows].flat(), two.previous, two.next]).toEqual([ids, 0, undefined]);
    expect((await get(`rows?name=t&snapshot=${first.snapshotId}&where=id%3E67`)).json.rows).toEqual([[68], [69]]);
    expect((await get('history?name=t')).json.map(({ total }) => total.rows)).toEqual([200, 70]);
    expect((await get('tables')).json).toMatchObject([{ name: 't', rows: 200 }]);
  });

  it("changes a table's own contract, and only on apply", async () => {
    const wider = { name: 't', text: CONTRACT.replace('1000', '9000') };
    expect((await post('diffContract', wider)).json.changes).toHaveLength(1);
    expect((await get('contract?name=t')).json.text).toBe(CONTRACT);
    const other = { name: 't', text: CONTRACT.replace('dataset: t', 'dataset: u') };
    expect(refusalOf(await post('applyContract', other))).toEqual([400, 'other_dataset']);
    await post('applyContract', wider);
    expect((await get('contract?name=t')).json.text).toBe(wider.text);
  });

  it('refuses an edit of a contract that has moved, and reverts one', async () => {
    const { version } = (await get('contract?name=t')).json;
    const edit = (max: string) => ({ name: 't', text: CONTRACT.replace('1000', max), ifVersion: version });
    expect((await post('applyContract', edit('2000'))).json.version).toBe(version + 1);
    for (const route of ['diffContract', 'applyContract']) {
      expect(refusalOf(await post(route, edit('3000')))).toEqual([409, 'contract_changed']);
    }
    const revert = { name: 't', to: version, ifVersion: version + 1 };
    await post('revertContract', { ...revert, dryRun: true });
    expect((await get('contract?name=t')).json.text).toBe(edit('2000').text);
    await post('revertContract', revert);
    expect((await get('contractHistory?name=t')).json[0]).toMatchObject({ version: version + 2, revertedTo: version });
  });

  it('shows every dead letter to two readers at once, and discards the chosen one', async () => {
    const { queues, settings } = lake.ctx;
    await queues.send(settings.queues.deadLetter, ['one', 'two']);
    const receive = queues.receive.bind(queues);
    vi.spyOn(queues, 'receive').mockImplementation(
      (...args) => new Promise((done) => setTimeout(done, 20, receive(...args))),
    );
    const lists = await Promise.all([get('deadLetters'), get('deadLetters')]);
    expect(lists.map(({ json }) => json.letters.length)).toEqual([2, 2]);
    const { id } = lists[0].json.letters.find(({ body }) => body === 'one');
    await post('resolveDeadLetters', { action: 'discard', ids: [id], reason: 'noise' });
    expect((await get('deadLetters')).json.letters).toMatchObject([{ body: 'two' }]);
  });

  it('tells bad input from a missing thing and from an outage', async () => {
    expect((await get('status?days=0')).json.error.message).toBe('"days" must be 1 or more.');
    expect(refusalOf(await post('applyContract', '{'))).toEqual([400, 'bad_input']);
    expect((await post('applyContract', ' '.repeat(2e6))).json.error.message).toContain('larger than 1 MB');
    expect(refusalOf(await post('drop?dataset=none&name=a.csv', 'id\n'))).toEqual([400, 'unknown_dataset']);
    expect(refusalOf(await get('table?name=none'))).toEqual([404, 'unknown_table']);
    vi.spyOn(lake.ctx.queues, 'depth').mockRejectedValue(new InfraError('sqs', 'SQS is down'));
    expect(refusalOf(await get('status'))).toEqual([503, 'sqs']);
  });
});
