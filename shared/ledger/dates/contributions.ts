// Which dates a table's loaded deliveries count for, and how one transaction changes that.
import { factsOf, sourceOfKey } from '../../contract/keys.js';
import type { Contract } from '../../contract/model.js';
import type { Delivery, KeyFacts, Move } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import type { Context } from '../context.js';
import { getDeliveries } from '../deliveries.js';
import type { LoadedDelivery } from '../loaded-deliveries.js';
import { Calendar, utcDateOf } from './calendar.js';
import type { Contribution } from './date-record.js';

/** A contribution, with the delivery that makes it and the id that its file or batch goes by. */
export interface Credit extends Contribution {
  delivery: string;
  entry: string;
}

/** What a transaction does to one delivery. */
export interface Outcome extends Move, Pick<Delivery, 'batch'> {
  id: string;
  /** It has just come from the validators, and was not in the table before. */
  isNew: boolean;
  /** Its rows went into this snapshot, even if a later file of the same commit took their place. */
  hasRows: boolean;
}

export interface CreditChanges {
  gained: Credit[];
  lost: Credit[];
  /** Their rows gave way to those of another date. Their own date has still been delivered. */
  displaced: Credit[];
  /** Those that brought rows into this snapshot. */
  loaded: Credit[];
}

export class Credits {
  readonly isDated: boolean;
  private readonly calendar: Calendar;
  private readonly deliveries = new Map<string, Delivery>();

  constructor(
    private readonly ctx: Context,
    private readonly contract: Contract,
    known: Delivery[] = [],
  ) {
    this.calendar = new Calendar(contract, 0);
    this.isDated = this.calendar.isDated;
    for (const delivery of known) this.deliveries.set(delivery.id, delivery);
  }

  /** Each part of a batch counts for the date and the fields in its own key. */
  async of(entries: LoadedDelivery[]): Promise<Credit[]> {
    await this.fetch(entries.flatMap(({ id, parts }) => parts ?? [id]));
    return entries.flatMap((entry) => {
      const ids = entry.parts?.length ? entry.parts : [entry.id];
      return ids.map((id) => {
        const delivery = entry.parts?.length === 0 ? undefined : this.deliveries.get(id);
        const credit = this.creditOf({ ...(delivery ?? entry), id, eventTime: entry.order.eventTime }, delivery?.rows);
        return { ...credit, entry: entry.id, name: entry.key, isPart: entry.parts !== undefined };
      });
    });
  }

  async changes(before: LoadedDelivery[], after: LoadedDelivery[], outcomes: Outcome[]): Promise<CreditChanges> {
    const [was, is] = [
      await this.of(without(before, after, entryName)),
      await this.of(without(after, before, entryName)),
    ];
    const [added, removed] = [without(is, was, creditName), without(was, is, creditName)];
    const fresh = await this.neverHeld(outcomes);
    const byId = new Map(outcomes.map((outcome) => [outcome.id, outcome]));
    const successors = groupBy([...is, ...fresh.map(({ credit }) => credit)], ({ entry }) => entry);
    const isDisplaced = ({ delivery, date, name }: Credit): boolean => {
      const { state, reason } = byId.get(delivery) ?? {};
      const others = state === 'superseded' ? successors.get(reason?.delivery ?? '') : undefined;
      // A batch that comes again without one of its dates has withdrawn that date.
      return others?.every((other) => other.date !== date && !(this.isDated && other.name === name)) ?? false;
    };
    const displaced = new Set(removed.filter(isDisplaced));
    const isLoadedNow = ({ delivery, isPart }: Credit): boolean =>
      byId.get(delivery)?.hasRows || (isPart && byId.get(delivery)?.state === 'ignored');
    return {
      gained: [...added, ...fresh.filter(({ counts }) => counts).map(({ credit }) => credit)],
      lost: removed.filter((credit) => !displaced.has(credit)),
      displaced: [...displaced],
      loaded: [...is, ...fresh.map(({ credit }) => credit)].filter(isLoadedNow),
    };
  }

  /** New deliveries that the table does not hold, and whether each still counts as its date's delivery. */
  private async neverHeld(outcomes: Outcome[]): Promise<{ credit: Credit; counts: boolean }[]> {
    // A full copy that has not changed is still a delivery. Yesterday's new rows, sent again, are not.
    const copiesCount = !this.isDated && this.contract.write.mode === 'replace_table';
    const passed = outcomes.filter(
      ({ isNew, reason }) => isNew && (reason?.code === 'superseded' || (copiesCount && reason?.code === 'duplicate')),
    );
    await this.fetch(passed.flatMap(({ id, reason }) => (reason?.delivery ? [id, reason.delivery] : [id])));
    return passed.map(({ id, reason, batch }) => {
      const [delivery, other] = [this.deliveries.get(id)!, this.deliveries.get(reason?.delivery ?? '')];
      const own = this.creditOf(delivery, delivery.rows);
      const credit = batch ? { ...own, name: batch.name, isPart: true } : own;
      // An older run of a batch that has several dates gives way to the newer run, not to another date.
      const isRerun = this.isDated && batch !== undefined && other?.batch?.name === batch.name;
      return { credit, counts: other !== undefined && this.dateOf(other) !== credit.date && !isRerun };
    });
  }

  private creditOf(file: KeyFacts & Pick<Delivery, 'id' | 'key' | 'eventTime'>, rows: Delivery['rows']): Credit {
    // Today's contract may name fields that it did not when the file came.
    const source = sourceOfKey(this.contract, file.key);
    const found = source && factsOf(source, file.key);
    const sourceName = file.source ?? found?.source;
    const facts = { ...found?.fields, ...file.fields, ...(sourceName !== undefined && { source: sourceName }) };
    const counts = { rows: (rows?.accepted ?? 0) + (rows?.erasedLater ?? 0), rejected: rows?.rejected ?? 0 };
    return {
      delivery: file.id,
      entry: file.id,
      date: this.dateOf(file),
      name: file.key,
      isPart: false,
      facts,
      ...counts,
    };
  }

  private dateOf({ businessDate, eventTime }: Pick<Delivery, 'businessDate' | 'eventTime'>): string {
    return this.isDated ? (businessDate ?? utcDateOf(eventTime)) : this.calendar.dateAt(eventTime);
  }

  private async fetch(ids: string[]): Promise<void> {
    const missing = ids.filter((id) => !this.deliveries.has(id));
    for (const [id, delivery] of await getDeliveries(this.ctx, missing)) this.deliveries.set(id, delivery);
  }
}

export function entryName({ id, sha256, parts }: LoadedDelivery): string {
  return `${id} ${sha256} ${parts?.length}`;
}

function creditName({ delivery, date, name }: Credit): string {
  return `${delivery} ${date} ${name}`;
}

export function without<T>(all: T[], others: T[], nameOf: (value: T) => string): T[] {
  const names = new Set(others.map(nameOf));
  return all.filter((value) => !names.has(nameOf(value)));
}
