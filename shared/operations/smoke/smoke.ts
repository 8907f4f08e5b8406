// Proves a stack end to end: its own functions take a few small files through every outcome, on a scratch dataset.
import { Readable } from 'node:stream';
import type { Arrival } from '../../core/arrival.js';
import type { Delivery, DeliveryState, Operator } from '../../core/delivery.js';
import { deniedPermissions } from '../../core/denials.js';
import { InfraError, ObjectGoneError, UsageError } from '../../core/errors.js';
import { rowsOf } from '../../core/vectors.js';
import type { Context } from '../../ledger/context.js';
import { getDelivery } from '../../ledger/deliveries.js';
import { deliveriesOfObject } from '../../ledger/delivery-lists.js';
import { Lease } from '../../ledger/lease.js';
import { SMOKE } from '../../ledger/notices.js';
import { scanTable } from '../../table/read/scan.js';
import { dropFile } from '../deliveries/drop.js';
import { resolveQuarantined, showDelivery } from '../deliveries/quarantine.js';
import { findScratchDataset, putRulesInForce, retireScratchDataset } from './scratch-dataset.js';
import { awaitMirror, awaitVerdict, readHintMirror, StepFailure, type Fault, type Watch } from './watch.js';

/** What each step proves, in their order. */
export const SMOKE_STEPS = {
  prepare: 'a contract can be applied',
  load: 'an upload is announced, validated and committed',
  read: 'the table holds its rows',
  correct: 'new bytes under the same key replace them',
  resend: 'the same bytes under another key load nothing',
  quarantine: 'a bad file is quarantined with its report, and loads nothing',
  replay: 'it loads from the raw zone once the contract allows it',
  mirror: 'the version hint is written, and the events are sent',
  retire: 'the scratch dataset is closed',
};

export type StepName = keyof typeof SMOKE_STEPS;

export interface StepResult {
  step: StepName;
  durationMs: number;
  /** `permissions` are those that AWS refused, if it did. */
  failure?: Fault & { permissions: string[] };
}

export interface SmokeOptions {
  actor: string;
  /** For each step. */
  timeoutMs: number;
  /** Fails the step that is running. The dataset is still retired. */
  signal?: AbortSignal;
  onStep?(result: StepResult): void;
}

/** Their extension is one that no glob for a vendor's files has. */
const FILES = { good: 'good.smoke', again: 'again.smoke', bad: 'bad.smoke' };

/** Ends at the first step that fails, and then still retires what it made. A stack that it must not touch is a UsageError. */
export async function runSmoke(ctx: Context, options: SmokeOptions): Promise<StepResult[]> {
  const run = new SmokeRun(ctx, options);
  const results: StepResult[] = [];
  const passes = async (step: StepName): Promise<boolean> => {
    const startedAt = ctx.clock.now();
    const fault = await run[step]().catch((error: unknown) => faultOf(error, run.hasBegun));
    const failure = fault ? { ...fault, permissions: deniedPermissions(fault.message) } : undefined;
    const result = { step, durationMs: ctx.clock.now() - startedAt, failure };
    results.push(result);
    options.onStep?.(result);
    return !failure;
  };
  try {
    for (const step of Object.keys(SMOKE_STEPS) as StepName[]) if (step === 'retire' || !(await passes(step))) break;
  } finally {
    if (run.hasBegun) await passes('retire');
  }
  return results;
}

function faultOf(error: unknown, hasBegun: boolean): Fault {
  if (error instanceof StepFailure) return error.fault;
  const isKnown =
    error instanceof InfraError || error instanceof ObjectGoneError || (hasBegun && error instanceof UsageError);
  if (!isKnown) throw error;
  return { identity: 'operator', message: error.message };
}

class SmokeRun implements Record<StepName, () => Promise<void>>, Watch {
  readonly timeoutMs: number;
  /** In each key and each row, which tells them from those of earlier runs. */
  private readonly id: string;
  private readonly operator: Operator;
  private readonly deliveries: string[] = [];
  private unseen?: Arrival;
  private lease?: Lease;
  private staleErrorAt?: number;

  constructor(
    readonly ctx: Context,
    private readonly options: SmokeOptions,
  ) {
    this.timeoutMs = options.timeoutMs;
    this.id = ctx.ids.uuid();
    this.operator = { actor: options.actor, note: 'Smoke test' };
  }

  get hasBegun(): boolean {
    return this.lease !== undefined;
  }

  async heartbeat(): Promise<void> {
    if (this.options.signal?.aborted) throw new StepFailure({ message: 'It was interrupted.' });
    await this.lease?.keepAlive();
  }

