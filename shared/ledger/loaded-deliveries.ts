// What a table holds: its loaded deliveries, found by their content, and its replace scopes.
import { compareText } from '../core/column-type.js';
import type { KeyFacts, Delivery } from '../core/delivery.js';
import { digest } from '../core/digest.js';
import type { LedgerKey } from './items.js';
import type { Order } from './order.js';
import type { StateEdit, TableState } from './table-state.js';

export interface LoadedRef {
  id: string;
  sha256: string;
  businessDate?: string;
  /** It has an item of its own. A thousand stores may send the same bytes, and a batch lists its parts. */
  apart?: boolean;
}

/**
 * A delivery is in one of these exactly as long as its state is `loaded`. A batch counts as one file, so it has one
 * for all its parts: the id is that of a part or its marker, the key is the batch's name, and the hash covers all parts.
 */
export interface LoadedDelivery extends LoadedRef, KeyFacts {
  key: string;
  parts?: string[];
  order: Order;
  /** The rows that were accepted. */
  rows: number;
  /** Those still in the table: fewer once some of its partitions are replaced. Upserts do not keep it up. */
  liveRows: number;
}

/** What a newer delivery replaces: a key, a business date, a partition or the whole table. */
export interface ReplaceScope {
  /** The highest seen, which a repeat of the live delivery raises too. */
  order: Order;
  /** It counts only while that delivery is loaded. */
  live?: LoadedRef & { rows: number };
}

/** A `repeat` scope is named for a delivery, and has only the order of its latest duplicate under another key. */
type ScopeKind = 'key' | 'date' | 'partition' | 'table' | 'repeat';

/** What a batch came to when it was last committed. It has several entries if its parts fell in several scopes. */
export interface FormedBatch {
  at: number;
  entries: LoadedRef[];
}

export function batchKey(dataset: string, name: string): LedgerKey {
  return { pk: `batch#${dataset}`, sk: digest(name) };
}

/** The deliveries whose rows it stands for. */
export function deliveryIdsOf({ id, parts }: LoadedDelivery): string[] {
  return parts ?? [id];
}

export function refOf({ id, sha256, businessDate, apart }: LoadedRef): LoadedRef {
  return { id, sha256, businessDate, apart };
}

/** The same for deliveries of one source with the same fields, and empty when the key says neither. */
export function originOf({ source, fields = {} }: KeyFacts): string {
  const values = Object.entries(fields).sort(([a], [b]) => compareText(a, b));
  return source === undefined && values.length === 0 ? '' : JSON.stringify([source, ...values]);
}

/** How many of one business date's deliveries are read in search of a baseline. */
const BASELINE_CANDIDATES = 100;

export function scopeKey(dataset: string, kind: ScopeKind, name = ''): LedgerKey {
  return { pk: `slot#${dataset}`, sk: `${kind} ${digest(name)}` };
}

export function loadedPartition(dataset: string): string {
  return `holdings#${dataset}`;
}

/** One item lists the loaded deliveries that have the same business date and bytes. Only a release makes it two. */
export function contentKey(dataset: string, { id, businessDate = '-', sha256, apart }: LoadedRef): LedgerKey {
  return { pk: loadedPartition(dataset), sk: `${businessDate} ${sha256}${apart ? ` ${id}` : ''}` };
}

/** The HoldingRef of the delivery of one origin that was loaded last. */
export function latestKey(dataset: string, origin = ''): LedgerKey {
  return { pk: `table#${dataset}`, sk: origin === '' ? 'latest' : `latest ${digest(origin)}` };
}

/** The loaded deliveries on one side of an edit. An edit of any other item has none. */
export function loadedIn(dataset: string, edit: StateEdit, side: 'before' | 'after'): LoadedDelivery[] {
  return edit.key.pk === loadedPartition(dataset) ? ((edit[side] as LoadedDelivery[] | undefined) ?? []) : [];
}

export class LoadedDeliveries {
  constructor(
    private readonly state: TableState,
    private readonly dataset: string,
  ) {}

