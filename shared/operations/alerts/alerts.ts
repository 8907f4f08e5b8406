import { messageOf } from '../../core/errors.js';
import type { Context, Deadline } from '../../ledger/context.js';
import { gatherNotices } from './gather.js';
import { sendQueued } from './send.js';
import { watchDatasets } from './watch.js';

/** The alert function, which runs every minute. What one run leaves undone is still in the ledger for the next. */
export async function sendAlerts(ctx: Context, deadline: Deadline): Promise<void> {
  const failures: unknown[] = [];
  for (const [step, run] of Object.entries({ watch: watchDatasets, gather: gatherNotices, send: sendQueued })) {
    await run(ctx, deadline).catch((error: unknown) => {
      ctx.log.error('Part of the alert run failed', { step, error: messageOf(error) });
      failures.push(error);
    });
  }
  if (failures.length > 0) throw failures[0];
}
