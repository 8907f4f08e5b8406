import type { ItemStore } from '../../../shared/core/ports/items.js';
import type { ObjectStore } from '../../../shared/core/ports/objects.js';
import type { Context } from '../../../shared/ledger/context.js';
import type { DrilledFunction } from './invocations.js';
import type { FolderMoment } from './plain-folder.js';
import { REGIONS } from './sales.js';

interface Stage {
  label: string;
  /** The function that is running then. */
  during: DrilledFunction;
  /** How far the plain folder's job has got. It has fewer steps, so several stages share one. */
  folder: FolderMoment;
}

/** Where the drill kills, in the order in which a delivery gets there. */
export const STAGES = {
  writing_parquet: { label: 'while writing Parquet', during: 'validate', folder: 'half_written' },
  staged: { label: 'with the files staged', during: 'validate', folder: 'written' },
  manifests_written: { label: 'with manifests written', during: 'commit', folder: 'written' },
  metadata_written: { label: 'with metadata written', during: 'commit', folder: 'written' },
  before_swap: { label: 'just before the swap', during: 'commit', folder: 'written' },
  after_swap: { label: 'just after the swap', during: 'commit', folder: 'finished' },
  before_acknowledgement: { label: 'before acknowledging', during: 'commit', folder: 'finished' },
} satisfies Record<string, Stage>;

export type StageName = keyof typeof STAGES;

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
