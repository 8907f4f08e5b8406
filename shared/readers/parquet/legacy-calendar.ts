// Spark 2, and later versions in their legacy mode, count the days before 15 October 1582 in the Julian calendar.
// Read as they stand, such dates are off by up to ten days. 0001-01-01, a common stand-in for "never", is off by two.
import type { SchemaElement } from 'hyparquet/src/types.js';
import type { Footer } from '../../parquet/read/footer.js';

export interface CalendarElement extends SchemaElement {
  isJulian?: boolean;
}

/** In days since 1970: 15 October 1582, and 1 March of the year 0 in the Julian calendar. */
const GREGORIAN_START = -141_427;
const JULIAN_EPOCH = -719_470;
const GREGORIAN_EPOCH = -719_468;

/** Marks the columns of a file that Spark says, in its footer, it wrote that way. */
export function markLegacyCalendar({ schema, properties }: Footer): void {
  const [major, minor] = (properties.get('org.apache.spark.version') ?? '').split('.').map(parseFloat);
  const hasLegacyDates = major < 3 || properties.has('org.apache.spark.legacyDateTime');
  const hasLegacyInt96 = major < 3 || (major === 3 && minor === 0) || properties.has('org.apache.spark.legacyINT96');
  for (const element of schema as CalendarElement[]) {
    element.isJulian = element.type === 'INT96' ? hasLegacyInt96 : hasLegacyDates;
  }
}

/** The day that has the same year, month and day in today's calendar. A 29 February that it lacks becomes 1 March. */
export function fromJulianDays(days: number): number {
  if (days >= GREGORIAN_START) return days;
  // Years are counted from March, which puts the leap day last.
  const year = Math.floor((4 * (days - JULIAN_EPOCH) + 3) / 1461);
  return days - JULIAN_EPOCH + GREGORIAN_EPOCH - Math.floor(year / 100) + Math.floor(year / 400);
}

export function fromJulianSeconds(seconds: number): number {
  const days = Math.floor(seconds / 86_400);
  return seconds + (fromJulianDays(days) - days) * 86_400;
}
