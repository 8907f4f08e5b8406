// The last step in planning any change to a table: its date records follow the change, and that gives the events.
import type { Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Delivery } from '../../core/delivery.js';
import { digest } from '../../core/digest.js';
import { DAY_MS } from '../../core/durations.js';
import { groupBy } from '../../core/group-by.js';
import type { EventType, TableEvent } from '../../core/ports/event-bus.js';
import type { Context } from '../context.js';
import { REQUEST_CONCURRENCY } from '../lake-objects.js';
import { loadedIn, LoadedDeliveries, type LoadedDelivery } from '../loaded-deliveries.js';
import type { TableState } from '../table-state.js';
import { Calendar } from './calendar.js';
import { Credits, entryName, without, type Credit, type Outcome } from './contributions.js';
import {
  absentFrom,
  counted,
  countValues,
  dateKey,
  datesPartition,
  emptyRecord,
  fileCountOf,
  reopenedKey,
  isComplete,
  type DateRecord,
} from './date-record.js';

/** A change that brings its own date records, and may have changed any row of these dates. */
export interface Restatement {
  cause: 'rebuild' | 'rollback';
  dates: string[];
  /** Deliveries as they will be, where the ledger's would mislead. */
  known?: Delivery[];
}

export interface TableChange {
  restatement?: Restatement;
  state: TableState;
  /** The contract in force after the change, and before it. */
  contract: Contract;
  earlier: Contract;
  outcomes: Outcome[];
  /** Deliveries that need not be read again. */
  known: Delivery[];
  /** When the table was created. */
  since: number;
  /** No other change to the table has it. */
  stamp: string;
  /** The table's metadata version and snapshot after the change. */
  version: number;
  snapshotId?: number;
}

interface DateChange {
  gained?: Credit[];
  lost?: Credit[];
  /** Set when the contract has come to expect something else. If true, having been complete counts for nothing. */
  isStrict?: boolean;
  /** The change takes nothing from any date. */
  onlyAdds: boolean;
}

/** How many of the latest dates are judged again when the contract comes to expect something else. */
const REJUDGED_DATES = 92;

/** Brings the date records in `change.state` up to date, and gives the events to store with them. */
export async function followChange(ctx: Context, change: TableChange): Promise<TableEvent[]> {
  return new Follower(ctx, change).follow();
}

/** The record of a date that has none stored, because a release without records loaded it, if anything did. */
function recordFrom(date: string, contract: Contract, held: Credit[]): DateRecord {
  const own = held.filter((credit) => credit.date === date);
  const complete = own.length > 0;
  return { ...counted(emptyRecord(date), contract, own, 1), complete, completions: Number(complete) };
}

class Follower {
  private readonly dataset: string;
  private readonly credits: Credits;
  private readonly now: number;
  /** The loaded deliveries in the items that the change edits. */
  private readonly edited: Record<'before' | 'after', LoadedDelivery[]>;
  /** The records that a rollback has restored, as they were before it. */
  private readonly unrestored = new Map<string, unknown>();
  /** The records are already in the table state, as they are in a rebuild too. */
  private readonly isRollback: boolean;
  private readonly restated: Set<string>;

  constructor(
    private readonly ctx: Context,
    private readonly change: TableChange,
  ) {
    this.dataset = change.contract.dataset;
    this.credits = new Credits(ctx, change.contract, change.restatement?.known ?? change.known);
    this.restated = new Set(change.restatement?.dates);
    this.now = ctx.clock.now();
    const edits = change.state.edits();
    const side = (name: 'before' | 'after'): LoadedDelivery[] =>
      edits.flatMap((edit) => loadedIn(this.dataset, edit, name));
    this.edited = { before: side('before'), after: side('after') };
    for (const { key, before } of edits)
      if (key.pk === datesPartition(this.dataset)) this.unrestored.set(key.sk, before);
    this.isRollback =
      change.restatement !== undefined ||
      this.unrestored.size > 0 ||
      change.outcomes.some(({ reason }) => reason?.code === 'rollback');
  }

