import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { LOCAL_CREDENTIALS } from '../../../apps/local/stack-file.js';
import { S3Objects } from '../../../shared/aws/s3.js';
import { MB } from '../../../shared/core/limits.js';
import { dropFile } from '../../../shared/operations/deliveries/drop.js';
import { closeServer, listenOnLoopback } from '../../../shared/runtime/loopback.js';
import { chunksOf } from '../../support/bytes.js';
import { memoryContext } from '../../support/memory/context.js';
import { freePort } from '../../support/stack.js';

it.each([
  [10, [true]],
  [9 * MB, [true, true]],
])('sends the checksum that Object Lock requires with each part of a drop of %i bytes', async (size, expected) => {
  const checked: boolean[] = [];
  const server = createServer(async (request, response) => {
    const digest = createHash('md5')
      .update(await buffer(request))
      .digest('base64');
    if (request.method === 'PUT') checked.push(request.headers['content-md5'] === digest);
    response.writeHead(200, { etag: '"e"', 'last-modified': new Date().toUTCString() });
    response.end(request.method === 'POST' ? '<Result><UploadId>u</UploadId></Result>' : '');
  });
  const port = await freePort();
  await listenOnLoopback(server, port);
  onTestFinished(() => closeServer(server));
  const endpoint = `http://127.0.0.1:${port}`;
  const objects = new S3Objects({ region: 'us-east-1', endpoint, credentials: LOCAL_CREDENTIALS });
  await dropFile({ ...memoryContext(), objects }, 'orders/a.csv', chunksOf(Buffer.alloc(size, 'a')));
  expect(checked).toEqual(expected);
});
