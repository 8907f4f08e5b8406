import type { EventBus, TableEvent } from '../../../shared/core/ports/event-bus.js';

export class MemoryEvents implements EventBus {
  /** Every event that was accepted, repeats included. */
  readonly sent: TableEvent[] = [];

  async send(events: TableEvent[]) {
    this.sent.push(...events);
  }
}