  async prepare(): Promise<void> {
    const { ctx } = this;
    const keys = Object.values(FILES).map((name) => this.keyOf(name));
    const earlier = await findScratchDataset(ctx, keys);
    // Under a name that no table can have, since the table's own lease is the committers'.
    this.lease = await Lease.take(ctx, `${SMOKE.dataset} run`);
    if (!this.lease) {
      const message = 'Another smoke test is running on this stack. Wait for it, or for 30 seconds if it was killed.';
      throw new UsageError('smoke_running', message);
    }
    if (earlier) this.staleErrorAt = (await readHintMirror(ctx))?.lastError?.at;
    await putRulesInForce(ctx, 'strict', this.operator);
  }

  async load(): Promise<void> {
    await this.deliver(FILES.good, [1, 2], 'loaded');
  }

  read(): Promise<void> {
    return this.expectRows([1, 2]);
  }

  async correct(): Promise<void> {
    await this.deliver(FILES.good, [1, 3], 'loaded');
    await this.expectRows([1, 3]);
  }

  async resend(): Promise<void> {
    await this.deliver(FILES.again, [1, 3], 'duplicate');
    await this.expectRows([1, 3]);
  }

  async quarantine(): Promise<void> {
    const { id } = await this.deliver(FILES.bad, [4, 500], 'quarantined');
    const { delivery, report } = await showDelivery(this.ctx, id);
    if (report?.problems[0]?.value !== '500') throw unexpected(delivery, 'quarantined for the value 500');
    await this.expectRows([1, 3]);
  }

  /** From the quarantine. A dead letter would raise an alarm, and looking for it would hide the operator's own. */
  async replay(): Promise<void> {
    const id = this.deliveries.at(-1)!;
    await putRulesInForce(this.ctx, 'lenient', this.operator);
    await resolveQuarantined(this.ctx, 'retry', id, this.operator);
    const delivery = await awaitVerdict(this, () => getDelivery(this.ctx, id));
    if (delivery.state !== 'loaded') throw unexpected(delivery, 'loaded');
    await this.expectRows([1, 3, 4, 500]);
  }

  mirror(): Promise<void> {
    return awaitMirror(this, this.staleErrorAt);
  }

  async retire(): Promise<void> {
    const left = { ids: this.deliveries, unseen: this.unseen };
    const failed = await retireScratchDataset(this.ctx, left, this.operator).finally(() => this.lease?.release());
    if (failed.length === 0) return;
    const message = `A file ran out of retries, and its dead letter is left. Run: lakegate dlq discard ${failed.join(' ')}`;
    throw new StepFailure({ message });
  }

  private keyOf(name: string): string {
    return `${SMOKE.prefix}${this.id}/${name}`;
  }

  private async deliver(name: string, amounts: number[], expected: DeliveryState): Promise<Delivery> {
    const { ctx } = this;
    const address = { bucket: ctx.settings.buckets.raw, key: this.keyOf(name) };
    const body = Buffer.from(`run,amount\n${amounts.map((amount) => `${this.id},${amount}\n`).join('')}`);
    await this.heartbeat();
    const { versionId, etag = '' } = await dropFile(ctx, address.key, Readable.from([body]), body.length);
    // Without a version, only the event can say which delivery an upload is.
    if (versionId) this.unseen = { ...address, versionId, etag, size: body.length, eventTime: ctx.clock.now() };
    let id: string | undefined;
    const delivery = await awaitVerdict(this, async () => {
      if (id === undefined) {
        id = (await deliveriesOfObject(ctx, address)).find((each) => !this.deliveries.includes(each.id))?.id;
        if (id === undefined) return undefined;
        this.deliveries.push(id);
        this.unseen = undefined;
      }
      return getDelivery(ctx, id);
    });
    if (delivery.state !== expected) throw unexpected(delivery, expected);
    return delivery;
  }

  private async expectRows(expected: number[]): Promise<void> {
    const { batches } = await scanTable(this.ctx, SMOKE.dataset, { where: `run = '${this.id}'` });
    const amounts: number[] = [];
    for await (const batch of batches) for (const [, amount] of rowsOf(batch)) amounts.push(Number(amount));
    const [found, wanted] = [amounts.sort((a, b) => a - b), expected].map((list) => `[${list.join(', ')}]`);
    if (found !== wanted)
      throw new StepFailure({ message: `The table holds the amounts ${found}, and should hold ${wanted}.` });
  }
}

function unexpected({ id, state, reason }: Delivery, expected: string): StepFailure {
  return new StepFailure({
    message: `Delivery ${id} is ${state}, and should be ${expected}. ${reason?.message ?? ''}`.trim(),
  });
}
