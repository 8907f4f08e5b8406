// Waits for the functions, and says which one is at fault when they do not finish.
import { isInFlight, type Delivery } from '../../core/delivery.js';
import { deniedPermissions } from '../../core/denials.js';
import type { Context } from '../../ledger/context.js';
import { SMOKE } from '../../ledger/notices.js';
import { readOutbox } from '../../ledger/outbox.js';
import { mirrorStatuses, type MirrorStatus } from '../../mirrors/status.js';

/** A function, or whoever runs the command. */
export type Identity = 'operator' | 'validate' | 'commit' | 'mirror';

export interface Fault {
  identity?: Identity;
  message: string;
  /** Where a function has recorded no error: the permissions whose lack would look like this. */
  suspects?: Partial<Record<Identity, string[]>>;
}

export class StepFailure extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

export interface Watch {
  ctx: Context;
  timeoutMs: number;
  /** Called between looks. It throws to end the wait. */
  heartbeat(): Promise<void>;
}

/** `fault` is what to report if nothing more happens. With `isFinal` there is no use in waiting. */
type Look<T> = { done: T } | { fault: Fault; isFinal?: boolean };

const FIRST_POLL_MS = 50;
const MAX_POLL_MS = 500;
/** One failure may be chance. Waiting for many would let the message become a dead letter. */
const MAX_FAILURES = 2;

const LEDGER = ['dynamodb:GetItem', 'dynamodb:Query', 'dynamodb:PutItem'];

export async function awaitVerdict(watch: Watch, read: () => Promise<Delivery | undefined>): Promise<Delivery> {
  return poll(watch, async () => lookAt(await read(), `${watch.timeoutMs / 1000} s`));
}

function lookAt(delivery: Delivery | undefined, time: string): Look<Delivery> {
  if (!delivery) {
    const message =
      `No validator took the file in ${time}. Either the raw bucket's event does not reach the ingest queue, which ` +
      "takes the bucket's notifications and the KMS key's policy, or the function is throttled, busy or failing.";
    return { fault: { identity: 'validate', message, suspects: { validate: ['sqs:ReceiveMessage', ...LEDGER] } } };
  }
  const { state, lastError, attempt, attempts, commitFailures = 0 } = delivery;
  if (!isInFlight(state) && state !== 'failed') return { done: delivery };
  const isCommits = state === 'staged';
  const identity = isCommits ? 'commit' : 'validate';
  // A validator's error stays on a delivery that was staged at the next attempt.
  const failures = isCommits ? commitFailures : attempts - (attempt ? 1 : 0);
  const error = lastError ?? (state === 'failed' ? delivery.reason?.message : undefined);
  if (error !== undefined && failures > 0) {
    return {
      fault: { identity, message: error },
      isFinal: state === 'failed' || failures >= MAX_FAILURES || isDenial(error),
    };
  }
  const suspects = isCommits
    ? { validate: ['sqs:SendMessage'], commit: ['sqs:ReceiveMessage', 'dynamodb:BatchGetItem', ...LEDGER] }
    : { validate: LEDGER };
  return { fault: { identity, message: `The file is still ${state} after ${time}, with no error.`, suspects } };
}

/** Every table has this mirror, so it proves the mirror function. */
export async function readHintMirror(ctx: Context): Promise<MirrorStatus | undefined> {
  return (await mirrorStatuses(ctx, SMOKE.dataset)).find(({ mirror }) => mirror === 'hint');
}

/** `staleErrorAt` is the time of an error that an earlier run met. */
export function awaitMirror(watch: Watch, staleErrorAt: number | undefined): Promise<void> {
  return poll(watch, async () => {
    const { state, lastError, stopped } = (await readHintMirror(watch.ctx)) ?? {};
    const [unsent] = await readOutbox(watch.ctx, SMOKE.dataset, 1);
    if (state === 'current' && !unsent) return { done: undefined };
    const error = stopped ?? (lastError?.at === staleErrorAt ? undefined : lastError?.message) ?? unsent?.lastError;
    if (error !== undefined)
      return { fault: { identity: 'mirror', message: error }, isFinal: !!stopped || isDenial(error) };
    const undone = state === 'current' ? "The table's events are still unsent" : 'The version hint is still behind';
    const message = `${undone} after ${watch.timeoutMs / 1000} s, with no error.`;
    const mirror = ['sqs:ReceiveMessage', 's3:GetObject', ...LEDGER, 'dynamodb:DeleteItem'];
    return { fault: { identity: 'mirror', message, suspects: { commit: ['sqs:SendMessage'], mirror } } };
  });
}

function isDenial(message: string): boolean {
  return deniedPermissions(message).length > 0;
}

async function poll<T>(watch: Watch, look: () => Promise<Look<T>>): Promise<T> {
  const { clock } = watch.ctx;
  const until = clock.now() + watch.timeoutMs;
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
    const seen = await look();
    if ('done' in seen) return seen.done;
    if (seen.isFinal || clock.now() >= until) throw new StepFailure(seen.fault);
    await watch.heartbeat();
    await clock.sleep(pause);
  }
}
