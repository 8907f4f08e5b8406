// A rebuild's messages share the validators' and the committers' queues, in a message group of their own.
import type { Delivery } from '../../core/delivery.js';
import type { Context } from '../context.js';
import { sendWakeUp, type WakeUp } from '../messages.js';
import { assertReadable, STORED_FORMAT_VERSION } from '../stored-json.js';
import type { RebuildRef } from './records.js';

/** Asks a validator to read one object version into a shadow. */
export interface RebuildEvent {
  rebuild: RebuildRef;
  /** The object's S3 event. */
  event: string;
  /** What its delivery starts with in the shadow, unless that has reached this generation. */
  seed?: Seed;
}

export type Seed = Pick<Delivery, 'generation'> & Partial<Delivery>;

const PREFIX = 'rebuild#';

export function rebuildGroup({ dataset }: RebuildRef): string {
  return PREFIX + dataset;
}

export async function sendRebuildEvents(
  ctx: Context,
  { dataset, id }: RebuildRef,
  events: Omit<RebuildEvent, 'rebuild'>[],
): Promise<void> {
  const rebuild = { dataset, id };
  const bodies = events.map((event) => JSON.stringify({ rebuild, format_version: STORED_FORMAT_VERSION, ...event }));
  if (bodies.length > 0) await ctx.queues.send(ctx.settings.queues.ingest, bodies, rebuildGroup(rebuild));
}

export function isRebuildEvent(body: string): boolean {
  return body.startsWith('{"rebuild":');
}

export function decodeRebuildEvent(body: string): RebuildEvent {
  const { format_version: format, ...event } = JSON.parse(body) as RebuildEvent & { format_version: unknown };
  assertReadable(format, "A rebuild's event");
  return event;
}

/** Asks a committer to take a rebuild on. With `resend`, it first repeats the events that may have been lost. */
export function wakeRebuild(ctx: Context, rebuild: RebuildRef, { resend = false } = {}): Promise<void> {
  const at = resend ? ctx.clock.now() : undefined;
  return sendWakeUp(ctx, { dataset: rebuildGroup(rebuild), delivery: rebuild.id, at });
}

/** Undefined for a wake-up that is not a rebuild's. */
export function rebuildOfWakeUp({ dataset = '', delivery = '' }: Partial<WakeUp>): RebuildRef | undefined {
  return dataset.startsWith(PREFIX) ? { dataset: dataset.slice(PREFIX.length), id: delivery } : undefined;
}
