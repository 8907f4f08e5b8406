// Keeps one dataset's flood from delaying another's files. SQS serves the quiet message groups of a standard queue first
// ("fair queues"), and S3 cannot give its notifications a group. So in a backlog a validator first sends each event back
// with its dataset as the group, which takes a small part of the time that validating it would.
import { messageOf } from '../core/errors.js';
import { decodeEvent } from '../core/events.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { Context } from '../ledger/context.js';
import { listDatasets, type Dataset } from '../ledger/datasets.js';
import { decodeRebuildEvent, isRebuildEvent, rebuildGroup } from '../ledger/rebuild/messages.js';
import { routesOf } from './route.js';

/** There is a backlog when an event has waited this long, and this many more are waiting. */
const MIN_WAIT_MS = 2000;
const MIN_BACKLOG = 20;

/** In the body, so that no event can be sent back twice, whatever attributes its receiver is shown. */
const MARK = 'lakegateGroup';

/** The dataset of an event's first object. Events that no contract takes share a group. */
export function groupOfEvent(datasets: readonly Dataset[], body: string): string {
  try {
    if (isRebuildEvent(body)) return rebuildGroup(decodeRebuildEvent(body).rebuild);
    const [{ key, sharedWith }] = decodeEvent(body);
    return sharedWith ?? routesOf(datasets, key)[0].dataset?.name ?? '-';
  } catch {
    return '-';
  }
}

/** Says whether the event was sent back, so that this message is done. After a fault it is simply validated now. */
export async function regroupInBacklog(ctx: Context, message: QueueMessage): Promise<boolean> {
  const { body, group, receiveCount, sentAt } = message;
  if (group !== undefined || receiveCount > 1 || ctx.clock.now() - sentAt < MIN_WAIT_MS) return false;
  const queue = ctx.settings.queues.ingest;
  try {
    const event = JSON.parse(body) as object;
    if (MARK in event || (await ctx.queues.depth(queue)).visible < MIN_BACKLOG) return false;
    const name = groupOfEvent(await listDatasets(ctx), body);
    await ctx.queues.send(queue, [JSON.stringify({ ...event, [MARK]: name })], name);
    return true;
  } catch (error) {
    ctx.log.warn('An event was not sorted by dataset', { messageId: message.id, error: messageOf(error) });
    return false;
  }
}
