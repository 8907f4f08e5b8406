import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { MB } from '../core/limits.js';
import type { QueueDepth, QueueMessage, Queues } from '../core/ports/queues.js';
import { backOff, caller, clientConfig, serviceFault, type Call, type ClientOptions } from './client.js';
import { noteRefusals } from './permissions.js';

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_WAIT_MS = 20_000;
const MAX_BATCH_ENTRIES = 10;
const MAX_BATCH_BYTES = MB;
const MAX_SENDS = 4;

export class SqsQueues implements Queues {
  private readonly client: SQSClient;
  private readonly timeoutMs: number;
  private readonly call: Call;
  private readonly callAndWait: Call;

  constructor(options: ClientOptions) {
    this.timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new SQSClient({ ...clientConfig(options, this.timeoutMs), useQueueUrlAsEndpoint: false });
    noteRefusals(this.client, 'sqs');
    this.call = caller('SQS', options, this.timeoutMs);
    this.callAndWait = caller('SQS', options, this.timeoutMs + MAX_WAIT_MS);
  }

  async send(queue: string, bodies: string[], group?: string): Promise<void> {
    for (const batch of sendBatches(bodies)) await this.sendBatch(queue, batch, group);
  }

  async receive(
    queue: string,
    { max, visibilitySeconds, waitSeconds }: Parameters<Queues['receive']>[1],
  ): Promise<QueueMessage[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: queue,
      MaxNumberOfMessages: max,
      VisibilityTimeout: visibilitySeconds,
      WaitTimeSeconds: waitSeconds,
      MessageSystemAttributeNames: ['ApproximateReceiveCount', 'SentTimestamp'],
    });
    const requestTimeout = this.timeoutMs + waitSeconds * 1000;
    const { Messages = [] } = await this.callAndWait(`receive from ${queue}`, (options) =>
      this.client.send(command, { ...options, requestTimeout }),
    );
    return Messages.map((message) => ({
      id: message.MessageId!,
      receipt: message.ReceiptHandle!,
      body: message.Body!,
      receiveCount: Number(message.Attributes?.ApproximateReceiveCount),
      sentAt: Number(message.Attributes?.SentTimestamp),
    }));
  }

  async delete(queue: string, receipt: string): Promise<void> {
    const command = new DeleteMessageCommand({ QueueUrl: queue, ReceiptHandle: receipt });
    await this.call(`delete a message from ${queue}`, (options) => this.client.send(command, options));
  }

  async setVisibility(queue: string, receipt: string, seconds: number): Promise<void> {
    const command = new ChangeMessageVisibilityCommand({
      QueueUrl: queue,
      ReceiptHandle: receipt,
      VisibilityTimeout: seconds,
    });
    await this.call(`return a message to ${queue}`, (options) => this.client.send(command, options));
  }

  async depth(queue: string): Promise<QueueDepth> {
    const command = new GetQueueAttributesCommand({
      QueueUrl: queue,
      AttributeNames: ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'],
    });
    const { Attributes } = await this.call(`count ${queue}`, (options) => this.client.send(command, options));
    return {
      visible: Number(Attributes?.ApproximateNumberOfMessages),
      inFlight: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
    };
  }

  /** A batch can partly fail under HTTP 200, which the SDK does not retry. */
  private async sendBatch(queue: string, bodies: string[], MessageGroupId?: string): Promise<void> {
    const action = `send to ${queue}`;
    let entries = bodies.map((MessageBody, index) => ({ Id: String(index), MessageBody, MessageGroupId }));
    for (let attempt = 1; ; attempt++) {
      const command = new SendMessageBatchCommand({ QueueUrl: queue, Entries: entries });
      const { Failed = [] } = await this.call(action, (options) => this.client.send(command, options));
      if (Failed.length === 0) return;
      const final = attempt === MAX_SENDS ? Failed[0] : Failed.find((failure) => failure.SenderFault);
      if (final) {
        const reason = `${Failed.length} of ${bodies.length} messages were refused (${final.Code}: ${final.Message})`;
        throw serviceFault('SQS', action, new Error(reason));
      }
      entries = entries.filter((entry) => Failed.some((failure) => failure.Id === entry.Id));
      await backOff(attempt);
    }
  }
}

function* sendBatches(bodies: string[]): Iterable<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const body of bodies) {
    const size = Buffer.byteLength(body);
    if (batch.length === MAX_BATCH_ENTRIES || (batch.length > 0 && bytes + size > MAX_BATCH_BYTES)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(body);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