  /** Those with the same business date and bytes, whatever their source and fields. */
  async withContent(ref: LoadedRef): Promise<LoadedDelivery[]> {
    if (!ref.apart) return this.inItemOf(ref);
    const { pk, sk } = contentKey(this.dataset, { ...ref, apart: false });
    await this.state.fetchRange({ hash: pk, range: { prefix: sk } });
    return this.known().filter(
      ({ sha256, businessDate }) => sha256 === ref.sha256 && businessDate === ref.businessDate,
    );
  }

  async find(ref: LoadedRef | undefined): Promise<LoadedDelivery | undefined> {
    return ref && (await this.inItemOf(ref)).find(({ id }) => id === ref.id);
  }

  /** The entries that hold these deliveries. A batch goes by the latest date of its parts, which may not be theirs. */
  async holding(deliveries: Pick<Delivery, 'id' | 'businessDate'>[]): Promise<LoadedDelivery[]> {
    const missing = new Set(deliveries.map(({ id }) => id));
    const found: LoadedDelivery[] = [];
    for (const date of new Set([...deliveries.map(({ businessDate }) => businessDate), undefined])) {
      if (missing.size === 0) break;
      for (const entry of await this.list(date)) {
        if (deliveryIdsOf(entry).filter((id) => missing.delete(id)).length > 0) found.push(entry);
      }
    }
    return found;
  }

  async latest(origin: string): Promise<LoadedDelivery | undefined> {
    return this.find(await this.state.get<LoadedRef>(latestKey(this.dataset, origin)));
  }

  /** Those of one business date, or all. */
  async list(businessDate?: string): Promise<LoadedDelivery[]> {
    const range = businessDate === undefined ? undefined : { prefix: businessDate };
    await this.state.fetchRange({ hash: loadedPartition(this.dataset), range });
    return this.known().filter((entry) => businessDate === undefined || entry.businessDate === businessDate);
  }

  /** Whether any was loaded while the contract declared no business date. */
  async hasUndated(): Promise<boolean> {
    await this.state.fetchRange({ hash: loadedPartition(this.dataset), range: { prefix: '-' }, limit: 1 });
    return this.known().some(({ businessDate }) => businessDate === undefined);
  }

  /** Those of the nearest business date before this one. */
  async before(businessDate: string): Promise<LoadedDelivery[]> {
    const range = { from: '0', to: businessDate };
    const query = { hash: loadedPartition(this.dataset), range, descending: true, limit: BASELINE_CANDIDATES };
    await this.state.fetchRange(query);
    const dateOf = (entry: LoadedDelivery): string => entry.businessDate ?? businessDate;
    const earlier = this.known().filter((entry) => dateOf(entry) < businessDate);
    const nearest = earlier.map(dateOf).sort().at(-1);
    return earlier.filter((entry) => entry.businessDate === nearest);
  }

  async add(entry: LoadedDelivery): Promise<void> {
    await this.update(entry);
    await this.state.set(latestKey(this.dataset, originOf(entry)), refOf(entry));
  }

  async update(entry: LoadedDelivery): Promise<void> {
    await this.state.set(contentKey(this.dataset, entry), [...(await this.othersWithContent(entry)), entry]);
  }

  /** Frees its hash too: the same bytes can then be loaded again. */
  async remove(ref: LoadedRef): Promise<void> {
    const others = await this.othersWithContent(ref);
    await this.state.set(contentKey(this.dataset, ref), others.length > 0 ? others : undefined);
  }

  private async othersWithContent(ref: LoadedRef): Promise<LoadedDelivery[]> {
    return (await this.inItemOf(ref)).filter(({ id }) => id !== ref.id);
  }

  private async inItemOf(ref: LoadedRef): Promise<LoadedDelivery[]> {
    return (await this.state.get<LoadedDelivery[]>(contentKey(this.dataset, ref))) ?? [];
  }

  private known(): LoadedDelivery[] {
    return this.state.known<LoadedDelivery[]>(loadedPartition(this.dataset)).flat();
  }
}
