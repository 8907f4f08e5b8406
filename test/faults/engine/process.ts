import { InfraError, UsageError } from '../../../shared/core/errors.js';
import type { LogFields } from '../../../shared/core/ports/system.js';
import type { Context, Deadline } from '../../../shared/ledger/context.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { seededIds } from '../../support/memory/system.js';
import { GRACE_MS } from '../scenario.js';
import { simulatedPorts } from './ports.js';
import { MINUTE, SECOND } from './scheduler.js';
import type { World } from './world.js';

/** `timeout`: it was killed, or it is frozen and will go on later, when nobody waits for its answer. */
type Ending<T> = { kind: 'returned'; value: T } | { kind: 'threw' | 'crashed' | 'timeout' };

/** The guarantees assume that no attempt lasts half the grace period. The rest is left for timeouts and late writes. */
const MAX_PAUSE_MS = GRACE_MS / 2 - 10 * MINUTE;
const INJECTED_404 = 'ObjectGoneError: Injected';
const HANG_MS = 60 * SECOND;
const ABORT_SHARE = 0.8;

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

/** One execution environment or command, with its own clock, ids and caches. It runs only when a timer wakes it. */
export class Process {
  readonly name: string;
  readonly ctx: Context;
  /** The share of its requests and replies that are slow. */
  readonly slowShare: number;
  dead = false;
  private running = false;
  /** Its calls and sleeps that have yet to return. */
  private waits = 0;
  private frozenUntil = 0;
  private hasPaused = false;
  private onCrash = () => {};

  constructor(
    readonly world: World,
    role: string,
  ) {
    const { random, scenario, settings, options } = world;
    world.count(`process ${role}`);
    this.name = `${role}-${world.counts[`process ${role}`]}`;
    this.slowShare = random.chance(0.15) ? 0.7 : scenario.slowShare;
    const skew = random.between(-scenario.maxSkewMs, scenario.maxSkewMs);
    const log = (message: string, fields: LogFields = {}) => this.log(message, fields);
    const ctx: Context = {
      ...simulatedPorts(this),
      secrets: world.secrets,
      scratch: memoryScratch(),
      clock: {
        now: () => world.now() + skew,
        sleep: (milliseconds) => this.wait((wake) => void world.scheduler.after(milliseconds, () => wake())),
      },
      ids: seededIds(random.between(0, 2 ** 32)),
      log: { info: log, warn: log, error: log },
      settings,
    };
    this.ctx = options.mutation?.(ctx, role) ?? ctx;
  }

  get idle() {
    return !this.dead && !this.running && this.waits === 0;
  }

  /** Runs one piece of work as Lambda would: told to stop near its timeout, and killed at it. */
  invoke<T>(timeoutMs: number, work: (ctx: Context, deadline: Deadline) => Promise<T>, end?: (how: Ending<T>) => void) {
    const { scheduler } = this.world;
    const controller = new AbortController();
    const abort = () => controller.abort(new InfraError('out_of_time', 'Gave up near the timeout.'));
    const timers = [
      scheduler.after(timeoutMs * ABORT_SHARE, () => this.resume(abort)),
      scheduler.after(timeoutMs, () => {
        this.dead ||= this.frozenUntil <= scheduler.now();
        this.world.count(this.dead ? 'killed at the timeout' : 'frozen past the timeout');
        finish({ kind: 'timeout' });
      }),
    ];
    const finish = (how: Ending<T>) => {
      if (timers.length === 0) return;
      for (const cancel of timers.splice(0)) cancel();
      this.trace(() => `ends: ${how.kind}`);
      end?.(how);
    };
    this.onCrash = () => finish({ kind: 'crashed' });
    this.running = true;
    this.hasPaused = false;
    const start = () =>
      void work(this.ctx, { at: this.ctx.clock.now() + timeoutMs, signal: controller.signal })
        .then(
          (value): Ending<T> => ({ kind: 'returned', value }),
          (error: unknown) => this.threw(error),
        )
        .then((how) => {
          this.running = false;
          finish(how);
        });
    scheduler.after(0, () => this.resume(start));
  }

  /** A promise that settles as the one given to `wake` does, unless the process has died by then. */
  wait<T>(arrange: (wake: (outcome?: Promise<T>) => Promise<void> | void) => void) {
    this.waits++;
    return new Promise<T>((resolve) =>
      arrange((outcome) =>
        this.resume(() => {
          this.waits--;
          resolve(outcome as Promise<T>);
        }),
      ),
    );
  }

  /** None of its promises settles from now on, so no catch or finally block runs. Requests under way still arrive. */
  crash() {
    if (this.dead) return;
    this.dead = true;
    this.onCrash();
  }

  /** Freezes it, at most once in an invocation. Gives the time at which it goes on. */
  pause() {
    const { random } = this.world;
    const length = random.chance(0.5) ? random.between(1, MAX_PAUSE_MS) : random.spread(MINUTE);
    if (!this.hasPaused) this.frozenUntil = this.world.now() + length;
    this.hasPaused = true;
    return this.frozenUntil;
  }

  trace(describe: () => string) {
    this.world.trace(this.name, describe);
  }

  private resume(action: () => void): Promise<void> | void {
    if (this.dead) return;
    if (this.frozenUntil > this.world.now()) {
      return void this.world.scheduler.at(this.frozenUntil, () => this.resume(action));
    }
    action();
    return this.untilBlocked();
  }

  /** Real asynchronous work, such as zlib or an import, takes no virtual time: the world stands still for it. */
  private async untilBlocked() {
    const started = performance.now();
    await nextTurn();
    while (this.running && this.waits === 0) {
      if (performance.now() - started > HANG_MS) throw new Error(`${this.name} waits for something that never comes`);
      await nextTurn();
    }
  }

  private threw(error: unknown): Ending<never> {
    this.trace(() => `throws ${error}`);
    const expected = error instanceof InfraError || error instanceof UsageError || `${error}`.startsWith(INJECTED_404);
    if (!expected) this.world.fail(new Error(`${this.name} threw ${error}`, { cause: error }));
    return { kind: 'threw' };
  }

  /** The consumers log a stack only for an error of no known kind. */
  private log(message: string, { stack, ...fields }: LogFields) {
    this.trace(() => `logs ${message} ${JSON.stringify(fields)}`);
    const overwritten = !this.world.scenario.versioned && String(stack).startsWith('ObjectGoneError: s3://raw/');
    if (stack === undefined || overwritten || String(stack).startsWith(INJECTED_404)) return;
    this.world.fail(new Error(`${this.name} logged "${message}": ${stack}`));
  }
}
