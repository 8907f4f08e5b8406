// An action goes from a question to a report. Both belong to the page and not to a screen, so that a live update cannot
// take away or change what is being agreed to, and leaving the screen does not lose the result.
import { obstacleTo, stampOf, type DeliveryAction } from '../../../../shared/core/delivery-actions.js';
import type { Delivery } from '../../../../shared/core/delivery.js';
import { messageOf } from '../../../../shared/core/errors.js';
import { clip, plural } from '../../../../shared/core/wording.js';
import type { BulkResult } from '../../../../shared/operations/deliveries/bulk.js';
import type { DeadLetter } from '../../../../shared/operations/deliveries/dead-letters.js';
import { change } from './client.js';
import { Store } from './store.js';

/** As the operator saw it. The targets of one request are all of one kind. */
export type Target = Delivery | DeadLetter;

export interface ActionRequest {
  action: DeliveryAction;
  targets: Target[];
  /** The screen shows the outcome itself, so a report is needed only if something went wrong. */
  isQuiet?: boolean;
  onStart?: () => void;
}

export interface ActionReport extends ActionRequest {
  id: number;
  reason?: string;
  done: Target[];
  skipped: { target: Target; why: string }[];
  isRunning: boolean;
  /** What stopped it before its end. */
  error?: string;
}

export const VERBS: Record<DeliveryAction, { label: string; doing: string; done: string }> = {
  retry: { label: 'Retry', doing: 'Retrying', done: 'Retried' },
  replay: { label: 'Replay', doing: 'Replaying', done: 'Replayed' },
  release: { label: 'Release', doing: 'Releasing', done: 'Released' },
  hold: { label: 'Quarantine', doing: 'Quarantining', done: 'Quarantined' },
  discard: { label: 'Discard', doing: 'Discarding', done: 'Discarded' },
};

const PER_REQUEST = 50;
const QUOTED_LENGTH = 60;
const DISCARDED = 'It was discarded. To load it after all, choose only discarded files.';

export const question = new Store<ActionRequest | undefined>(undefined);
export const reports = new Store<ActionReport[]>([]);

let lastId = 0;

export function isLetter(target: Target): target is DeadLetter {
  return 'files' in target;
}

export function nameOf(target: Target): string {
  if (!isLetter(target)) return target.key;
  return target.files.map(({ key }) => key).join(', ') || `Message: ${clip(target.body, QUOTED_LENGTH)}`;
}

export function deliveryIdsOf(target: Target): string[] {
  return isLetter(target) ? target.files.map(({ delivery }) => delivery) : [target.id];
}

/** As in "3 files". */
export function countOf(count: number, [first]: Target[]): string {
  return plural(count, isLetter(first) ? 'dead letter' : 'file');
}

/** Why the action cannot work on it. */
export function obstacleFor(action: DeliveryAction, target: Target): string | undefined {
  if (!isLetter(target)) return obstacleTo(action, target);
  if (action === 'replay') return target.files.length > 0 ? undefined : 'It names no file.';
  return action === 'discard' ? undefined : 'It is a dead letter.';
}

/** Those that the action leaves out, each with the reason. A discarded file is never swept in with the others. */
export function leftOutOf(action: DeliveryAction, targets: Target[]): Map<Target, string> {
  const hasOthers = targets.some((target) => !isDiscarded(target) && !obstacleFor(action, target));
  const leftOut = new Map<Target, string>();
  for (const target of targets) {
    const why = obstacleFor(action, target) ?? (hasOthers && isDiscarded(target) ? DISCARDED : undefined);
    if (why) leftOut.set(target, why);
  }
  return leftOut;
}

export function isDiscarded(target: Target): boolean {
  return !isLetter(target) && target.state === 'discarded';
}

/** Never rejects: a fault goes in the report. */
export async function perform(request: ActionRequest, reason?: string): Promise<void> {
  request.onStart?.();
  const report: ActionReport = { ...request, id: ++lastId, reason, done: [], skipped: [], isRunning: true };
  reports.set([...reports.value.filter(({ isRunning, error }) => isRunning || error), report]);
  await resume(report);
}

/** Goes on with the targets that are neither done nor skipped. */
export async function resume(from: ActionReport): Promise<void> {
  let report = from;
  function update(news: Partial<ActionReport>): void {
    report = { ...report, ...news };
    reports.set(reports.value.map((each) => (each.id === report.id ? report : each)));
  }
  update({ isRunning: true, error: undefined });
  const dealtWith = new Set([...report.done, ...report.skipped.map(({ target }) => target)]);
  try {
    for (const some of requestsFor(report.targets.filter((target) => !dealtWith.has(target)))) {
      const whys = new Map((await send(report, some)).skipped.map(({ id, why }) => [id, why]));
      const skipped = some.flatMap((target) => (whys.has(target.id) ? { target, why: whys.get(target.id)! } : []));
      update({
        done: [...report.done, ...some.filter(({ id }) => !whys.has(id))],
        skipped: [...report.skipped, ...skipped],
      });
    }
    update({ isRunning: false });
  } catch (error) {
    update({ isRunning: false, error: messageOf(error) });
  }
}

export function dismiss({ id }: ActionReport): void {
  reports.set(reports.value.filter((report) => report.id !== id));
}

/** Oldest first, as they came. Dead letters and failed files go together, since each such request reads the whole queue. */
function requestsFor(targets: Target[]): Target[][] {
  const timeOf = (target: Target): number => (isLetter(target) ? target.sentAt : target.eventTime);
  const isQueued = (target: Target): boolean => isLetter(target) || target.state === 'failed';
  const sorted = targets.toSorted((a, b) => timeOf(a) - timeOf(b));
  const others = sorted.filter((target) => !isQueued(target));
  const requests = [sorted.filter(isQueued)];
  while (others.length > 0) requests.push(others.splice(0, PER_REQUEST));
  return requests.filter((some) => some.length > 0);
}

function send({ action, reason }: ActionReport, targets: Target[]): Promise<BulkResult> {
  const seen = targets.flatMap((target) => (isLetter(target) ? [] : { id: target.id, stamp: stampOf(target) }));
  if (seen.length > 0) return change('actOnDeliveries', { action, seen, reason });
  const ids = targets.map(({ id }) => id);
  return change('actOnDeadLetters', { action: action === 'replay' ? action : 'discard', ids, reason });
}
