// `table rebuild`. The command lists the history and swaps the result in. The validators and committers do the work in
// between, so it goes on if the command is killed, and the same command takes it up again.
import { InfraError, UsageError } from '../../core/errors.js';
import { plural } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import { Lease } from '../../ledger/lease.js';
import { enqueue } from '../../ledger/messages.js';
import { wakeRebuild } from '../../ledger/rebuild/messages.js';
import { readOpenRebuild, type Rebuild } from '../../ledger/rebuild/records.js';
import { progressKey, writeScript, type Progress, type Script } from '../../ledger/rebuild/script.js';
import { stateOf, type RebuildState } from '../../ledger/rebuild/state.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import { changeTable, loadSettledTable } from '../../table/change-table.js';
import type { TableTransaction } from '../../table/transaction.js';
import { withholdEarlierValues } from '../erasure/newly-protected.js';
import { STALLED_AFTER_MS } from '../sweep/stalled.js';
import { differencesOf, type Differences } from './differences.js';
import {
  assertRebuildable,
  cancelRebuild,
  openRebuild,
  requireSameRebuild,
  restartRebuild,
  type RebuildRequest,
} from './open.js';
import { survey, type Survey } from './survey.js';
import { planSwap, type Swap } from './swap.js';

export interface RebuildOptions extends RebuildRequest {
  /** Swaps although files would be quarantined. */
  allowQuarantined?: boolean;
  /** Swaps although raw versions are gone. Their rows leave the table. */
  allowGone?: boolean;
  /** The most files under way at once, and so the most that one of today's can find ahead of it. */
  concurrency?: number;
  /** `restarted`: an operator's action, or a new column, has made it begin again. */
  onProgress?: (state: RebuildState & { restarted: number }) => void;
  /** Called once before the swap, if nothing stops it. It throws to leave the rebuild open. */
  confirm?: (differences: Differences) => Promise<void>;
}

export interface RebuildOutcome {
  dataset: string;
  /** Unless it is `swapped`, the rebuild stays open. */
  outcome: 'swapped' | 'dry_run' | 'stopped';
  differences: Differences;
  /** Why it was not swapped in, or in a dry run why it would not be. */
  stoppedBy: ('quarantined' | 'gone')[];
  snapshotId?: number;
  contractVersion?: number;
}

export interface RebuildView extends RebuildState {
  /** Once it is `ready`. */
  differences?: Differences;
  /** The table has changed since, and the shadow must catch up before the swap. */
  isBehind?: boolean;
}

export const DEFAULT_CONCURRENCY = 48;

const FIRST_POLL_MS = 50;
const MAX_POLL_MS = 2000;
/** After this long without progress the command has the events sent again, and then waits twice as long. */
const FIRST_NUDGE_MS = 60_000;
/** The longest that the table's commits wait at a time, while the shadow catches up with the last of them. */
const MAX_HOLD_MS = 60_000;
const LEASE_POLL_MS = 200;

/** The table's open rebuild, if it has one: its progress and, once it is ready, what differs. It changes nothing. */
export async function showRebuild(ctx: Context, dataset: string): Promise<RebuildView | undefined> {
  const table = await loadSettledTable(ctx, dataset);
  const rebuild = await readOpenRebuild(ctx, dataset);
  if (!rebuild) return undefined;
  const state = await stateOf(ctx, rebuild);
  const found = state.state === 'ready' ? await survey(ctx, rebuild, table) : undefined;
  return found ? { ...state, differences: differencesOf(found), isBehind: found.next !== 'current' } : state;
}

/** Opens a rebuild or takes the open one up, waits for it, and swaps it in unless something stops that. */
export async function rebuildTable(ctx: Context, dataset: string, options: RebuildOptions): Promise<RebuildOutcome> {
  const result = await new Run(ctx, await openRebuild(ctx, dataset, options), options).finish();
  if (result.outcome === 'swapped') await withholdEarlierValues(ctx, dataset);
  return result;
}

class Run {
  private restarted = 0;

  constructor(
    private readonly ctx: Context,
    private rebuild: Rebuild,
    private readonly options: RebuildOptions,
  ) {}

