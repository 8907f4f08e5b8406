// A committer's part in a rebuild: it plays the script. The validators read some files ahead, side by side, and it
// commits them to the shadow strictly in the script's order. Any committer can go on where another stopped.
import { mapConcurrent } from '../core/concurrent.js';
import { arrivalOf, moved, OBJECT_GONE, type Delivery } from '../core/delivery.js';
import { InfraError, messageOf, UsageError } from '../core/errors.js';
import { encodeArrival } from '../core/events.js';
import { commitLimitsOf } from '../core/settings.js';
import { openBatches } from '../ingest/batches/open-batches.js';
import { closeCorrected } from '../ingest/corrections.js';
import { seedDelivery } from '../ingest/rebuild.js';
import type { Context } from '../ledger/context.js';
import { listDatasets } from '../ledger/datasets.js';
import { getDeliveries, updateDelivery } from '../ledger/deliveries.js';
import { faultAfter } from '../ledger/faults.js';
import { getInboxRows } from '../ledger/inbox.js';
import { getBody, putItem } from '../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { Lease } from '../ledger/lease.js';
import { sendRebuildEvents } from '../ledger/rebuild/messages.js';
import { asOf, indexOf } from '../ledger/rebuild/past.js';
import { readOpenRebuild, type RebuildRef } from '../ledger/rebuild/records.js';
import {
  faultKey,
  isPlayed,
  progressKey,
  readFault,
  readProgress,
  readScript,
  sentBackKey,
  sentKey,
  type Progress,
  type Script,
  type Step,
  type Version,
} from '../ledger/rebuild/script.js';
import { shadowOf } from '../ledger/rebuild/shadow.js';
import type { Heartbeat } from '../ledger/time-limit.js';
import { changeTable } from '../table/change-table.js';
import { contractHashOf } from '../table/contract-versions.js';
import type { TableTransaction } from '../table/transaction.js';
import { advanceBatch, type LookWrapper } from './batches/look.js';
import { heartbeatOf, PLAN_MS, underLease, type CommitOptions } from './commit.js';
import { planDeliveries, type InboxFile } from './plan-commit.js';
import { tidyRebuild } from './rebuild-tidy.js';

/** While the next file is still being read, fewer than this many wait for it, so that they share its commit. */
const GATHER_FILES = 12;

/** `busy`: there is more to do, and the wake-up should come back. With `resend`, lost events are made up for. */
export async function playRebuild(
  ctx: Context,
  rebuild: RebuildRef,
  options: CommitOptions & { resend: boolean },
): Promise<'done' | 'busy'> {
  if ((await readOpenRebuild(ctx, rebuild.dataset))?.id !== rebuild.id) return tidyRebuild(ctx, rebuild, options);
  const shadow = shadowOf(ctx, rebuild);
  // Separate reads can see half of the transaction that opened the rebuild. Without its dataset, the shadow would
  // quarantine every file for having no contract.
  if ((await listDatasets(shadow)).length === 0) return 'busy';
  const lease = ctx.clock.now() < options.lastStart ? await Lease.take(shadow, rebuild.dataset) : undefined;
  if (!lease) return 'busy';
  return underLease(shadow, lease, async () => {
    const progress = await readProgress(shadow, rebuild.dataset);
    if (!progress || isPlayed(progress)) return 'done';
    const stage = { ctx, shadow, rebuild, heartbeat: heartbeatOf(lease, options), ...options };
    return new Player(stage, await readScript(ctx, progress.script), progress).play();
  });
}

interface Stage extends CommitOptions {
  ctx: Context;
  shadow: Context;
  rebuild: RebuildRef;
  heartbeat: Heartbeat;
  resend: boolean;
}

/** A file's step, with its delivery in the shadow once that is of the script's generation. */
interface Turn {
  step: Step;
  version: Version;
  delivery?: Delivery;
}

class Player {
  private cursor: number;
  private sent = 0;
  private readonly dataset: string;

  constructor(
    private readonly stage: Stage,
    private readonly script: Script,
    private progress: Progress,
  ) {
    this.cursor = progress.cursor;
    this.dataset = stage.rebuild.dataset;
  }

  async play(): Promise<'done' | 'busy'> {
    const { ctx, shadow, heartbeat, lastStart, resend } = this.stage;
    const { steps } = this.script;
    try {
      this.sent = Math.max(this.cursor, (await getBody<number>(shadow, sentKey(this.dataset))) ?? 0);
      if (resend) await this.sendAgain(await this.turnsOf(steps.slice(this.cursor, this.sent)));
      let goesOn = true;
      while (goesOn && this.cursor < steps.length && ctx.clock.now() < lastStart) {
        await heartbeat();
        await this.sendAhead();
        const step = steps[this.cursor];
        goesOn = await (step.kind === 'file' ? this.playFiles() : this.playLook(step));
      }
      if (this.cursor > this.progress.cursor) await this.change(shadow, () => Promise.resolve());
      return goesOn && this.cursor < steps.length ? 'busy' : 'done';
    } catch (error) {
      if ((await readOpenRebuild(ctx, this.dataset))?.id !== this.stage.rebuild.id) return 'done';
      await this.recordFault(error);
      throw error;
    }
  }

