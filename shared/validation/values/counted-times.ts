// Times that are sent as a number: Unix epochs, and Excel's serial days.
import { EPOCH_PLACES, type Rounding } from '../../contract/spelling.js';
import { epochDay, SECONDS_PER_DAY } from './calendar.js';
import { Fault, FlatFault } from './cells.js';
import { TOO_FINE, type Moment } from './dates.js';
import { readPlainNumber, rounded, shifted, unscaled, type ExactNumber } from './numbers.js';

const NOT_A_COUNT = new FlatFault(
  "is not a plain number, which the column's parse asks for. Correct it, change parse, or list it in the column's nulls",
  ' or map',
);
const OTHER_UNIT = new Fault(
  'lies outside the years 1 to 9999, so it probably counts another unit. ' +
    "Set the column's parse to the right one of epoch_s, epoch_ms, epoch_us and epoch_ns, or list it in its nulls.",
);
const NO_SUCH_SERIAL = new Fault(
  "is no day of Excel's calendar, which runs from 1 (1900-01-01) to 2958465 and has no real day 60. " +
    "Correct it, change the column's parse, or list it in its nulls.",
);

const MICROS_PER_DAY = BigInt(SECONDS_PER_DAY) * 1_000_000n;
const [FIRST_DAY, LAST_DAY] = [epochDay(1, 1, 1), epochDay(9999, 12, 31)];
/** More whole digits than any time has, and few enough to be cheap as a BigInt. */
const MOST_DIGITS = 24;
/** Digits of a serial day beyond these are far below a millisecond. */
const SERIAL_PLACES = 18;
/** Excel counts a 29 February 1900, which never was. */
const FALSE_LEAP_DAY = 60;
const SERIAL_ZERO = epochDay(1899, 12, 30);

/** A spreadsheet may group an epoch's digits. With several groups, no mark can be a decimal one. */
const GROUPED = /^-?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(\1\d{3})+$/;

/** Either decimal mark is read, whatever the file's dialect, except in a number that could be grouped. */
function readCount(text: string): ExactNumber | Fault {
  const number = readPlainNumber(GROUPED.test(text) ? text.replace(/[^\d-]/g, '') : text.replace(',', '.'));
  return number instanceof Fault || /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text) ? NOT_A_COUNT : number;
}

/** The time in UTC. It is rounded as its ISO 8601 spelling would be, so before 1970 too `down` means earlier. */
export function readEpoch(text: string, parse: string, round?: Rounding): Moment | Fault {
  const count = readCount(text);
  if (count instanceof Fault) return count;
  const exact = shifted(count, 6 - EPOCH_PLACES.get(parse)!);
  if (exact.digits.length + exact.exponent > MOST_DIGITS) return OTHER_UNIT;
  if (exact.exponent < 0 && !round) return TOO_FINE;
  const mirrored = round === 'down' ? 'up' : round === 'half_up' ? 'half_down' : round;
  const moment = momentOf(unscaled(rounded(exact, 0, exact.negative ? mirrored : round), 0));
  return moment.day < FIRST_DAY || moment.day > LAST_DAY ? OTHER_UNIT : moment;
}

/** A local time. Excel keeps times to the millisecond, and the digits beyond it are the noise of floating point. */
export function readExcelSerial(text: string): Moment | Fault {
  const count = readCount(text);
  if (count instanceof Fault) return count;
  // In a German export, 45.000 is day 45000.
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(text)) return NOT_A_COUNT;
  if (count.negative || count.digits.length + count.exponent > MOST_DIGITS) return NO_SUCH_SERIAL;
  const unit = 10n ** BigInt(SERIAL_PLACES);
  const scaled = unscaled(rounded(count, SERIAL_PLACES, 'down'), SERIAL_PLACES);
  const moment = momentOf(((scaled * (MICROS_PER_DAY / 1000n) + unit / 2n) / unit) * 1000n);
  const day = SERIAL_ZERO + moment.day + (moment.day < FALSE_LEAP_DAY ? 1 : 0);
  return moment.day < 1 || moment.day === FALSE_LEAP_DAY || day > LAST_DAY ? NO_SUCH_SERIAL : { ...moment, day };
}

function momentOf(micros: bigint): Moment {
  const ofDay = ((micros % MICROS_PER_DAY) + MICROS_PER_DAY) % MICROS_PER_DAY;
  const day = Number((micros - ofDay) / MICROS_PER_DAY);
  return { day, second: Number(ofDay / 1_000_000n), microsecond: Number(ofDay % 1_000_000n) };
}
