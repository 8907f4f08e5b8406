import type { Contract } from '../contract/model.js';
import type { DataFile } from '../core/data-file.js';
import { moved, type Delivery, type Move } from '../core/delivery.js';
import type { TableEvent } from '../core/ports/event-bus.js';
import type { WriteOutcome } from '../core/ports/items.js';
import { RevertibleMap } from '../core/revertible-map.js';
import { commitLimitsOf } from '../core/settings.js';
import { SnapshotDraft } from '../iceberg/manifests/draft.js';
import { currentSnapshot, type TableMetadata, type Snapshot } from '../iceberg/metadata.js';
import { nextVersion, versionNumber } from '../iceberg/version.js';
import type { Context } from '../ledger/context.js';
import { followChange, type Restatement } from '../ledger/dates/follow.js';
import { deliveryWrite } from '../ledger/deliveries.js';
import { getInboxRows, inboxDelete, type InboxRow } from '../ledger/inbox.js';
import { bytesOfWrite, itemsOfBytes, transact, type LedgerWrite } from '../ledger/items.js';
import { readLakeObject, writeLakeObjects, type LakeObject } from '../ledger/lake-objects.js';
import { LoadedDeliveries, deliveryIdsOf, type LoadedDelivery } from '../ledger/loaded-deliveries.js';
import { noticeWrites } from '../ledger/notices.js';
import { outboxPuts } from '../ledger/outbox.js';
import { TableState } from '../ledger/table-state.js';
import { assertWithinGrace, type Heartbeat } from '../ledger/time-limit.js';
import {
  assertApplicable,
  undoEntryWrite,
  undoLogObject,
  stepCount,
  stepWrites,
  unfinishedWrite,
  itemsOfEdit,
  itemsOfMove,
  type DeliveryMove,
  type Supplanted,
} from '../ledger/undo-log.js';
import { pointerSwap, isStillCurrent, type Table } from './catalog.js';
import { contractHashOf, readContractVersion, type Activation } from './contract-versions.js';
import { witnessesOf } from './witnesses.js';

/** A delivery that leaves the inbox, as it will be stored. */
interface Settlement {
  row: InboxRow;
  delivery: Delivery;
  /** The same as a step of the undo log, which must not hold the delivery: an erasure would not find its history there. */
  step: DeliveryMove;
  /** Its rows went into this transaction's snapshot. */
  hasRows: boolean;
}

interface LedgerChanges {
  /** For the transaction that swaps the pointer. */
  writes: LedgerWrite[];
  objects: LakeObject[];
  unfinished: boolean;
  /** The settlements that are left to the undo log. */
  deferred: Settlement[];
}

interface SnapshotPlan {
  operation?: 'replace';
  summary?: Record<string, string>;
  /** By delivery, the files that replace nothing. They get an `append` snapshot, whatever else the draft does. */
  appended?: Map<string, DataFile[]>;
}

/** A change of the table's whole history: a rebuild, or the rollback of one. */
interface Rewrite extends Restatement {
  supplanted: Supplanted;
}

interface Commit {
  outcome: WriteOutcome;
  snapshot?: Snapshot;
  /** The table has new metadata or new events, which the mirror function must see to. */
  needsMirrors: boolean;
  /** The ledger changes did not fit in one DynamoDB transaction, and the table is paused until they are applied. */
  unfinished: boolean;
}

/** One change to a table and its ledger, gathered in memory. Nothing is visible until `commit` swaps the pointer. */
export class TableTransaction {
  readonly state: TableState;
  readonly loaded: LoadedDeliveries;
  /** No file that it commits is older. */
  private startedAt: number;
  private base: TableMetadata;
  private activated: Contract | undefined;
  private openDraft: SnapshotDraft | undefined;
  private snapshotPlan: SnapshotPlan | undefined;
  private readonly objects: LakeObject[] = [];
  private readonly writes: LedgerWrite[] = [];
  private readonly settlements = new RevertibleMap<string, Settlement>();
  private readonly moves: DeliveryMove[] = [];
  private readonly witnessedWrites: LedgerWrite[] = [];
  private rewrite: Rewrite | undefined;

  constructor(
    readonly ctx: Context,
    readonly table: Table,
    readonly heartbeat: Heartbeat,
  ) {
    this.state = new TableState(ctx);
    this.loaded = new LoadedDeliveries(this.state, table.name);
    this.startedAt = ctx.clock.now();
    this.base = table.metadata;
  }

  get metadata(): TableMetadata {
    return this.base;
  }

  get draft(): SnapshotDraft {
    return (this.openDraft ??= new SnapshotDraft(this.base, (location) => readLakeObject(this.ctx, location)));
  }

  updateMetadata(next: TableMetadata): void {
    if (this.openDraft) throw new Error('The metadata cannot change under an open draft');
    this.base = next;
  }