  /** No more than `concurrency` files are under way, so that is the most that one of today's can find ahead of it. */
  private async sendAhead(): Promise<void> {
    const { steps } = this.script;
    let end = this.cursor;
    for (let room = this.progress.concurrency; room > 0 && end < steps.length; end++) {
      if (steps[end].kind === 'file') room--;
    }
    if (end <= this.sent) return;
    await this.send(this.versionsOf(steps.slice(this.sent, end)));
    this.sent = end;
    await this.stage.shadow.items.write(putItem(sentKey(this.dataset), end));
  }

  private send(versions: Version[]): Promise<void> {
    const events = versions.flatMap((version) =>
      version.role === 'read' ? { event: encodeArrival(version), seed: version.seed } : [],
    );
    return sendRebuildEvents(this.stage.ctx, this.stage.rebuild, events);
  }

  private sendAgain(turns: Omit<Turn, 'step'>[]): Promise<void> {
    const now = this.stage.ctx.clock.now();
    const isUnattended = ({ delivery }: Omit<Turn, 'step'>): boolean =>
      !delivery || (delivery.state === 'validating' && (delivery.attempt?.until ?? 0) < now);
    return this.send(turns.filter(isUnattended).map(({ version }) => version));
  }

  private versionsOf(steps: Step[]): Version[] {
    return steps.flatMap((step) => (step.kind === 'file' ? indexOf(this.script).byId.get(step.id)! : []));
  }

  private async turnsOf(steps: Step[]): Promise<Turn[]> {
    const files = steps.filter(({ kind }) => kind === 'file');
    const versions = this.versionsOf(files);
    const found = await getDeliveries(
      this.stage.shadow,
      versions.map(({ id }) => id),
    );
    return versions.map((version, at) => {
      const delivery = found.get(version.id);
      const isCurrent = delivery && delivery.generation >= version.seed.generation;
      return { step: files[at], version, delivery: isCurrent ? delivery : undefined };
    });
  }

  /** Takes the files at the cursor as far as the validators have got. Says whether anything moved. */
  private async playFiles(): Promise<boolean> {
    const { files } = commitLimitsOf(this.stage.shadow.settings);
    const ahead = this.script.steps.slice(this.cursor, Math.min(this.sent, this.cursor + files));
    const look = ahead.findIndex(({ kind }) => kind !== 'file');
    const turns = await this.turnsOf(look < 0 ? ahead : ahead.slice(0, look));
    const unread = turns.findIndex(
      ({ version, delivery }) => version.role === 'read' && (delivery?.state ?? 'validating') === 'validating',
    );
    if (unread >= 0 && unread < Math.min(GATHER_FILES, this.progress.concurrency / 2))
      return this.noteDelay(turns[unread]);
    const ready = unread < 0 ? turns : turns.slice(0, unread);
    const past = asOf(this.stage.shadow, this.script, ready[ready.length - 1].step.at);
    const settled = ready.some(({ delivery }) => delivery?.state === 'staged') ? await this.commit(past, ready) : [];
    await this.send(
      settled.filter(({ state }) => state === 'validating').map(({ id }) => indexOf(this.script).byId.get(id)!),
    );
    const now = ready.map((turn) => ({
      ...turn,
      delivery: settled.find(({ id }) => id === turn.version.id) ?? turn.delivery,
    }));
    const open = now.findIndex(({ delivery }) => delivery?.state === 'staged' || delivery?.state === 'validating');
    const done = open < 0 ? now : now.slice(0, open);
    await mapConcurrent(done, REQUEST_CONCURRENCY, (turn) => this.finish(past, turn));
    this.cursor += done.length;
    return done.length + settled.length > 0;
  }

  private async commit(past: Context, turns: Turn[]): Promise<Delivery[]> {
    const { checkColumns, lastStart } = this.stage;
    return this.change(past, async (tx) => {
      const current = (await this.turnsOf(turns.map(({ step }) => step))).flatMap(({ delivery }) => delivery ?? []);
      const staged = current.filter(({ state }) => state === 'staged');
      const rows = await getInboxRows(past, this.dataset, staged);
      // A file that goes back to the validators keeps its turn, so none after it may load before it returns.
      const isStale = ({ contract }: Delivery): boolean => contract !== contractHashOf(tx.metadata);
      const files: InboxFile[] = [];
      for (const delivery of current) {
        if (delivery.state === 'validating') break;
        if (delivery.state !== 'staged') continue;
        const row = rows.get(delivery.id);
        if (!row || isStale(delivery) !== isStale(staged[0])) break;
        files.push({ row, delivery: delivery as InboxFile['delivery'] });
      }
      const until = Math.min(lastStart, past.clock.now() + PLAN_MS);
      if (files.length > 0) await planDeliveries(tx, files, checkColumns, { until, keepOrder: true });
      return tx.settled();
    });
  }