  async finish(): Promise<RebuildOutcome> {
    const { dryRun, confirm } = this.options;
    await wakeRebuild(this.ctx, this.rebuild, { resend: true });
    const first = this.outcomeOf(await this.catchUp());
    if (dryRun || first.stoppedBy.length > 0) return first;
    await confirm?.(first.differences);
    for (;;) {
      const outcome = await this.swapHoldingCommits();
      if (outcome) return outcome;
      // A file that is being retried can take long, and the table's commits are not held for that.
      while (isUndecided(await this.catchUp())) await this.ctx.clock.sleep(MAX_POLL_MS);
    }
  }

  private outcomeOf(found: Survey): RebuildOutcome {
    const { dryRun, allowQuarantined, allowGone } = this.options;
    const differences = differencesOf(found);
    const stoppedBy = [
      ...(differences.quarantined.length > 0 && !allowQuarantined ? ['quarantined' as const] : []),
      ...(differences.gone.length > 0 && !allowGone ? ['gone' as const] : []),
    ];
    return { dataset: this.rebuild.dataset, outcome: dryRun ? 'dry_run' : 'stopped', differences, stoppedBy };
  }

  /** Gives a survey once the shadow has all that the table had when this was called. A busy table is always a little ahead. */
  private async catchUp(): Promise<Survey> {
    const { ctx } = this;
    for (let hasGrown = false; ;) {
      await this.awaitScript();
      const found = await this.survey();
      if (!found) continue;
      if (found.next === 'current' || (hasGrown && found.next !== 'restart')) return found;
      hasGrown = await this.advance(found);
      if (!hasGrown) await ctx.clock.sleep(FIRST_POLL_MS);
    }
  }

  private async survey(): Promise<Survey | undefined> {
    const { ctx, rebuild } = this;
    try {
      return await survey(ctx, rebuild, await loadSettledTable(ctx, rebuild.dataset));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      if ((await requireSameRebuild(ctx, rebuild)).id !== rebuild.id) return undefined;
      // It was refused before any work was done, so there is nothing to keep.
      if (error.code === 'unsafe_change' && (await stateOf(ctx, rebuild)).state === 'planning')
        await cancelRebuild(ctx, rebuild.dataset);
      throw error;
    }
  }

  /** Gives the committers what the shadow lacks. Says whether that was more script, and not a new beginning. */
  private async advance({ next, shadow, progress }: Survey): Promise<boolean> {
    const { ctx, rebuild } = this;
    if (next === 'restart') {
      this.rebuild = await restartRebuild(ctx, rebuild);
      this.restarted++;
      return false;
    }
    const { steps } = next as Script;
    const concurrency = this.options.concurrency ?? progress?.concurrency ?? DEFAULT_CONCURRENCY;
    const script = await writeScript(ctx, rebuild.dataset, next as Script);
    const grown: Progress = {
      script,
      cursor: progress?.cursor ?? 0,
      steps: steps.length,
      at: ctx.clock.now(),
      concurrency,
    };
    const plan = async (tx: TableTransaction): Promise<boolean> => {
      tx.includeFilesSince(grown.at);
      const isAsRead = (await tx.state.get<Progress>(progressKey(rebuild.dataset)))?.script === progress?.script;
      if (isAsRead) await tx.state.set(progressKey(rebuild.dataset), grown);
      return isAsRead;
    };
    const { result } = await changeTable(shadow.ctx, rebuild.dataset, plan);
    await wakeRebuild(ctx, rebuild);
    return result;
  }

  /** Waits until the script has been played. Says whether that was before the time `until`. */
  private async awaitScript(until = Infinity, heartbeat?: Heartbeat): Promise<boolean> {
    const { ctx } = this;
    let [done, movedAt, nudgeMs] = [-1, ctx.clock.now(), FIRST_NUDGE_MS];
    for (let pause = FIRST_POLL_MS; ctx.clock.now() < until; pause = Math.min(pause * 1.3, MAX_POLL_MS)) {
      await heartbeat?.();
      this.rebuild = await requireSameRebuild(ctx, this.rebuild);
      const state = await stateOf(ctx, this.rebuild);
      this.options.onProgress?.({ ...state, restarted: this.restarted });
      if (state.state !== 'reading') return true;
      if (state.steps.done !== done) [done, movedAt, nudgeMs] = [state.steps.done, ctx.clock.now(), FIRST_NUDGE_MS];
      if (ctx.clock.now() - movedAt > STALLED_AFTER_MS) throw stalled(state);
      if (ctx.clock.now() - movedAt > nudgeMs) {
        await wakeRebuild(ctx, this.rebuild, { resend: true });
        nudgeMs *= 2;
      }
      await ctx.clock.sleep(pause);
    }
    return false;
  }

