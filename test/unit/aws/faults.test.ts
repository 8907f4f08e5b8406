import { createServer, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeStack } from '../../../apps/local/resources.js';
import { connectionOf } from '../../../apps/local/stack-file.js';
import { InfraError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { createContext } from '../../../shared/runtime/context.js';
import { withGlue } from '../../../shared/runtime/glue.js';
import { closeServer, listenOnLoopback } from '../../../shared/runtime/loopback.js';
import { freePort } from '../../support/stack.js';

type Reply = (response: ServerResponse) => unknown;

/** The real adapters, against a server that gives these replies in turn and then repeats the last. */
async function scripted(replies: Reply[], timeoutMs = 10_000) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => Buffer.alloc(0));
    requests.push({ method: request.method, url: request.url, headers: request.headers, body });
    replies[Math.min(requests.length, replies.length) - 1](response);
  });
  const port = await freePort();
  await listenOnLoopback(server, port);
  onTestFinished(() => closeServer(server));
  const connection = connectionOf(describeStack(port, 'test'));
  connection.endpoints.dynamodb = connection.endpoints.s3;
  connection.endpoints.glue = connection.endpoints.s3;
  const ctx = withGlue(createContext({ ...connection, timeoutMs }), { ...connection, glueDatabase: 'db' });
  return { ...ctx, requests, sent: (at) => JSON.parse(requests[at].body) };
}

const xml =
  (body: string, status = 200) =>
  (response) =>
    response.writeHead(status).end(body);
const json = (body: object, status = 200) => xml(JSON.stringify(body), status);
const failure = (type: string, fields = {}) => json({ __type: `x#${type}`, message: 'scripted', ...fields }, 400);
const cancelled = (Code) =>
  failure('TransactionCanceledException', { CancellationReasons: [{ Code: 'None' }, { Code }] });
const halfBody: Reply = (response) => response.writeHead(200, { 'content-length': 10 }).write('{"a":');
const ref = { bucket: 'bucket', key: 'key' };

async function expectFault(work: Promise<unknown>, message: RegExp) {
  await expect(work).rejects.toThrow(InfraError);
  await expect(work).rejects.toThrow(message);
}

describe('Glue', () => {
  const name = { format: 'delta', table: 'orders' } as const;
  const entry = { location: 's3://lake/orders', columns: [], parameters: {} };

  it('updates on the version that was read, and archives nothing', async () => {
    const { glue, sent } = await scripted([json({}), failure('ConcurrentModificationException')]);
    expect([await glue.put(name, entry, '4'), await glue.put(name, entry, '4')]).toEqual(['written', 'conflict']);
    expect(sent(0)).toMatchObject({ DatabaseName: 'db_delta', VersionId: '4', SkipArchive: true });
  });

  it("fits comments into Glue's limits", async () => {
    const { glue, sent } = await scripted([json({})]);
    const columns = [{ name: 'a', type: 'int', comment: `Two\nlines ${'é'.repeat(300)}` }];
    await glue.put(name, { ...entry, comment: 'Orders', columns }, undefined);
    const { TableInput } = sent(0);
    expect(TableInput).toMatchObject({ Description: 'Orders', Parameters: { comment: 'Orders' } });
    expect(TableInput.StorageDescriptor.Columns[0].Comment).toBe(`Two lines ${'é'.repeat(121)}...`);
  });

  it('tells a lost creation from a missing database', async () => {
    const { glue } = await scripted([failure('AlreadyExistsException'), failure('EntityNotFoundException')]);
    expect(await glue.put(name, entry, undefined)).toBe('conflict');
    await expectFault(glue.put(name, entry, undefined), /Glue could not write db_delta.orders: EntityNotFound/);
  });
});

