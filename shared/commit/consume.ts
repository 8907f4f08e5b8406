import type { QueueMessage } from '../core/ports/queues.js';
import type { LogFields } from '../core/ports/system.js';
import { giveBack, logFailure, backoffSeconds, decodeWakeUp, type Consumer } from '../ledger/messages.js';
import { commitWakeUps } from './commit.js';
import type { ColumnCheck } from './modes/decide.js';

const MAX_BUSY_SECONDS = 5;

export function wakeUpConsumer(checkColumns: ColumnCheck): Consumer {
  return async (ctx, messages, deadline) => {
    const queue = ctx.settings.queues.wakeUp;
    const bodies = messages.map((message) => message.body);
    const results: unknown[] = await commitWakeUps(ctx, bodies, deadline, checkColumns).catch((error: unknown) =>
      bodies.map(() => error),
    );
    return Promise.all(
      messages.map(async (message, index) => {
        const result = results[index];
        if (result === 'done') return 'done';
        if (result === 'busy') return giveBack(ctx, queue, message, Math.min(message.receiveCount, MAX_BUSY_SECONDS));
        if (typeof result === 'number')
          return giveBack(ctx, queue, message, Math.max(0, Math.ceil((result - ctx.clock.now()) / 1000)));
        logFailure(ctx, 'A commit failed', message, result, subjectOf(message));
        return giveBack(ctx, queue, message, Math.max(1, backoffSeconds(ctx, message)));
      }),
    );
  };
}

function subjectOf({ body }: QueueMessage): LogFields {
  try {
    return { ...decodeWakeUp(body) };
  } catch {
    return {};
  }
}
