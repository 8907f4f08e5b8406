import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { EVENT_SOURCE, type EventBus, type TableEvent } from '../core/ports/event-bus.js';
import { batchesOf, caller, clientConfig, serviceFault, type Call, type ClientOptions } from './client.js';

const DEFAULT_TIMEOUT_MS = 3000;
const MAX_ENTRIES = 10;
const ACTION = 'put events on the default bus';

export class EventBridgeBus implements EventBus {
  private readonly client: EventBridgeClient;
  private readonly call: Call;

  constructor(
    options: ClientOptions,
    private readonly stage: string,
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.client = new EventBridgeClient(clientConfig(options, timeoutMs));
    this.call = caller('EventBridge', options, timeoutMs);
  }

  async send(events: TableEvent[]): Promise<void> {
    for (const batch of batchesOf(events, MAX_ENTRIES)) {
      const command = new PutEventsCommand({
        Entries: batch.map(({ type, time, detail }) => ({
          Source: EVENT_SOURCE,
          DetailType: type,
          Time: new Date(time),
          Detail: JSON.stringify({ stage: this.stage, ...detail }),
        })),
      });
      const { Entries = [] } = await this.call(ACTION, (options) => this.client.send(command, options));
      // A request can partly fail under HTTP 200, which the SDK does not report.
      const refused = Entries.find(({ ErrorCode }) => ErrorCode);
      if (refused)
        throw serviceFault('EventBridge', ACTION, new Error(`${refused.ErrorCode}: ${refused.ErrorMessage}`));
    }
  }
}