describe('S3', () => {
  it('reports a racing conditional write, and a retry that meets its own object, as conflicts', async () => {
    const error = (code: string, status: number) => xml(`<Error><Code>${code}</Code></Error>`, status);
    const replies = [
      error('ConditionalRequestConflict', 409),
      error('InternalError', 500),
      error('PreconditionFailed', 412),
    ];
    const { objects, requests } = await scripted([...replies, error('AccessDenied', 403)]);
    const putIf = () => objects.putIf(ref, Buffer.from('x'), 'absent');
    expect([await putIf(), await putIf()]).toEqual(['conflict', 'conflict']);
    expect(requests.map(({ headers }) => headers['if-none-match'])).toEqual(['*', '*', '*']);
    await expectFault(putIf(), /AccessDenied/);
  });

  it('throws when no answer comes', async () => {
    const { objects } = await scripted([() => {}], 50);
    await expectFault(objects.get(ref), /S3 could not read s3:\/\/bucket\/key: .*(Timeout|timed out)/);
  });

  it('throws when a body stalls', async () => {
    const { objects } = await scripted([halfBody], 300);
    await expectFault(buffer(objects.stream(ref)), /past byte 5 of 10: timed out/);
  });

  it('does not take a slow consumer for a stall', async () => {
    const { objects } = await scripted([(response) => response.end('abc')], 300);
    let received = 0;
    for await (const chunk of objects.stream(ref)) received += await sleep(400, chunk.length);
    expect(received).toBe(3);
  });

  it('throws when a body is cut short', async () => {
    const { objects } = await scripted([(response) => halfBody(response) && response.socket.end()]);
    await expectFault(objects.get(ref), /of 10/);
  });

  it('throws when the range is ignored', async () => {
    const { objects } = await scripted([(response) => response.end('the whole object')]);
    await expectFault(objects.get(ref, { start: 0, end: 4 }), /asked for bytes=0-3, and was offered 16/);
  });

  it.each([
    ['NoSuchBucket', 404],
    ['AccessDenied', 403],
  ])('does not take %s for a missing object', async (code, status) => {
    const { objects } = await scripted([xml(`<Error><Code>${code}</Code></Error>`, status)]);
    await expectFault(objects.get(ref), new RegExp(`${code} \\(HTTP ${status}\\)`));
  });

  it('reports a key that could not be deleted', async () => {
    const error = '<Error><Key>b</Key><Code>AccessDenied</Code></Error>';
    const { objects } = await scripted([xml(`<DeleteResult>${error}</DeleteResult>`)]);
    await expectFault(objects.delete('bucket', ['a', 'b']), /AccessDenied for b/);
  });

  it('copies the exact version', async () => {
    const { objects, requests } = await scripted([xml('<CopyObjectResult><ETag>e</ETag></CopyObjectResult>')]);
    await objects.copy({ bucket: 'bucket', key: 'a b/c?', versionId: 'v+1' }, ref);
    expect(requests[0].headers['x-amz-copy-source']).toBe('bucket/a%20b/c%3F?versionId=v%2B1');
  });

  it.each([
    ['list', 'Contents'],
    ['listVersions', 'Version'],
  ])('%s asks for encoded keys, and resumes after the decoded one', async (method, tag) => {
    const encoded = 'a+b%2B%01%0D%C3%A9';
    const entry = `<${tag}><Key>${encoded}</Key><LastModified>2026-10-05T00:00:00Z</LastModified></${tag}>`;
    const heading = `<EncodingType>url</EncodingType><IsTruncated>true</IsTruncated><NextKeyMarker>${encoded}</NextKeyMarker>`;
    const { objects, requests } = await scripted([xml(`<Result>${heading}${entry}</Result>`)]);
    const page = await objects[method]('bucket', '');
    await objects[method]('bucket', '', { cursor: page.cursor });
    const query = new URLSearchParams(requests[1].url.split('?')[1]);
    expect(page.objects[0].key).toBe('a b+\x01\ré');
    expect(query.get('start-after') ?? query.get('key-marker')).toBe('a b+\x01\ré');
    expect(query.get('encoding-type')).toBe('url');
  });

  it('takes a delete marker, and no other 405, for a missing object', async () => {
    const marker: Reply = (response) => response.writeHead(405, { 'x-amz-delete-marker': 'true' }).end();
    const { objects } = await scripted([marker, xml('', 405)]);
    expect(await objects.head({ ...ref, versionId: 'v' })).toBeUndefined();
    await expectFault(objects.head({ ...ref, versionId: 'v' }), /HTTP 405/);
  });

  it('says how to bring back an archived object', async () => {
    const error = (code: string) => xml(`<Error><Code>${code}</Code></Error>`, 403);
    const { objects } = await scripted([error('InvalidObjectState'), error('ObjectNotInActiveTierError')]);
    await expectFault(objects.get({ ...ref, versionId: 'v' }), /key \(version v\) is archived. Restore it/);
    await expectFault(objects.copy(ref, ref), /key is archived. Restore it/);
  });

  it('names expired credentials, even where the answer has no body', async () => {
    const expired = xml('<Error><Code>ExpiredToken</Code><Message>Expired.</Message></Error>', 400);
    const { objects } = await scripted([expired, xml('', 400)]);
    await expectFault(objects.get(ref), /Renew the AWS credentials/);
    await expectFault(objects.head(ref), /\(HTTP 400\) gives no reason. The AWS credentials may have expired/);
  });

  it('does not take an error inside a 200 for a finished copy', async () => {
    const { objects } = await scripted([xml('<Error><Code>InternalError</Code></Error>')]);
    await expectFault(objects.copy(ref, ref), /InternalError/);
  });

  it('never completes an upload with a failed part, and aborts it without throwing', async () => {
    const { objects, requests } = await scripted([
      xml('<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>'),
      xml('<Error><Code>AccessDenied</Code></Error>', 403),
    ]);
    const sink = objects.upload(ref);
    await sink.write(Buffer.alloc(9 * MB));
    await expectFault(sink.close(), /AccessDenied/);
    await sink.abort();
    expect(requests.map(({ method }) => method)).toEqual(['POST', 'PUT', 'DELETE']);
  });

  it('makes the writer of an upload wait for a slow S3, and aborts only after the part in flight', async () => {
    let answerPart;
    const { objects, requests } = await scripted([
      xml('<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>'),
      (response) => (answerPart = () => response.writeHead(200, { etag: '"e"' }).end()),
      xml(''),
    ]);
    const sink = objects.upload(ref);
    let written = 0;
    const writing = (async () => {
      for (; written < 100; written++) await sink.write(Buffer.alloc(MB));
    })().catch((error) => error.message);
    await expect.poll(() => answerPart).toBeDefined();
    expect(written).toBeLessThan(20);
    const aborting = sink.abort();
    answerPart();
    await aborting;
    expect(await writing).toMatch(/the upload was aborted/);
    await expect(sink.close()).rejects.toThrow(/the upload was aborted/);
    expect(requests.map(({ method }) => method)).toEqual(['POST', 'PUT', 'DELETE']);
  });
});

