const SECONDS_PER_DAY = 86_400;

/** The offsets, in seconds, that one local day can have. */
interface DayOffsets {
  before: number;
  after: number;
  /** The local time from which `after` holds. */
  changesAt: number;
}

const MAX_CACHED_DAYS = 100_000;
/** Date ends here. Calendar and zone rules repeat every 400 years, so a later time is moved back by whole cycles. */
const LAST_DATE_SECOND = 8.64e12;
const SECONDS_PER_100_000_YEARS = 250 * 146_097 * SECONDS_PER_DAY;

/** Every commit needs one, and they are slow to make. */
const formatters = new Map<string, Intl.DateTimeFormat>();

/**
 * Turns local times into instants. A time that a change of the clocks skips or repeats takes the offset that held
 * before the change: a repeated 02:30 is the first one, and a skipped 02:30 is the instant that clocks show as 03:30.
 */
export class TimeZone {
  private readonly formatter: Intl.DateTimeFormat;
  /** Intl takes microseconds a call, so it is asked about each day once. */
  private readonly days = new Map<number, DayOffsets>();

  constructor(name: string) {
    this.formatter =
      formatters.get(name) ?? new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
    formatters.set(name, this.formatter);
  }

  /** Seconds ahead of UTC at a local time, given as seconds since the local 1970. */
  offsetOf(local: number): number {
    const day = Math.floor(local / SECONDS_PER_DAY) | 0;
    const offsets = this.days.get(day) ?? this.learnDay(day);
    return local < offsets.changesAt ? offsets.before : offsets.after;
  }

  /** No zone is a whole day from UTC, so a day's margin on each side covers the local day. */
  private learnDay(day: number): DayOffsets {
    let early = (day - 1) * SECONDS_PER_DAY;
    let late = (day + 2) * SECONDS_PER_DAY;
    const before = this.offsetAt(early);
    const after = this.offsetAt(late);
    while (before !== after && late - early > 1) {
      const middle = Math.floor((early + late) / 2);
      if (this.offsetAt(middle) === before) early = middle;
      else late = middle;
    }
    const offsets = { before, after, changesAt: late + Math.max(before, after) };
    if (this.days.size === MAX_CACHED_DAYS) this.days.clear();
    this.days.set(day, offsets);
    return offsets;
  }

  private offsetAt(instant: number): number {
    const cycles = Math.trunc(instant / SECONDS_PER_100_000_YEARS) - Math.sign(instant);
    const withinDate = Math.abs(instant) < LAST_DATE_SECOND ? instant : instant - cycles * SECONDS_PER_100_000_YEARS;
    const match = /GMT([+\u2212-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(this.formatter.format(withinDate * 1000));
    if (!match) return 0;
    const [, sign, hours, minutes, seconds = '0'] = match;
    const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
    return sign === '+' ? size : -size;
  }
}
