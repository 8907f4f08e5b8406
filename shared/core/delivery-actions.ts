// What an operator can do to a delivery, and whether it is still as they saw it. The console's page asks the same
// functions as the operations do, so this file imports nothing that needs Node.
import type { Delivery, DeliveryState, OBJECT_GONE, TimelineEntry } from './delivery.js';
import { ruleTitle } from './rule-titles.js';

export const DELIVERY_ACTIONS = ['retry', 'replay', 'release', 'hold', 'discard'] as const;

export type DeliveryAction = (typeof DELIVERY_ACTIONS)[number];

/** A delivery as an operator saw it. */
export interface Seen {
  id: string;
  stamp: string;
}

/** What an action left alone. */
export interface Skipped {
  id: string;
  /** A sentence. It may hold an operator's name. */
  why: string;
}

/** The states that each action starts from. */
export const STARTS: Record<DeliveryAction, DeliveryState[]> = {
  retry: ['quarantined', 'discarded'],
  replay: ['failed'],
  release: ['quarantined', 'duplicate'],
  hold: ['staged', 'waiting'],
  discard: ['quarantined', 'failed'],
};

/** The reason of a file that an operator took out of its table's way. */
export const HELD = 'held';

const REOPENINGS = ['retried', 'released', 'replayed'] as const;

export type Reopening = (typeof REOPENINGS)[number];

const WAIVED_FOR_ROWS = new Set(['min', 'max', 'one_of', 'pattern', 'unique']);
const WAIVED = new Set([
  ...WAIVED_FOR_ROWS,
  ...['pattern_timeout', 'min_rows', 'max_null_share', 'max_row_count_change', 'undeclared_batch', 'mixed_dates'],
  ...['missing_trailer', 'rows_after_trailer', 'invalid_trailer', 'trailer_row_count', 'trailer_sum'],
]);

/** It changes whenever the delivery moves. The revision would not do: that also counts attempts and failed commits. */
export function stampOf({ timeline, generation, state }: Delivery): string {
  return `${timeline.at(-1)?.at}-${generation}-${state}`;
}

/** Of an incomplete batch. Its id will not do: a batch that is sent again to the same folder has the same one. */
export function batchStampOf({ since, waiting, lacks }: { since: number; waiting: number; lacks: unknown[] }): string {
  return `${since}-${waiting}-${lacks.length}`;
}

/** What has happened to a delivery since it had this stamp, if anything has. */
export function changeSince(delivery: Delivery, stamp: string): string | undefined {
  if (stampOf(delivery) === stamp) return undefined;
  const state = delivery.state.replace('_', ' ');
  const deed = delivery.timeline.findLast(({ at, actor }) => actor !== undefined && at > parseInt(stamp));
  if (!deed) return `It has changed in the meantime, and is now ${state}.`;
  const step = stepOf(deed).replace('_', ' ');
  return `It was ${step} by ${deed.actor} in the meantime${step === state ? '' : `, and is now ${state}`}.`;
}

/** A file that an operator sends back is `validating`, but what they did is the news. */
export function stepOf({ state, reason }: TimelineEntry): DeliveryState | Reopening {
  return REOPENINGS.find((code) => code === reason?.code) ?? state;
}

/** It was in the quarantine until a later version of its key took its place. */
export function wasCorrected({ state, timeline }: Delivery): boolean {
  return state === 'superseded' && timeline.at(-2)?.state === 'quarantined';
}

/** A corrected file takes every action that it did in the quarantine. One that S3 did not find may be there after all. */
export function canStart(action: DeliveryAction, delivery: Delivery): boolean {
  if (action === 'retry' && delivery.reason?.code === ('object_gone' satisfies typeof OBJECT_GONE)) return true;
  return STARTS[action].includes(wasCorrected(delivery) ? 'quarantined' : delivery.state);
}

/** Why the action cannot work on this delivery, as a sentence. */
export function obstacleTo(action: DeliveryAction, delivery: Delivery): string | undefined {
  if (!canStart(action, delivery)) return `It is ${delivery.state.replace('_', ' ')}.`;
  return action === 'release' ? releaseObstacle(delivery) : undefined;
}

/** Set only where a release is sure to be of no use, under the contract that judged the file. */
function releaseObstacle({ state, timeline, reason, rules = [], rows, batch }: Delivery): string | undefined {
  if (state === 'duplicate') return undefined;
  // A report lists the faults of the whole file first, so a reason that is a row's means that no bad row is allowed.
  const first = (state === 'quarantined' ? reason : timeline.at(-2)?.reason)?.code;
  if (first === undefined) return undefined;
  if (first === HELD) return 'It broke no rule, so there is nothing to waive. Retry it to load it.';
  const unwaived = [first, ...rules].filter((code) => !WAIVED.has(code));
  if (unwaived.length === 0) return undefined;
  // Where some bad rows are allowed, those that a release leaves may be few enough.
  const mayPass =
    first === 'max_rejected_share'
      ? !batch?.judged && rules.some((code) => WAIVED_FOR_ROWS.has(code))
      : WAIVED.has(first) && !!rows?.rejected && (!WAIVED_FOR_ROWS.has(first) || batch?.judged !== undefined);
  return mayPass ? undefined : `A release does not waive "${ruleTitle(unwaived[0])}".`;
}
