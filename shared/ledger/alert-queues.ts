// Each channel has its own queue in the ledger, so one that is down neither delays nor repeats another's alerts.
import { InfraError, messageOf } from '../core/errors.js';
import type { Alert, AlertChannel } from '../core/ports/alerts.js';
import type { Context, Deadline } from './context.js';
import { bodyOf, deleteItem, putItem, queryBodies, queryItems, transact, type LedgerKey } from './items.js';

/** Why a channel's alerts are waiting. */
export interface ChannelFault {
  channel: string;
  message: string;
}

export const ALERT_LOGGED = 'Alert';

const FAULTS = 'alert-faults';
const PAGE_SIZE = 50;

/** More than one, so that an alert which a channel always refuses does not block those behind it. */
const MAX_FAILURES = 3;

function queueOf({ name }: AlertChannel): string {
  return `alerts#${name}`;
}

export async function queueAlert(ctx: Context, alert: Alert): Promise<void> {
  const sk = `${new Date(ctx.clock.now()).toISOString()} ${ctx.ids.uuid()}`;
  const writes = (ctx.alerting?.channels ?? []).map((channel) => putItem({ pk: queueOf(channel), sk }, alert));
  if (writes.length > 0 && (await transact(ctx, writes)) === 'conflict') {
    throw new InfraError('contention', 'An alert could not be queued. The next run tries again.');
  }
  ctx.log.info(ALERT_LOGGED, { kind: alert.kind, dataset: alert.dataset, count: alert.count, next: alert.command });
}

export function readChannelFaults(ctx: Context): Promise<ChannelFault[]> {
  return queryBodies<ChannelFault>(ctx, { hash: FAULTS });
}

/** Whatever is not accepted stays queued for the next run. */
export async function sendQueued(ctx: Context, deadline: Deadline): Promise<void> {
  const outcomes = await Promise.allSettled((ctx.alerting?.channels ?? []).map((each) => drain(ctx, each, deadline)));
  const faults = outcomes.flatMap((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value ?? [];
  });
  for (const { channel } of await readChannelFaults(ctx)) {
    if (!faults.some((fault) => fault.channel === channel)) await ctx.items.write(deleteItem(faultKey(channel)));
  }
  for (const fault of faults) await ctx.items.write(putItem(faultKey(fault.channel), fault));
}

async function drain(ctx: Context, channel: AlertChannel, deadline: Deadline): Promise<ChannelFault | undefined> {
  const errors: string[] = [];
  let sent = 0;
  for await (const item of queryItems(ctx, { hash: queueOf(channel), limit: PAGE_SIZE })) {
    if (errors.length === MAX_FAILURES || deadline.signal?.aborted) break;
    const error = await channel.send(bodyOf<Alert>(item)).then(() => undefined, messageOf);
    if (error !== undefined) {
      errors.push(error);
      continue;
    }
    await ctx.items.write(deleteItem({ pk: String(item.pk), sk: String(item.sk) }));
    sent++;
  }
  ctx.metrics?.record({ AlertsSent: sent, AlertsFailed: errors.length });
  if (errors.length === 0) return undefined;
  ctx.log.error('Alerts could not be sent, and stay queued', { channel: channel.name, error: errors[0] });
  return { channel: channel.name, message: errors[0] };
}

function faultKey(channel: string): LedgerKey {
  return { pk: FAULTS, sk: channel };
}
