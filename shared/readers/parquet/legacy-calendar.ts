// Spark 2, and later versions in their legacy mode, count the days before 15 October 1582 in the Julian calendar.
// Read as they stand, such dates are off by up to ten days. 0001-01-01, a common stand-in for "never", is off by two.
import type { SchemaElement } from 'hyparquet/src/types.js';
import { TimeZone } from '../../core/time-zone.js';
import type { Footer } from '../../parquet/read/footer.js';

export interface CalendarElement extends SchemaElement {
  legacy?: LegacyCalendar;
}

export interface LegacyCalendar {
  /** The writer's time zone, which Spark names from 3.2 on. */
  zone?: string;
}

/** In days since 1970: 15 October 1582, and 1 March of the year 0 in the Julian calendar. */
const GREGORIAN_START = -141_427;
const JULIAN_EPOCH = -719_470;
const GREGORIAN_EPOCH = -719_468;

/** In seconds since 1970. */
const YEAR_1900 = -2_208_988_800;
const WINTERS = [Date.UTC(2025, 0) / 1000, Date.UTC(2025, 6) / 1000];

export const LEGACY_DATES = 'org.apache.spark.legacyDateTime';
export const WRITER_ZONE = 'org.apache.spark.timeZone';

/** Marks the columns of a file that Spark says, in its footer, it wrote that way. */
export function markLegacyCalendar({ schema, properties }: Footer): void {
  const [major, minor] = (properties.get('org.apache.spark.version') ?? '').split('.').map(parseFloat);
  const hasLegacyDates = major < 3 || properties.has(LEGACY_DATES);
  const hasLegacyInt96 = major < 3 || (major === 3 && minor === 0) || properties.has('org.apache.spark.legacyINT96');
  for (const element of schema as CalendarElement[]) {
    if (element.type === 'INT96' ? hasLegacyInt96 : hasLegacyDates)
      element.legacy = { zone: properties.get(WRITER_ZONE) };
  }
}

/** The day that has the same year, month and day in today's calendar. A 29 February that it lacks becomes 1 March. */
export function fromJulianDays(days: number): number {
  if (days >= GREGORIAN_START) return days;
  // Years are counted from March, which puts the leap day last.
  const year = Math.floor((4 * (days - JULIAN_EPOCH) + 3) / 1461);
  return days - JULIAN_EPOCH + GREGORIAN_EPOCH - Math.floor(year / 100) + Math.floor(year / 400);
}

/**
 * Gives the instant, in seconds, that showed the same date and time on the writer's clock. Before 1900 the legacy
 * calendar takes a zone's standard offset of today, where the true one is its local mean time.
 */
export function legacyInstants({ zone: name }: LegacyCalendar): (seconds: number) => number {
  const zone = zoneNamed(name);
  const standard = zone ? Math.min(...WINTERS.map((time) => zone.offsetOf(time))) : 0;
  return (seconds) => {
    if (seconds >= YEAR_1900) return seconds;
    const days = Math.floor((seconds + standard) / 86_400);
    const local = seconds + standard + (fromJulianDays(days) - days) * 86_400;
    return local - (zone?.offsetOf(local) ?? 0);
  };
}

/** A fixed offset, which Intl may not know by Java's name for it, was the same then as now. */
function zoneNamed(name: string | undefined): TimeZone | undefined {
  try {
    return name === undefined ? undefined : new TimeZone(name);
  } catch {
    return undefined;
  }
}
