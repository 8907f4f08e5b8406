import { expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { listDeadLetters, replayDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { memoryLake, OPERATOR, patched } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

it.each([
  ['stock/day=1 final.csv', 'stock/day%3D1+final.csv'],
  ['stock/a+b.csv', 'stock/a+b.csv'],
])('links the failed delivery of %s to an EventBridge event that calls it %s', async (key, reportedKey) => {
  const lake = await memoryLake(stock());
  const upload = await lake.upload(key, csv('a,1'));
  const { bucket, versionId, etag, size, eventTime } = upload.arrival;
  const detail = { bucket: { name: bucket }, object: { key: reportedKey, 'version-id': versionId, etag, size } };
  const event = { source: 'aws.s3', 'detail-type': 'Object Created', time: new Date(eventTime), detail };
  await lake.announce({ body: JSON.stringify(event) });
  await lake.settle(
    patched(lake.ctx, 'objects', 'stream', () => {
      throw new InfraError('s3_failed', 'S3 is down');
    }),
  );

  expect(await listDeadLetters(lake.ctx)).toMatchObject([
    { inQueue: true, files: [{ delivery: upload.id, key, state: 'failed' }], lastError: expect.stringMatching(/down/) },
  ]);
  await replayDeadLetters(lake.ctx, [upload.id], OPERATOR);
  await lake.settle();
  expect([await lake.rows(), await listDeadLetters(lake.ctx)]).toEqual([['a,1'], []]);
});
