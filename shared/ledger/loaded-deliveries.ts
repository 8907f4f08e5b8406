// The marks that say what a table holds: its loaded deliveries, found by their content, and its slots.
import { digest } from '../core/digest.js';
import type { LedgerKey } from './items.js';
import type { Order } from './order.js';
import type { MarkEdit, Marks } from './table-state.js';

export interface HoldingRef {
  id: string;
  sha256: string;
  businessDate?: string;
}

/** A delivery has a holding exactly as long as its state is `loaded`. */
export interface Holding extends HoldingRef {
  key: string;
  order: Order;
  /** The rows that were accepted. */
  rows: number;
  /** Those still in the table: fewer once some of its partitions are replaced. Upserts do not keep it up. */
  liveRows: number;
}

/** What a newer delivery replaces: a key, a business date, a partition or the whole table. */
export interface Slot {
  /** The highest seen, which a repeat of the live delivery raises too. */
  order: Order;
  /** It counts only while that delivery has a holding. */
  live?: HoldingRef & { rows: number };
}

/** A `repeat` slot is named for a delivery, and has only the order of its latest duplicate under another key. */
type SlotKind = 'key' | 'date' | 'partition' | 'table' | 'repeat';

/** How many of one business date's deliveries are read in search of a baseline. */
const BASELINE_CANDIDATES = 100;

export function slotKey(dataset: string, kind: SlotKind, name = ''): LedgerKey {
  return { pk: `slot#${dataset}`, sk: `${kind} ${digest(name)}` };
}

export function holdingsPartition(dataset: string): string {
  return `holdings#${dataset}`;
}

/** One item lists the loaded deliveries that have the same business date and bytes. Only a release makes it two. */
export function contentKey(dataset: string, { businessDate = '-', sha256 }: Omit<HoldingRef, 'id'>): LedgerKey {
  return { pk: holdingsPartition(dataset), sk: `${businessDate} ${sha256}` };
}

/** The HoldingRef of the delivery that was loaded last. */
export function latestKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'latest' };
}

/** The holdings on one side of an edit. An edit of another kind of mark has none. */
export function holdingsIn(dataset: string, edit: MarkEdit, side: 'before' | 'after'): Holding[] {
  return edit.key.pk === holdingsPartition(dataset) ? ((edit[side] as Holding[] | undefined) ?? []) : [];
}

export class Holdings {
  constructor(
    private readonly marks: Marks,
    private readonly dataset: string,
  ) {}

  async withContent(content: Omit<HoldingRef, 'id'>): Promise<Holding[]> {
    return (await this.marks.get<Holding[]>(contentKey(this.dataset, content))) ?? [];
  }

  async find(ref: HoldingRef | undefined): Promise<Holding | undefined> {
    return ref && (await this.withContent(ref)).find(({ id }) => id === ref.id);
  }

  async latest(): Promise<Holding | undefined> {
    return this.find(await this.marks.get<HoldingRef>(latestKey(this.dataset)));
  }

  /** Those of one business date, or all. */
  async list(businessDate?: string): Promise<Holding[]> {
    const range = businessDate === undefined ? undefined : { prefix: businessDate };
    await this.marks.fetchRange({ hash: holdingsPartition(this.dataset), range });
    return this.known().filter((holding) => businessDate === undefined || holding.businessDate === businessDate);
  }

  /** Whether any was loaded while the contract declared no business date. */
  async hasUndated(): Promise<boolean> {
    await this.marks.fetchRange({ hash: holdingsPartition(this.dataset), range: { prefix: '-' }, limit: 1 });
    return this.known().some(({ businessDate }) => businessDate === undefined);
  }

  /** Those of the nearest business date before this one. */
  async before(businessDate: string): Promise<Holding[]> {
    const range = { from: '0', to: businessDate };
    const query = { hash: holdingsPartition(this.dataset), range, descending: true, limit: BASELINE_CANDIDATES };
    await this.marks.fetchRange(query);
    const dateOf = (holding: Holding): string => holding.businessDate ?? businessDate;
    const earlier = this.known().filter((holding) => dateOf(holding) < businessDate);
    const nearest = earlier.map(dateOf).sort().at(-1);
    return earlier.filter((holding) => holding.businessDate === nearest);
  }

  async add(holding: Holding): Promise<void> {
    const { id, sha256, businessDate } = holding;
    await this.update(holding);
    await this.marks.set(latestKey(this.dataset), { id, sha256, businessDate } satisfies HoldingRef);
  }

  async update(holding: Holding): Promise<void> {
    await this.marks.set(contentKey(this.dataset, holding), [...(await this.othersWithContent(holding)), holding]);
  }

  /** Frees its hash too: the same bytes can then be loaded again. */
  async remove(ref: HoldingRef): Promise<void> {
    const others = await this.othersWithContent(ref);
    await this.marks.set(contentKey(this.dataset, ref), others.length > 0 ? others : undefined);
  }

  private async othersWithContent(ref: HoldingRef): Promise<Holding[]> {
    return (await this.withContent(ref)).filter(({ id }) => id !== ref.id);
  }

  private known(): Holding[] {
    return this.marks.known<Holding[]>(holdingsPartition(this.dataset)).flat();
  }
}
