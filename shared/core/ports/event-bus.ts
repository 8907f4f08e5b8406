export const EVENT_SOURCE = 'lakegate';

export type EventType = 'Delivery Loaded' | 'Date Complete' | 'Date Restated';

/** What other systems are told of a table. docs/events.md describes each detail. */
export interface TableEvent {
  type: EventType;
  /** Of the commit, in epoch milliseconds. */
  time: number;
  /** `id` is the same each time that the event is sent. */
  detail: { id: string; dataset: string } & Record<string, unknown>;
}

/** Where events go. Each adapter adds the stage to the detail. */
export interface EventBus {
  /** Any number of events. Throws InfraError unless every one was accepted; some may have been. */
  send(events: TableEvent[]): Promise<void>;
}
