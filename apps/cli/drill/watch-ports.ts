import type { ItemStore } from '../../../shared/core/ports/items.js';
import type { ObjectStore } from '../../../shared/core/ports/objects.js';
import type { Context } from '../../../shared/ledger/context.js';
import { REGIONS } from './sales.js';
import type { StageName } from './stages.js';

type Reached = (stage: StageName) => void;

/** Tells the stages apart by the requests that the pipeline makes, so the pipeline itself knows nothing of the drill. */
export function watchPorts(ctx: Context, reached: Reached): Context {
  return { ...ctx, objects: watchObjects(ctx.objects, reached), items: watchItems(ctx.items, reached) };
}

/** Writes go one at a time. Otherwise a kill between two of them would find a third under way. */
function watchObjects(objects: ObjectStore, reached: Reached): ObjectStore {
  let lastWrite: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(write: () => Promise<T>): Promise<T> => (lastWrite = lastWrite.then(write)) as Promise<T>;
  let parquetFiles = 0;
  return overriding(objects, {
    put: (address, body) =>
      inTurn(async () => {
        const isMetadata = address.key.endsWith('.metadata.json');
        if (isMetadata) reached('manifests_written');
        const stored = await objects.put(address, body);
        if (isMetadata) reached('metadata_written');
        return stored;
      }),
    upload(address) {
      const sink = objects.upload(address);
      const close = async (): Promise<void> => {
        await sink.close();
        if (++parquetFiles === REGIONS.length / 2) reached('writing_parquet');
      };
      return overriding(sink, { close: () => inTurn(close) });
    },
  });
}

function watchItems(items: ItemStore, reached: Reached): ItemStore {
  return overriding(items, {
    async transact(writes, token) {
      const isSwap = writes.some(({ kind, table }) => kind === 'put' && table === 'catalog');
      if (isSwap) reached('before_swap');
      const outcome = await items.transact(writes, token);
      if (outcome === 'written') reached(isSwap ? 'after_swap' : 'staged');
      return outcome;
    },
  });
}

/** The adapters are class instances, whose methods a spread would lose. */
function overriding<T extends object>(port: T, methods: Partial<T>): T {
  return new Proxy(port, {
    get: (_, name): unknown => methods[name as keyof T] ?? (port[name as keyof T] as () => unknown).bind(port),
  });
}