  activate({ contract, metadata, objects, write }: Activation): void {
    this.activated = contract;
    this.updateMetadata(metadata);
    this.objects.push(...objects);
    this.writes.push(write);
  }

  /** Commits `draft` as a snapshot, even if unchanged. A rollback undoes only the state that came with a snapshot. */
  makeSnapshot(plan: SnapshotPlan = {}): void {
    this.snapshotPlan = plan;
  }

  /** For a caller that wrote files before the transaction began. */
  includeFilesSince(time: number): void {
    this.startedAt = Math.min(this.startedAt, time);
  }

  /** Takes a delivery out of the inbox. */
  settle({ row, delivery }: { row: InboxRow; delivery: Delivery }, move: Move, set?: Partial<Delivery>): void {
    // A rival has loaded it since the inbox was read. DynamoDB would refuse a transaction that names it twice.
    if (this.hasMoved(delivery.id)) {
      throw new Error(`Delivery ${delivery.id} is in an inbox but already loaded`);
    }
    this.settlements.set(delivery.id, {
      row,
      delivery: moved({ ...delivery, ...set }, move, this.ctx.clock.now()),
      step: { id: delivery.id, ...move, set, leavesInbox: row.dataset },
      hasRows: move.state === 'loaded',
    });
  }

  /** The deliveries that leave the inbox, as they will be stored. */
  settled(): Delivery[] {
    return [...this.settlements.values()].map(({ delivery }) => delivery);
  }

  /** Changes the state of a delivery, after whatever this transaction has settled it as. */
  move(id: string, move: Omit<DeliveryMove, 'id'>): void {
    const settlement = this.settlements.get(id);
    if (!settlement) return void this.moves.push({ id, ...move });
    const { state, reason, via = [], set, leavesInbox } = settlement.step;
    this.settlements.set(id, {
      ...settlement,
      delivery: moved(settlement.delivery, move, this.ctx.clock.now()),
      step: { id, ...move, via: [...via, { state, reason }], set, leavesInbox },
    });
  }

  hasMoved(id: string): boolean {
    return this.moves.some((move) => move.id === id);
  }

  /** Ends a delivery's or a batch's time as `loaded`. The caller removes its rows. */
  async retire(entry: LoadedDelivery, move: Move): Promise<void> {
    await this.loaded.remove(entry);
    for (const id of deliveryIdsOf(entry)) this.move(id, move);
  }

  /** Stores one more item in the transaction that swaps the pointer. */
  alongside(write: LedgerWrite): void {
    this.writes.push(write);
  }

  /** The same for a delivery, or for an item that changes only with the pointer. Later plans are sure to see it. */
  witnessed(write: LedgerWrite): void {
    this.witnessedWrites.push(write);
  }

  /** Marks the snapshot as one that a rollback can undo only together with its contract. */
  rewriteHistory(rewrite: Rewrite): void {
    this.rewrite = rewrite;
  }

  /** Gives a function that takes back the ledger changes made from now on. */
  checkpoint(): () => void {
    const restoreState = this.state.checkpoint();
    const restoreSettlements = this.settlements.checkpoint();
    const moveCount = this.moves.length;
    return () => {
      restoreState();
      restoreSettlements();
      this.moves.splice(moveCount);
    };
  }

  /** Writes the files under new names, then makes it all visible in one DynamoDB transaction. */
  async commit(): Promise<Commit> {
    const { ctx, table } = this;
    const { location, objects, snapshot } = await this.nextTableVersion();
    const events = await this.followDates(location, snapshot);
    this.writes.push(...outboxPuts(table.name, versionNumber(location), events));
    const ledger = await this.ledgerChanges(snapshot);
    const result = {
      snapshot,
      needsMirrors: location !== table.location || events.length > 0,
      unfinished: ledger.unfinished,
    };
    const writes = [...this.writes, ...ledger.writes];
    // That there is nothing to do is a conclusion too, and holds only if it was drawn from one whole version.
    if (!result.needsMirrors && writes.length === 0) {
      return { ...result, outcome: (await isStillCurrent(ctx, table)) ? 'written' : 'conflict' };
    }
    await writeLakeObjects(ctx, [...this.objects, ...objects, ...ledger.objects]);
    if (!(await this.areStillStaged(ledger.deferred))) return { ...result, outcome: 'conflict' };
    assertWithinGrace(ctx, this.startedAt);
    const swap = pointerSwap(ctx, table, location, witnessesOf(ledger.writes));
    return { ...result, outcome: await transact(ctx, [swap, ...writes]) };
  }

  private async nextTableVersion(): Promise<{ location: string; objects: LakeObject[]; snapshot?: Snapshot }> {
    const { ctx, table, snapshotPlan } = this;
    const stamp = { now: ctx.clock.now(), ids: ctx.ids };
    const appended = [...(snapshotPlan?.appended?.values() ?? [])].flat();
    const drafted = snapshotPlan && (await this.draft.finish({ ...stamp, ...snapshotPlan }, appended));
    const metadata = drafted?.metadata ?? this.base;
    if (metadata === table.metadata) return { location: table.location, objects: [] };
    const { location, body } = nextVersion(table, metadata, stamp);
    const objects = [...(drafted?.objects ?? []), { location, body }];
    return { location, objects, snapshot: drafted && currentSnapshot(metadata) };
  }

