import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { EventBridgeBus } from '../../../shared/aws/eventbridge.js';

test('events go ten at a time with their stage, and an entry that is refused under HTTP 200 is a fault', async () => {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { Entries } = await json(request);
    const entry =
      requests.push(Entries) < 3 ? { EventId: 'e' } : { ErrorCode: 'InternalFailure', ErrorMessage: 'Oops' };
    response.end(JSON.stringify({ Entries: Entries.map(() => entry) }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const bus = new EventBridgeBus(
    { region: 'us-east-1', endpoint: `http://127.0.0.1:${server.address().port}`, credentials },
    'prod',
  );
  const events = Array.from({ length: 11 }, (_, at) => ({
    type: 'Date Complete',
    time: 5000,
    detail: { id: `${at}`, dataset: 'd' },
  }));
  await bus.send(events);
  expect(requests.map((entries) => entries.length)).toEqual([10, 1]);
  const Detail = '{"stage":"prod","id":"10","dataset":"d"}';
  expect(requests[1]).toEqual([{ Source: 'lakegate', DetailType: 'Date Complete', Time: 5, Detail }]);
  await expect(bus.send(events)).rejects.toMatchObject({
    code: 'eventbridge_failed',
    message: expect.stringContaining('Oops'),
  });
});