  async follow(): Promise<TableEvent[]> {
    const { state, outcomes } = this.change;
    const { loaded, ...credits } = await (this.change.restatement
      ? this.credits.changes([], [], [])
      : this.credits.changes(this.edited.before, this.edited.after, outcomes));
    const [gained, lost, displaced] = [credits.gained, credits.lost, credits.displaced].map((each) =>
      groupBy(each, ({ date }) => date),
    );
    const listKey = reopenedKey(this.dataset);
    const restored = [...this.unrestored.keys(), ...this.restated].filter((sk) => sk !== listKey.sk);
    const rejudged = await this.rejudgedDates();
    const dates = [...new Set([gained, lost, displaced, rejudged].flatMap((by) => [...by.keys()]).concat(restored))];
    if (dates.length === 0 && !this.isRollback) return this.loadEvents(loaded);
    await state.fetch([listKey, ...dates.map((date) => dateKey(this.dataset, date))]);
    const onlyAdds = lost.size + displaced.size + rejudged.size === 0 && !this.isRollback;
    const followed = await mapConcurrent(dates.sort(), REQUEST_CONCURRENCY, (date) =>
      this.followDate(date, { gained: gained.get(date), lost: lost.get(date), isStrict: rejudged.get(date), onlyAdds }),
    );
    const reopened = new Set(await this.stored<string[]>(listKey.sk));
    for (const { record } of followed) {
      if (record.completions > 0 && !record.complete) reopened.add(record.date);
      else reopened.delete(record.date);
    }
    await state.set(listKey, reopened.size > 0 ? [...reopened].sort() : undefined);
    return [...this.loadEvents(loaded), ...followed.flatMap(({ event }) => event ?? [])];
  }

  private async followDate(date: string, change: DateChange): Promise<{ record: DateRecord; event?: TableEvent }> {
    const { state, contract, version } = this.change;
    const { gained = [], lost = [], isStrict, onlyAdds } = change;
    const key = dateKey(this.dataset, date);
    const stored = await this.stored<DateRecord>(date);
    const before =
      stored ?? recordFrom(date, contract, await (onlyAdds ? this.unrecorded(date) : this.held(date, 'before')));
    let counts = this.isRollback
      ? ((await state.get<DateRecord>(key)) ?? recordFrom(date, contract, await this.held(date, 'after')))
      : counted(counted(before, contract, lost, -1), contract, gained, 1);
    if (isStrict !== undefined) counts = await this.withNewFacts(counts);
    const isChanged =
      gained.length + lost.length > 0 ||
      (this.restated.has(date) && fileCountOf(counts) > 0) ||
      totalsOf(before) !== totalsOf(counts);
    const complete = !absentFrom(counts, contract) || (!isStrict && staysComplete(before, counts, contract));
    // A date too old to be judged again may have become complete by a change of contract alone.
    const wasComplete = isStrict === undefined ? isComplete(before, contract) : before.complete;
    const completions = before.completions + Number(!before.complete && (complete || wasComplete));
    const record = { ...counts, complete, completions, version: isChanged ? version : before.version };
    if (stored || isChanged || this.isRollback || fileCountOf(record) > 0) await state.set(key, record);
    if (complete && !wasComplete) return { record, event: this.dateEvent('Date Complete', record) };
    return { record, event: isChanged && completions > 0 ? this.dateEvent('Date Restated', record) : undefined };
  }

  /** As it is before the change. */
  private async stored<T>(sk: string): Promise<T | undefined> {
    if (this.unrestored.has(sk)) return this.unrestored.get(sk) as T | undefined;
    return this.change.state.get<T>({ pk: datesPartition(this.dataset), sk });
  }

  /** What the table holds for a date, with perhaps other dates' too. */
  private async held(date: string, side: 'before' | 'after'): Promise<Credit[]> {
    const businessDate = this.credits.isDated ? date : undefined;
    const after = await new LoadedDeliveries(this.change.state, this.dataset).list(businessDate);
    const edited = this.edited.before.filter((entry) => !businessDate || entry.businessDate === businessDate);
    return this.credits.of(side === 'after' ? after : [...without(after, this.edited.after, entryName), ...edited]);
  }

  /** With no business date, only a list of the whole table finds a day's files. Once it has records, a new day has none. */
  private async unrecorded(date: string): Promise<Credit[]> {
    if (this.credits.isDated) return this.held(date, 'before');
    const { items } = await this.ctx.items.query({ table: 'ledger', hash: datesPartition(this.dataset), limit: 1 });
    return items.length > 0 ? [] : this.held(date, 'before');
  }