  private async followDates(location: string, snapshot: Snapshot | undefined): Promise<TableEvent[]> {
    const { ctx, table, state } = this;
    const outcomes = [
      ...[...this.settlements.values()].map(({ delivery, hasRows }) => ({ ...delivery, isNew: true, hasRows })),
      ...this.moves.map((move) => {
        const isNew = move.from === 'waiting';
        return { ...move, batch: move.set?.batch, isNew, hasRows: isNew && move.state === 'loaded' };
      }),
    ];
    if (outcomes.length === 0 && !this.activated && state.edits().length === 0) return [];
    const earlier = (await readContractVersion(ctx, contractHashOf(table.metadata))).contract;
    return followChange(ctx, {
      state,
      outcomes,
      known: this.settled(),
      restatement: this.rewrite,
      earlier,
      contract: this.activated ?? earlier,
      since: Number(table.createdAt),
      stamp: table.version,
      version: versionNumber(location),
      snapshotId: (snapshot ?? currentSnapshot(this.base))?.['snapshot-id'],
    });
  }

  /**
   * The swap takes all of it if that fits. Otherwise the table state and the moves are applied after it, from the undo
   * log, and so are the settlements if they are too many.
   */
  private async ledgerChanges(snapshot: Snapshot | undefined): Promise<LedgerChanges> {
    const { ctx, table } = this;
    const snapshotId = snapshot?.['snapshot-id'];
    const loadsNow = ({ state, from, was, set }: DeliveryMove): boolean =>
      state === 'loaded' && (from === 'waiting' || (was !== undefined && set?.snapshotId === undefined));
    const withSnapshot = (move: DeliveryMove): DeliveryMove => ({ ...move, set: { ...move.set, snapshotId } });
    const settlements = [...this.settlements.values()];
    // The pointer, the undo entry, and the note that the log is unfinished.
    const fixed = 3 + sum([...this.writes, ...this.witnessedWrites].map(bytesOfWrite).map(itemsOfBytes));
    const room =
      commitLimitsOf(ctx.settings).transactionItems - fixed - sum(settlements.map(({ step }) => itemsOfMove(step)));
    const deferred = room < 0 ? settlements : [];
    // Settlements come last, so that their wake-ups keep bringing a committer until the log is finished.
    const moves = [
      ...this.moves.map((move) => (loadsNow(move) ? withSnapshot(move) : move)),
      ...deferred.map(({ step, hasRows }) => (hasRows ? withSnapshot(step) : step)),
    ];
    const sequence = this.base['last-sequence-number'] + 1;
    const isSplit = snapshot !== undefined && snapshot['sequence-number'] > sequence;
    const appended = isSplit ? [...this.snapshotPlan!.appended!.keys()] : undefined;
    const undoLog = { edits: this.state.edits(), moves, supplanted: this.rewrite?.supplanted, appended };
    const writes = [...this.witnessedWrites];
    for (const { row, delivery, hasRows } of deferred.length > 0 ? [] : settlements) {
      writes.push(deliveryWrite(hasRows ? { ...delivery, snapshotId } : delivery));
      writes.push(inboxDelete(row), ...noticeWrites(delivery));
    }
    // A finished log needs no note.
    const fits = sum(undoLog.edits.map(itemsOfEdit)) + sum(moves.map(itemsOfMove)) <= room + 1;
    const unfinished = stepCount(undoLog) > 0 && !fits;
    const undoable = snapshot !== undefined && (stepCount(undoLog) > 0 || this.rewrite !== undefined);
    if (unfinished) assertApplicable(undoLog);
    else writes.push(...(await stepWrites(ctx, undoLog, 0, stepCount(undoLog))));
    if (!unfinished && !undoable) return { writes, objects: [], unfinished, deferred };
    const object = undoLogObject(ctx, table.name, undoLog);
    const { location } = object;
    if (unfinished) writes.push(unfinishedWrite(table.name, { location, done: 0 }));
    if (undoable) writes.push(undoEntryWrite(table.name, { sequence, location }));
    return { writes, objects: [object], unfinished, deferred };
  }

  /**
   * Stands in for the conditions that the swap has no room for. A delivery leaves `staged` only with the pointer, but
   * a row that the last commit deleted may still have shown, and its delivery been staged anew before that was read.
   */
  private async areStillStaged(settlements: Settlement[]): Promise<boolean> {
    const rows = await getInboxRows(
      this.ctx,
      this.table.name,
      settlements.map(({ delivery }) => delivery),
    );
    return settlements.every(({ row }) => rows.get(row.delivery)?.staged === row.staged);
  }
}

function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
