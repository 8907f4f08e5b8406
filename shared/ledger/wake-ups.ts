import type { Context } from './context.js';
import { assertReadable, STORED_FORMAT_VERSION } from './stored-json.js';

/** Asks a committer to see one staged delivery out of its table's inbox. */
export interface WakeUp {
  dataset: string;
  delivery: string;
}

export function sendWakeUps(ctx: Context, wakeUps: WakeUp[]): Promise<void> {
  const bodies = wakeUps.map(({ dataset, delivery }) =>
    JSON.stringify({ format_version: STORED_FORMAT_VERSION, dataset, delivery }),
  );
  return ctx.queues.send(ctx.settings.queues.wakeUp, bodies);
}

export function decodeWakeUp(body: string): WakeUp {
  const { format_version: format, dataset, delivery } = JSON.parse(body) as Record<string, unknown>;
  if (typeof dataset !== 'string' || typeof delivery !== 'string') throw new Error('The message is not a wake-up.');
  assertReadable(format, 'A wake-up');
  return { dataset, delivery };
}
