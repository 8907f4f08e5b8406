// Which dates a dataset owes a file for, and when each is due. Dates are yyyy-MM-dd, and times epoch milliseconds.
import { sourcesOf, type Contract, type Weekday } from '../../contract/model.js';
import { DAY_MS } from '../../core/durations.js';
import { TimeZone } from '../../core/time-zone.js';

/** In the order of Date's getUTCDay. */
const WEEKDAYS: Weekday[] = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];

export function addDays(date: string, days: number): string {
  return utcDateOf(Date.parse(date) + days * DAY_MS);
}

export function utcDateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** Oldest first. */
export function datesEndingAt(last: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => addDays(last, index + 1 - count));
}

export class Calendar {
  /** Without a business date, a file belongs to the day on which it arrived, in the calendar's time zone. */
  readonly isDated: boolean;
  readonly timezone: string;
  private readonly zone: TimeZone;

  constructor(
    private readonly contract: Pick<Contract, 'source' | 'sources' | 'expect'>,
    /** When the dataset was created. Nothing was due before. */
    private readonly since: number,
  ) {
    this.isDated = sourcesOf(contract).some(({ businessDate }) => businessDate !== undefined);
    this.timezone = contract.expect?.timezone ?? 'UTC';
    this.zone = new TimeZone(this.timezone);
  }

  dateAt(time: number): string {
    const date = utcDateOf(time);
    if (time < this.instantOf(date)) return addDays(date, -1);
    return time < this.instantOf(addDays(date, 1)) ? date : addDays(date, 1);
  }

  /** A time that the clocks skip is read an hour later, and one that they repeat is the first of the two. */
  instantOf(date: string, timeOfDay = '00:00'): number {
    const local = Date.parse(`${date}T${timeOfDay}:00Z`);
    return local - this.zone.offsetOf(local / 1000) * 1000;
  }

  /** Undefined when no file is owed for the date. */
  deadlineOf(date: string): number | undefined {
    const deadline = this.scheduledDeadlineOf(date);
    return deadline !== undefined && deadline > this.since ? deadline : undefined;
  }

  /** The dates whose deadlines fall in (from, to], oldest first. */
  datesDueBetween(from: number, to: number): string[] {
    const dates: string[] = [];
    if (!this.contract.expect) return dates;
    for (let date = this.dateAt(to); ; date = addDays(date, -1)) {
      const deadline = this.scheduledDeadlineOf(date) ?? Infinity;
      if (deadline <= Math.max(from, this.since)) return dates;
      if (deadline <= to) dates.unshift(date);
    }
  }

  private scheduledDeadlineOf(date: string): number | undefined {
    const { expect } = this.contract;
    if (!expect || !this.hasFile(date)) return undefined;
    let due = this.nextWorkingDay(date);
    for (let lag = expect.lagDays ?? 0; lag > 0; lag--) due = this.nextWorkingDay(addDays(due, 1));
    return this.instantOf(due, expect.by);
  }

  /** A pattern with no day names a month, and its files are dated on the first. */
  private hasFile(date: string): boolean {
    const isMonthly = sourcesOf(this.contract).every(({ businessDate }) => businessDate?.includes('{dd}') === false);
    return isMonthly ? date.endsWith('-01') : this.isWorkingDay(date);
  }

  private nextWorkingDay(from: string): string {
    let date = from;
    while (!this.isWorkingDay(date)) date = addDays(date, 1);
    return date;
  }

  private isWorkingDay(date: string): boolean {
    const { days = WEEKDAYS, except = [] } = this.contract.expect ?? {};
    return days.includes(WEEKDAYS[new Date(date).getUTCDay()]) && !except.includes(date);
  }
}