  /**
   * The dates to judge again because `expect.each` or `expect.files` has changed. Each says whether it is held to the
   * new rule even if it was complete, which those are whose deadline is not a day old.
   */
  private async rejudgedDates(): Promise<Map<string, boolean>> {
    const { state, contract, earlier, since } = this.change;
    const ruleOf = ({ expect }: Contract): string => JSON.stringify([expect?.each, expect?.files]);
    if (ruleOf(contract) === ruleOf(earlier)) return new Map();
    const hash = datesPartition(this.dataset);
    await state.fetchRange({ hash, range: { from: '0', to: ':' }, descending: true, limit: REJUDGED_DATES });
    const calendar = new Calendar(contract, since);
    const dates = [
      ...state.known<DateRecord>(hash).flatMap(({ date }) => date ?? []),
      ...calendar.datesDueBetween(this.now - DAY_MS, this.now + DAY_MS),
    ];
    return new Map(dates.map((date) => [date, (calendar.deadlineOf(date) ?? Infinity) > this.now - DAY_MS]));
  }

  /** A field that the contract has only now come to name is read from the keys of the files that are loaded. */
  private async withNewFacts(record: DateRecord): Promise<DateRecord> {
    const { contract } = this.change;
    const named = new Set(Object.keys(record.values).map((label) => label.split('=')[0]));
    const unnamed = Object.keys(contract.expect?.each ?? {}).filter((fact) => !named.has(fact));
    if (unnamed.length === 0 || fileCountOf(record) === 0) return record;
    const values = { ...record.values };
    const credits = (await this.held(record.date, 'after'))
      .filter(({ date }) => date === record.date)
      .map(({ facts, ...credit }) => {
        return {
          ...credit,
          facts: Object.fromEntries(Object.entries(facts).filter(([fact]) => unnamed.includes(fact))),
        };
      });
    countValues(values, contract, credits, 1);
    return { ...record, values };
  }

  /** One for each file, and one for all the parts of a batch. */
  private loadEvents(loaded: Credit[]): TableEvent[] {
    const groups = groupBy(loaded, ({ isPart, name, delivery }) => (isPart ? `batch ${name}` : delivery));
    return [...groups].map(([subject, credits]) => {
      const [{ delivery, name, isPart, facts }] = credits;
      const agreed = Object.entries(facts).filter(([fact, value]) => credits.every((one) => one.facts[fact] === value));
      const { source, ...fields } = Object.fromEntries(agreed);
      const dates = credits.map(({ date }) => date).sort();
      return this.event('Delivery Loaded', subject, {
        business_date: dates.at(-1),
        delivery_id: delivery,
        key: name,
        source,
        fields,
        batch: isPart ? { parts: credits.length, first_business_date: dates[0] } : undefined,
        rows_loaded: credits.reduce((sum, { rows }) => sum + rows, 0),
        rows_rejected: credits.reduce((sum, { rejected }) => sum + rejected, 0),
      });
    });
  }

  private dateEvent(type: EventType, record: DateRecord): TableEvent {
    const isUnload = this.change.outcomes.some(({ state }) => state === 'unloaded');
    const cause = this.isRollback
      ? (this.change.restatement?.cause ?? 'rollback')
      : isUnload
        ? 'unload'
        : this.change.outcomes.length > 0
          ? 'delivery'
          : 'contract';
    return this.event(type, record.date, {
      business_date: record.date,
      cause,
      complete: record.complete,
      files: fileCountOf(record),
      rows_loaded: record.rows,
      rows_rejected: record.rejected,
    });
  }

  private event(type: EventType, subject: string, facts: object): TableEvent {
    const { dataset, change } = this;
    const id = digest(dataset, change.stamp, type, subject);
    return { type, time: this.now, detail: { id, dataset, snapshot_id: change.snapshotId?.toString(), ...facts } };
  }
}

function totalsOf({ files, batches, rows, rejected }: DateRecord): string {
  return JSON.stringify([files, batches, rows, rejected]);
}

/** It was complete under an earlier contract, and has lost nothing that it had. */
function staysComplete(before: DateRecord, after: DateRecord, contract: Contract): boolean {
  const { expect } = contract;
  const hasValues = (fact: string, values: string[]): boolean =>
    values.every((value) => !(`${fact}=${value}` in before.values) || `${fact}=${value}` in after.values);
  return (
    before.complete &&
    fileCountOf(after) > 0 &&
    (absentFrom(after, contract)?.files ?? 0) <= (absentFrom(before, contract)?.files ?? 0) &&
    Object.entries(expect?.each ?? {}).every(([fact, values]) => hasValues(fact, values))
  );
}