  /**
   * A table that commits more often than it can be surveyed would never be caught up with, so its lease is held
   * meanwhile. Files are still validated, and wait in the inbox. Undefined if the swap must wait longer.
   */
  private async swapHoldingCommits(): Promise<RebuildOutcome | undefined> {
    const { ctx } = this;
    const lease = await this.takeLease();
    const heartbeat = (): Promise<void> => lease?.keepAlive() ?? Promise.resolve();
    const until = ctx.clock.now() + MAX_HOLD_MS;
    try {
      do {
        const attempt = await this.swap(heartbeat);
        if (attempt && 'outcome' in attempt) return attempt;
        if (attempt && (attempt.next === 'current' || !(await this.advance(attempt)))) return undefined;
        await ctx.clock.sleep(FIRST_POLL_MS);
      } while (await this.awaitScript(until, heartbeat));
      return undefined;
    } finally {
      await lease?.release().catch(() => undefined);
    }
  }

  /** Safety does not rest on it, so after a while the swap is tried without it. */
  private async takeLease(): Promise<Lease | undefined> {
    const { ctx, rebuild } = this;
    for (const until = ctx.clock.now() + MAX_HOLD_MS; ctx.clock.now() < until; await ctx.clock.sleep(LEASE_POLL_MS)) {
      const lease = await Lease.take(ctx, rebuild.dataset);
      if (lease) return lease;
    }
    return undefined;
  }

  /** Swaps only if nothing is left over. Otherwise it gives the survey that shows what is. */
  private async swap(heartbeat: Heartbeat): Promise<RebuildOutcome | Survey | undefined> {
    const { ctx } = this;
    const { actor, note = this.rebuild.note } = this.options;
    const plan = async (tx: TableTransaction): Promise<{ found?: Survey; outcome?: RebuildOutcome; swap?: Swap }> => {
      this.rebuild = await requireSameRebuild(ctx, this.rebuild);
      await assertRebuildable(ctx, tx.table);
      const found = await survey(ctx, this.rebuild, tx.table, heartbeat);
      if (found?.next !== 'current' || isUndecided(found)) return { found };
      const outcome = this.outcomeOf(found);
      return outcome.stoppedBy.length > 0 ? { outcome } : { outcome, swap: await planSwap(tx, found, { actor, note }) };
    };
    const { result, snapshot } = await changeTable(ctx, this.rebuild.dataset, plan, { heartbeat });
    const { found, outcome, swap } = result;
    if (!outcome || !swap) return outcome ?? found;
    // The sweep makes up for either message, and the swap is not to be reported as failed.
    const sending = [
      wakeRebuild(ctx, this.rebuild, { resend: true }),
      ...(swap.reopened.length > 0 ? [enqueue(ctx, swap.reopened)] : []),
    ];
    await Promise.allSettled(sending);
    return { ...outcome, outcome: 'swapped', snapshotId: snapshot?.['snapshot-id'], contractVersion: swap.version };
  }
}

/** An operator is having a file checked again that the shadow has loaded, perhaps with its checks waived. */
function isUndecided({ history, shadow }: Survey): boolean {
  return history.versions.some(
    ({ id, role }) =>
      role === 'pending' &&
      shadow.deliveries.get(id)?.state === 'loaded' &&
      history.deliveries.get(id)?.state === 'validating',
  );
}

function stalled({ dataset, fault }: RebuildState): InfraError {
  const cause = fault
    ? `The last error was: ${fault.lastError}`
    : 'See that the validate and commit functions run, and are of this release.';
  return new InfraError(
    'rebuild_stalled',
    `The rebuild of ${dataset} has not moved for ${plural(STALLED_AFTER_MS / 60_000, 'minute')}. ${cause} It stays open: the same command takes it up again.`,
  );
}