describe('SQS', () => {
  const failed = (SenderFault) => json({ Failed: [{ Id: '1', Code: 'Refused', SenderFault }] });

  it('resends only the failed part of a batch', async () => {
    const { queues, settings, sent } = await scripted([failed(false), json({})]);
    await queues.send(settings.queues.ingest, ['a', 'b', 'c']);
    expect(sent(1).Entries).toEqual([{ Id: '1', MessageBody: 'b' }]);
  });

  it.each([
    [true, 1],
    [false, 4],
  ])('throws when a message stays refused (sender at fault: %s)', async (fault, sends) => {
    const { queues, settings, requests } = await scripted([failed(fault)]);
    await expectFault(queues.send(settings.queues.ingest, ['a', 'b']), /1 of 2 messages were refused/);
    expect(requests).toHaveLength(sends);
  });
});

describe('DynamoDB', () => {
  const write = { kind: 'put', table: 'ledger', item: { pk: 'a', sk: '-' } } as const;

  it('throws when a body stalls', async () => {
    const { items } = await scripted([halfBody], 100);
    await expectFault(items.get('ledger', write.item), /timed out|Timeout/);
  });

  it('asks again for unprocessed keys, consistently', async () => {
    const [a, b] = ['a', 'b'].map((pk) => ({ pk: { S: pk } }));
    const { items, sent } = await scripted([
      json({ Responses: { 'lakegate-ledger': [a] }, UnprocessedKeys: { 'lakegate-ledger': { Keys: [b] } } }),
      json({ Responses: { 'lakegate-ledger': [b] } }),
    ]);
    expect(await items.getMany('ledger', [{ pk: 'a' }, { pk: 'b' }])).toEqual([{ pk: 'a' }, { pk: 'b' }]);
    expect(sent(1).RequestItems['lakegate-ledger']).toEqual({ Keys: [b], ConsistentRead: true });
  });

  it('calls a race with another transaction a conflict', async () => {
    const { items } = await scripted([cancelled('TransactionConflict'), failure('TransactionConflictException')]);
    expect(await items.transact([write], 'token')).toBe('conflict');
    expect(await items.write(write)).toBe('conflict');
  });

  it('resends the same transaction while it is in progress or throttled', async () => {
    const replies = [failure('TransactionInProgressException'), cancelled('ThrottlingError'), json({})];
    const { items, sent } = await scripted(replies);
    expect(await items.transact([write], 'token')).toBe('written');
    expect(sent(2)).toEqual({ ...sent(0), ClientRequestToken: 'token' });
  });

  it('tells a write that is invalid from a fault that may pass', async () => {
    const replies = [failure('ValidationException'), cancelled('ValidationError'), failure('AccessDeniedException')];
    const { items } = await scripted(replies);
    await expect(items.write(write)).rejects.toMatchObject({ code: 'invalid_write' });
    await expect(items.transact([write], 'token')).rejects.toMatchObject({ code: 'invalid_write' });
    await expect(items.transact([write], 'token')).rejects.toMatchObject({ code: 'dynamodb_failed' });
  });

  it('calls no other cancellation a conflict', async () => {
    const { items } = await scripted([cancelled('ValidationError')]);
    await expectFault(items.transact([write], 'token'), /TransactionCanceledException/);
  });
});