  /** What is left to do for a file once it has its verdict, or needs none. */
  private async finish(past: Context, { version, delivery }: Turn): Promise<void> {
    const { id, role, key, seed } = version;
    if (role !== 'read') {
      await seedDelivery(past, arrivalOf(version), seed);
    } else if (delivery?.state === 'superseded' && delivery.reason?.code === OBJECT_GONE) {
      // Its batch would have it read again for ever.
      await updateDelivery(past, id, (current) =>
        moved(current!, { state: 'discarded', reason: delivery.reason }, past.clock.now()),
      );
    } else if (delivery && indexOf(this.script).byKey.get(key)!.length > 1 && delivery.batch === undefined) {
      await closeCorrected(past, delivery);
    }
  }

  /** Looks at the batches until none moves. Says whether the look is over, which it is not while parts are being read. */
  private async playLook(step: Step): Promise<boolean> {
    const { shadow, checkColumns, heartbeat, resend } = this.stage;
    const past = asOf(shadow, this.script, step.at);
    const around: LookWrapper = async (tx, plan) => {
      await this.guard(tx);
      const outcome = await plan();
      const sentBack = outcome.moved.filter(({ state }) => state === 'validating').map(({ id }) => id);
      if (sentBack.length > 0)
        await tx.state.set(sentBackKey(this.dataset), [...sentBack, ...(await this.beingRead(past))]);
      return outcome;
    };
    const options = { checkColumns, heartbeat, asOf: step.at, around };
    const awaited = new Set(await this.beingRead(past));
    for (let hasMoved = true; hasMoved && awaited.size === 0;) {
      hasMoved = false;
      const [dataset] = await listDatasets(past);
      for (const batch of await openBatches(past, dataset)) {
        const isClosed = step.kind === 'close' && batch.rows.some(({ delivery }) => delivery === step.id);
        const closedBy = isClosed ? step.by : undefined;
        const outcome = await advanceBatch(past, dataset, batch, { ...options, closedBy }).catch((error: unknown) => {
          // The new contract refuses what the operator loaded. The parts stay waiting, which the differences show.
          if (isClosed && error instanceof UsageError) return undefined;
          throw error;
        });
        const { moved: deliveries = [], readiness } = outcome ?? {};
        const lacks = readiness?.kind === 'incomplete' ? readiness.lacks : [];
        for (const { id, state } of deliveries) if (state === 'validating') awaited.add(id);
        for (const { delivery, state } of lacks) if (state === 'validating') awaited.add(delivery!);
        hasMoved ||= deliveries.length > 0 || (outcome !== undefined && !readiness);
      }
    }
    if (awaited.size === 0) {
      this.cursor++;
      return true;
    }
    const turns = [...(await getDeliveries(shadow, awaited)).values()].map((delivery) => {
      return { version: indexOf(this.script).byId.get(delivery.id)!, delivery };
    });
    if (resend) await this.sendAgain(turns);
    return this.noteDelay(turns[0]);
  }

  /** Those that a look has sent back to the validators. Their batch may have no waiting row left to show it. */
  private async beingRead(past: Context): Promise<string[]> {
    const ids = (await getBody<string[]>(past, sentBackKey(this.dataset))) ?? [];
    return [...(await getDeliveries(past, ids)).values()]
      .filter(({ state }) => state === 'validating')
      .map(({ id }) => id);
  }

  /** A validator's lasting error is what holds the rebuild up, so it is recorded as the rebuild's. */
  private async noteDelay({ version, delivery }: Omit<Turn, 'step'>): Promise<false> {
    if (this.stage.resend && delivery?.lastError !== undefined) {
      const { lastError, lastErrorCode } = delivery;
      const message = `${version.key}: ${lastError}`;
      await this.recordFault(lastErrorCode === undefined ? new Error(message) : new InfraError(lastErrorCode, message));
    }
    return false;
  }

  private async change<T>(through: Context, plan: (tx: TableTransaction) => Promise<T>): Promise<T> {
    const guarded = async (tx: TableTransaction): Promise<T> => this.guard(tx).then(() => plan(tx));
    const { result } = await changeTable(through, this.dataset, guarded, { heartbeat: this.stage.heartbeat });
    this.progress = { ...this.progress, cursor: this.cursor };
    return result;
  }

  /** Stores the cursor with the change, which keeps a committer that has fallen behind from going back in time. */
  private async guard({ state, ctx }: TableTransaction): Promise<void> {
    const stored = await state.get<Progress>(progressKey(this.dataset));
    if (stored?.script !== this.progress.script || stored.cursor > this.cursor) {
      throw new InfraError('contention', `Another committer has taken the rebuild of ${this.dataset} further.`);
    }
    if (stored.cursor < this.cursor) {
      await state.set(progressKey(this.dataset), { ...stored, cursor: this.cursor, at: ctx.clock.now() });
    }
  }

  private async recordFault(error: unknown): Promise<void> {
    const { ctx, shadow } = this.stage;
    try {
      const stored = (await readProgress(shadow, this.dataset)) ?? this.progress;
      const fault = faultAfter(await readFault(shadow, this.dataset, stored), error, ctx.clock.now());
      await shadow.items.write(putItem(faultKey(this.dataset), { ...fault, cursor: stored.cursor }));
    } catch (unrecorded) {
      ctx.log.warn('The failure could not be recorded', { error: messageOf(unrecorded) });
    }
  }
}
