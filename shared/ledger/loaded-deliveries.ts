// What a table holds: its loaded deliveries, found by their content, and its replace scopes.
import { digest } from '../core/digest.js';
import type { LedgerKey } from './items.js';
import type { Order } from './order.js';
import type { StateEdit, TableState } from './table-state.js';

export interface LoadedRef {
  id: string;
  sha256: string;
  businessDate?: string;
}

/** A delivery has one of these exactly as long as its state is `loaded`. */
export interface LoadedDelivery extends LoadedRef {
  key: string;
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

/** How many of one business date's deliveries are read in search of a baseline. */
const BASELINE_CANDIDATES = 100;

export function scopeKey(dataset: string, kind: ScopeKind, name = ''): LedgerKey {
  return { pk: `slot#${dataset}`, sk: `${kind} ${digest(name)}` };
}

export function loadedPartition(dataset: string): string {
  return `holdings#${dataset}`;
}

/** One item lists the loaded deliveries that have the same business date and bytes. Only a release makes it two. */
export function contentKey(dataset: string, { businessDate = '-', sha256 }: Omit<LoadedRef, 'id'>): LedgerKey {
  return { pk: loadedPartition(dataset), sk: `${businessDate} ${sha256}` };
}

/** The HoldingRef of the delivery that was loaded last. */
export function latestKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'latest' };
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

  async withContent(content: Omit<LoadedRef, 'id'>): Promise<LoadedDelivery[]> {
    return (await this.state.get<LoadedDelivery[]>(contentKey(this.dataset, content))) ?? [];
  }

  async find(ref: LoadedRef | undefined): Promise<LoadedDelivery | undefined> {
    return ref && (await this.withContent(ref)).find(({ id }) => id === ref.id);
  }

  async latest(): Promise<LoadedDelivery | undefined> {
    return this.find(await this.state.get<LoadedRef>(latestKey(this.dataset)));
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
    const { id, sha256, businessDate } = entry;
    await this.update(entry);
    await this.state.set(latestKey(this.dataset), { id, sha256, businessDate } satisfies LoadedRef);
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
    return (await this.withContent(ref)).filter(({ id }) => id !== ref.id);
  }

  private known(): LoadedDelivery[] {
    return this.state.known<LoadedDelivery[]>(loadedPartition(this.dataset)).flat();
  }
}
