// The in-memory services as AWS would feel: each request takes time, and a partition key takes only so many writes.
import { TABLE_SCHEMAS, type Item } from '../../../shared/core/ports/items.js';
import type { Clock } from '../../../shared/core/ports/system.js';
import type { Context } from '../../../shared/ledger/context.js';
import type { ItemChange, MemoryItems } from '../../support/memory/items.js';

export const REQUEST_MS = 15;
export const UNITS_PER_SECOND = 1000;
/** The SDK's connections to one service. */
const SOCKETS = 50;
/** The adapter reads 100 keys a request, and sends 8 of those at once. */
const KEYS_AT_ONCE = 800;

const unitsOf = (item?: Item) => (item ? Math.ceil(Buffer.byteLength(Object.entries(item).flat().join('')) / 1024) : 0);

/** DynamoDB's write units, by partition key of the tables and of their indexes. */
export class WriteUnits {
  readonly totals = new Map<string, number>();
  /** When each key will have worked off what it was given. It may run a second ahead. */
  private readonly busyUntil = new Map<string, number>();
  private changes: ItemChange[] = [];

  constructor(items: MemoryItems) {
    items.onChanged = (changes) => this.changes.push(...changes);
  }

  /** Counts what was just written, and gives the time for which DynamoDB would have throttled it. */
  charge(now: number, isTransaction: boolean) {
    let waitMs = 0;
    const add = (key: string, units: number) => {
      this.totals.set(key, (this.totals.get(key) ?? 0) + units);
      this.busyUntil.set(key, Math.max(now, this.busyUntil.get(key) ?? 0) + (units * 1000) / UNITS_PER_SECOND);
      waitMs = Math.max(waitMs, this.busyUntil.get(key)! - now - 1000);
    };
    for (const { table, before, after } of this.changes.splice(0)) {
      const { hash, indexes } = TABLE_SCHEMAS[table];
      add(`${(after ?? before)?.[hash]}`, Math.max(1, unitsOf(before), unitsOf(after)) * (isTransaction ? 2 : 1));
      for (const [name, index] of table === 'ledger' ? Object.entries(indexes) : []) {
        const moves = before?.[index.hash] !== after?.[index.hash] || before?.[index.range] !== after?.[index.range];
        if (moves && before?.[index.hash]) add(`${name} ${before[index.hash]}`, unitsOf(before));
        if (after?.[index.hash]) add(`${name} ${after[index.hash]}`, unitsOf(after));
      }
    }
    return waitMs;
  }
}

/** For one process. A request takes effect at once, and its answer comes after the delay. */
export function delayed(ctx: Context, time: Clock, units: WriteUnits): Context {
  const slow = <P extends object>(port: P): P => {
    const queued: (() => void)[] = [];
    let open = 0;
    const request = async (method: string, args: unknown[][]) => {
      if (++open > SOCKETS) await new Promise<void>((resolve) => queued.push(resolve));
      try {
        const answer = port[method](...args);
        const throttledMs =
          method === 'write' || method === 'transact' ? units.charge(time.now(), method === 'transact') : 0;
        const rounds = method === 'getMany' ? Math.ceil(args[1].length / KEYS_AT_ONCE) : 1;
        await Promise.allSettled([answer, time.sleep(rounds * REQUEST_MS + throttledMs)]);
        return await answer;
      } finally {
        open--;
        queued.shift()?.();
      }
    };
    const streams = {
      async *stream(ref: unknown) {
        await time.sleep(REQUEST_MS);
        yield* port['stream'](ref);
      },
      upload(address: unknown) {
        const sink = port['upload'](address);
        const close = () => time.sleep(REQUEST_MS).then(() => sink.close());
        return { write: (bytes) => sink.write(bytes), abort: () => sink.abort(), close };
      },
    };
    return new Proxy(port, { get: (_, method: string) => streams[method] ?? ((...args) => request(method, args)) });
  };
  return { ...ctx, objects: slow(ctx.objects), items: slow(ctx.items), queues: slow(ctx.queues) };
}
