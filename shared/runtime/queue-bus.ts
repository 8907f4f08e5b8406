import { EVENT_SOURCE, type EventBus } from '../core/ports/event-bus.js';
import type { Queues } from '../core/ports/queues.js';
import { systemIds } from './system.js';

/** Stands in for EventBridge on the local stack. Each message is what a rule would give to an SQS target. */
export function queueBus(queues: Queues, url: string, region: string): EventBus {
  return {
    send(events) {
      const messages = events.map(({ type, time, detail }) => ({
        version: '0',
        id: systemIds.uuid(),
        'detail-type': type,
        source: EVENT_SOURCE,
        account: '000000000000',
        time: `${new Date(time).toISOString().slice(0, 19)}Z`,
        region,
        resources: [],
        detail: { stage: 'local', ...detail },
      }));
      return queues.send(
        url,
        messages.map((message) => JSON.stringify(message)),
      );
    },
  };
}
