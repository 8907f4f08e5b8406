import { mapConcurrent } from '../../core/concurrent.js';
import { messageOf } from '../../core/errors.js';
import { messageCount, type QueueMessage } from '../../core/ports/queues.js';
import type { Context } from '../../ledger/context.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';

/** If the process dies, the messages come back by themselves after this long. */
const HIDE_SECONDS = 30;

/** Longer than that, and than SQS's count can lag. */
const MAX_WAIT_MS = 75_000;
const POLL_MS = 1000;

/** SQS can answer "none" while it has some. */
const EMPTY_RECEIVES = 2;

interface Patience {
  limit?: number;
  maxWaitMs?: number;
  onWait?: (hidden: number) => void;
}

/** Messages that are hidden while they are looked at. Whoever makes one must release it. */
export class HiddenMessages {
  private readonly hidden = new Map<string, QueueMessage>();
  private renewedAt: number;

  constructor(
    private readonly ctx: Context,
    private readonly queue: string,
  ) {
    this.renewedAt = ctx.clock.now();
  }

  messages(): QueueMessage[] {
    return [...this.hidden.values()];
  }

  async receive(limit = Infinity): Promise<void> {
    const { ctx, queue, hidden } = this;
    const { visible } = await ctx.queues.depth(queue);
    for (let fruitless = 0; fruitless < EMPTY_RECEIVES && hidden.size < limit;) {
      // Only a long poll asks every server. The count can lag by a minute, so the last word is always a long poll's.
      const waitSeconds = hidden.size < visible || fruitless === EMPTY_RECEIVES - 1 ? 1 : 0;
      const max = Math.min(10, limit - hidden.size);
      const messages = await ctx.queues.receive(queue, { max, visibilitySeconds: HIDE_SECONDS, waitSeconds });
      fruitless = messages.some(({ id }) => !hidden.has(id)) ? 0 : fruitless + 1;
      for (const message of messages) hidden.set(message.id, message);
      await this.keep();
    }
  }

  /** Also waits for those that another command has hidden, as one that was killed leaves them. Gives how many stay so. */
  async receiveAll({ limit = Infinity, maxWaitMs = MAX_WAIT_MS, onWait }: Patience = {}): Promise<number> {
    const { clock, queues, ids } = this.ctx;
    for (const until = clock.now() + maxWaitMs; ; await clock.sleep(POLL_MS)) {
      await this.receive(limit);
      const depth = await queues.depth(this.queue);
      const [missing, withOthers] = [messageCount(depth) - this.hidden.size, depth.inFlight - this.hidden.size];
      if (missing <= 0 || this.hidden.size >= limit) return 0;
      if (clock.now() >= until) return Math.max(0, withOthers);
      onWait?.(missing);
      if (withOthers <= 0 || this.hidden.size === 0) continue;
      // Two commands that each kept their share would wait for each other.
      await this.release();
      await clock.sleep(POLL_MS * 2 * ids.random());
    }
  }

  /** How many of the queue's messages it does not have. SQS's count can lag by a minute. */
  async countOthers(): Promise<number> {
    return Math.max(0, messageCount(await this.ctx.queues.depth(this.queue)) - this.hidden.size);
  }

  /** Call often. Once a hold has run out, another reader can receive the message, and this one's delete does nothing. */
  async keep(): Promise<void> {
    if (this.ctx.clock.now() - this.renewedAt < (HIDE_SECONDS * 1000) / 2) return;
    this.renewedAt = this.ctx.clock.now();
    await this.hideFor(HIDE_SECONDS, 'A message may show again while it is being worked on');
  }

  async delete(id: string): Promise<void> {
    const message = this.hidden.get(id);
    if (message) await this.ctx.queues.delete(this.queue, message.receipt);
    this.hidden.delete(id);
  }

  async release(): Promise<void> {
    await this.hideFor(0, `A message stays hidden for up to ${HIDE_SECONDS} s`);
    this.hidden.clear();
  }

  private async hideFor(seconds: number, otherwise: string): Promise<void> {
    await mapConcurrent(this.messages(), REQUEST_CONCURRENCY, ({ receipt }) =>
      this.ctx.queues.setVisibility(this.queue, receipt, seconds).catch((error: unknown) => {
        this.ctx.log.warn(otherwise, { error: messageOf(error) });
      }),
    );
  }
}
