import { moved, type Delivery, type Move } from '../core/delivery.js';
import { SnapshotDraft } from '../iceberg/manifests/draft.js';
import type { TableMetadata } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import type { InboxRow } from '../ledger/inbox.js';
import type { LedgerWrite } from '../ledger/items.js';
import { readLakeObject, type LakeObject } from '../ledger/lake-objects.js';
import { Holdings, type HoldingRef } from '../ledger/loaded-deliveries.js';
import { noticeWrites } from '../ledger/notices.js';
import { Marks } from '../ledger/table-state.js';
import type { DeliveryMove } from '../ledger/undo-log.js';
import type { Table } from './catalog.js';
import type { Activation } from './contract-versions.js';

/** A delivery that leaves the inbox, as it will be stored. */
interface Settlement {
  row: InboxRow;
  delivery: Delivery;
  /** Its rows went into this revision's snapshot. */
  loaded: boolean;
}

interface SnapshotPlan {
  operation?: 'replace';
  summary?: Record<string, string>;
}

/** One change to a table and its ledger, gathered in memory. Nothing is visible until it is published. */
export class Revision {
  readonly marks: Marks;
  readonly holdings: Holdings;
  /** No file that it publishes is older. A caller that brings files of its own sets it back. */
  startedAt: number;
  /** Written before the swap. */
  readonly objects: LakeObject[] = [];
  /** They join the swap's transaction. */
  readonly writes: LedgerWrite[] = [];
  /** Asks for a snapshot of `draft`, even an unchanged one. A rollback undoes only the marks set beside a snapshot. */
  snapshot: SnapshotPlan | undefined;
  settlements = new Map<string, Settlement>();
  /** Of deliveries that were settled by earlier revisions. */
  moves: DeliveryMove[] = [];
  private base: TableMetadata;
  private openDraft: SnapshotDraft | undefined;

  constructor(
    readonly ctx: Context,
    readonly table: Table,
    /** Long work awaits this for each batch of rows. It throws when time is up. */
    readonly pulse: () => Promise<void>,
  ) {
    this.marks = new Marks(ctx);
    this.holdings = new Holdings(this.marks, table.name);
    this.startedAt = ctx.clock.now();
    this.base = table.metadata;
  }

  get metadata(): TableMetadata {
    return this.base;
  }

  set metadata(next: TableMetadata) {
    if (this.openDraft) throw new Error('The metadata cannot change under an open draft');
    this.base = next;
  }

  get draft(): SnapshotDraft {
    return (this.openDraft ??= new SnapshotDraft(this.base, (location) => readLakeObject(this.ctx, location)));
  }

  activate({ metadata, object, write }: Activation): void {
    this.metadata = metadata;
    this.objects.push(object);
    this.writes.push(write);
  }

  /** Ends a delivery's time as `loaded`. Removing its rows is the caller's part. */
  async retire(holding: HoldingRef, move: Move): Promise<void> {
    await this.holdings.remove(holding);
    const settlement = this.settlements.get(holding.id);
    if (!settlement) return void this.moves.push({ id: holding.id, ...move });
    this.settlements.set(holding.id, {
      ...settlement,
      delivery: moved(settlement.delivery, move, this.ctx.clock.now()),
    });
  }

  /** The items of one transaction that held it all, the pointer and the journal's entry included. */
  itemCount(): number {
    const notices = [...this.settlements.values()].flatMap(({ delivery }) => noticeWrites(delivery));
    const settling = 2 * this.settlements.size + notices.length;
    return 2 + this.writes.length + settling + this.marks.edits().length + this.moves.length;
  }

  /** Gives a function that takes back the ledger changes made from now on. */
  checkpoint(): () => void {
    const restoreMarks = this.marks.checkpoint();
    const saved = { settlements: new Map(this.settlements), moves: [...this.moves] };
    return () => {
      restoreMarks();
      Object.assign(this, saved);
    };
  }
}
