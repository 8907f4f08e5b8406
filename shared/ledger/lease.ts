import type { Context } from './context.js';
import { bodyOf, deleteItem, putItem, type LedgerKey } from './items.js';

const LEASE_MS = 30_000;

interface LeaseRecord {
  holder: string;
  until: number;
  /** The delivery being committed on its own, and how many holders have died on it. */
  suspect?: { delivery: string; crashes: number };
}

function keyOf(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'lease' };
}

/** Frees a table's lease whoever holds it, and leaves no sign of a crash. */
export async function forgetLease(ctx: Context, dataset: string): Promise<void> {
  await ctx.items.write(deleteItem(keyOf(dataset)));
}

/**
 * The right to commit to one table. It only saves wasted work: the pointer swap gives the safety, so a holder that has
 * lost its lease may carry on. A lease that ran out without being released is how the next holder learns of a crash.
 */
export class Lease {
  private constructor(
    private readonly ctx: Context,
    private readonly dataset: string,
    private record: LeaseRecord,
    private readonly abandoned: LeaseRecord | undefined,
  ) {}

  /** Undefined while another holds it. */
  static async take(ctx: Context, dataset: string): Promise<Lease | undefined> {
    const item = await ctx.items.get('ledger', keyOf(dataset));
    const abandoned = item && bodyOf<LeaseRecord>(item);
    if (abandoned && abandoned.until > ctx.clock.now()) return undefined;
    const record = { holder: ctx.ids.uuid(), until: ctx.clock.now() + LEASE_MS };
    const write = putItem(keyOf(dataset), record, abandoned ? { holder: abandoned.holder } : 'absent', {
      holder: record.holder,
    });
    return (await ctx.items.write(write)) === 'written' ? new Lease(ctx, dataset, record, abandoned) : undefined;
  }

  get followsCrash(): boolean {
    return this.abandoned !== undefined;
  }

  /** Records the delivery that is about to be committed alone, and gives the number of holders that died on it. */
  async suspect(delivery: string): Promise<number> {
    const earlier = this.abandoned?.suspect;
    const crashes = earlier?.delivery === delivery ? earlier.crashes + 1 : 0;
    await this.store({ suspect: { delivery, crashes } });
    return crashes;
  }

  /** Cheap enough to call for every batch of rows. */
  async keepAlive(): Promise<void> {
    const now = this.ctx.clock.now();
    if (this.record.until - now < LEASE_MS / 2) await this.store({ until: now + LEASE_MS });
  }

  async release(): Promise<void> {
    await this.ctx.items.write(deleteItem(keyOf(this.dataset), { holder: this.record.holder }));
  }

  /** Frees the lease at once, as a crash would have after a wait. */
  async abandon(): Promise<void> {
    await this.store({ until: 0 });
  }

  private async store(change: Partial<LeaseRecord>): Promise<void> {
    this.record = { ...this.record, ...change };
    const holder = { holder: this.record.holder };
    await this.ctx.items.write(putItem(keyOf(this.dataset), this.record, holder, holder));
  }
}
