import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  CreateBucketCommand,
  PutBucketNotificationConfigurationCommand,
  PutBucketVersioningCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { vi } from 'vitest';
import { tableDefinition } from '../../../apps/local/emulators/dynamodb.js';
import { describeStack, EVENTS_QUEUE, queueArn, QUEUES } from '../../../apps/local/resources.js';
import { connectionOf, LOCAL_CREDENTIALS, type StackInfo } from '../../../apps/local/stack-file.js';
import { createContext } from '../../../shared/runtime/context.js';
import { LOOPBACK } from '../../../shared/runtime/loopback.js';
import { freePort } from '../../support/stack.js';
import { startPeer } from './process.js';

/**
 * moto with the stack's buckets, queues and tables, and a versioned raw bucket. Nothing consumes the queues. It serves
 * every service at `endpoint`, and loses concurrent transactions: use it from one task at a time.
 */
export async function startMoto() {
  const port = await freePort();
  const endpoint = `http://${LOOPBACK}:${port}`;
  const local = describeStack(port, 'moto', 0);
  const info = { ...local, endpoints: { ...local.endpoints, dynamodb: endpoint } };
  const account = { MOTO_ACCOUNT_ID: queueArn('ingest').split(':')[4] };
  const peer = await startPeer('moto', 'python', ['-m', 'moto.server', '-H', LOOPBACK, '-p', String(port)], account);
  try {
    await vi.waitFor(() => fetch(`${endpoint}/moto-api/data.json`), { timeout: 120_000, interval: 200 });
    const context = createContext(connectionOf(info));
    await createResources(info);
    return { endpoint, info, context, dispose: peer.stop };
  } catch (cause) {
    await peer.stop();
    throw new Error(`moto did not start:\n${peer.log()}`, { cause });
  }
}

async function createResources({ region, endpoints, buckets, tables, retry }: StackInfo) {
  const options = { region, endpoint: endpoints.s3, credentials: LOCAL_CREDENTIALS };
  const dynamoDb = new DynamoDBClient(options);
  for (const [table, TableName] of Object.entries(tables)) {
    await dynamoDb.send(new CreateTableCommand({ TableName, ...tableDefinition(table) }));
  }

  const sqs = new SQSClient(options);
  const redrive = { deadLetterTargetArn: queueArn('deadLetter'), maxReceiveCount: retry.maxReceives };
  for (const { name, visibilitySeconds, deadLetters } of [
    QUEUES.deadLetter,
    QUEUES.ingest,
    QUEUES.wakeUp,
    QUEUES.mirror,
    { name: EVENTS_QUEUE.name, visibilitySeconds: 30, deadLetters: false },
  ]) {
    const Attributes = {
      VisibilityTimeout: String(visibilitySeconds),
      ...(deadLetters && { RedrivePolicy: JSON.stringify(redrive) }),
    };
    await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes }));
  }

  const s3 = new S3Client({ ...options, forcePathStyle: true });
  for (const Bucket of Object.values(buckets)) await s3.send(new CreateBucketCommand({ Bucket }));
  const Bucket = buckets.raw;
  await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
  const QueueConfigurations = [{ QueueArn: queueArn('ingest'), Events: ['s3:ObjectCreated:*'] }];
  await s3.send(
    new PutBucketNotificationConfigurationCommand({ Bucket, NotificationConfiguration: { QueueConfigurations } }),
  );
}
