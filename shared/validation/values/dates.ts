// Reads every spelling of a date or time that is understood.
import type { Rounding } from '../../contract/spelling.js';
import { epochDay, isRealDate } from './calendar.js';
import { Fault } from './cells.js';
import type { DateOrder, Dialect } from './dialect.js';
import { readPlainNumber, rounded, unscaled, type ExactNumber } from './numbers.js';

/** A date and time as written, before any zone is applied. */
export interface Moment {
  /** Since 1970. */
  day: number;
  /** Since midnight. */
  second: number;
  /** Rounding can make it a whole second. */
  microsecond: number;
  /** Seconds ahead of UTC, when the text says. */
  offset?: number;
}

export type Time = Omit<Moment, 'day'>;
/** Why a column cannot take this time, if it cannot. */
type TimeCheck = (time: Time) => Fault | undefined;

interface TimeRules {
  checkTime?: TimeCheck;
  round?: Rounding;
}

const NOT_A_DATE = new Fault(
  "is not a date. Send ISO 8601, such as 2025-03-01 or 2025-03-01T14:30:00, set the column's parse to a pattern such as " +
    '"MM/yyyy", or list the value in its nulls.',
);
const BARE_NUMBER = new Fault(
  "is a number, not a date, and does not say what it counts. Set the column's parse to epoch_s, epoch_ms, epoch_us, " +
    'epoch_ns, excel_serial or a pattern such as MMddyyyy.',
);
export const NO_SUCH_DATE = new Fault(
  "is not a day of the calendar. Correct it, set the column's parse if its parts are in another order, or list it in its nulls.",
);
const SHORT_YEAR = new Fault(
  'has a two-digit year, which leaves the century open. Send four-digit years, or ' +
    'set format.two_digit_years_from in the contract to the earliest year that is meant, such as 1970. ' +
    'If the year comes first, also set parse on the column, as in yy-MM-dd.',
);
const YEAR_MAY_BE_FIRST = new Fault(
  'has a two-digit year, so its values cannot show which part is the year. If the year comes last, ' +
    'set format.date_order to dmy or mdy in the contract. Otherwise set parse on the column, as in yy-MM-dd.',
  'ambiguous_date',
  true,
);
const NOT_A_TIME = new Fault(
  'has no valid time after its date. Send a time such as 14:30:00, with any zone as Z or an offset such as +01:00, ' +
    "or set the column's parse to its pattern.",
);
const UNKNOWN_ZONE = new Fault(
  'has no valid time zone, since an abbreviation can name several. Give its offset in format.zones, as in { PST: "-08:00" }.',
);
export const TOO_FINE = new Fault(
  "is finer than a microsecond, and is never rounded by default. Set the column's round to down, half_up or half_even.",
);
const AMBIGUOUS = new Fault(
  'could be day first or month first, and the file does not settle which. ' +
    'Set format.date_order to dmy or mdy in the contract.',
  'ambiguous_date',
  true,
);
const DOTTED_MONTH_FIRST = new Fault(
  'is a date only with the month first, but dotted dates are read with the day first, so the others may be misread. ' +
    'Set format.date_order to dmy or mdy in the contract.',
  'ambiguous_date',
  true,
);
const OTHER_ORDER = { dmy: otherOrder('day', 'month'), mdy: otherOrder('month', 'day') };

function otherOrder(needed: string, used: string): Fault {
  return new Fault(
    `is a date only with the ${needed} first, but is read with the ${used} first. ` +
      'Use one order throughout the file, and check format.date_order in the contract.',
  );
}

/** English, German, French, Spanish, Italian, Portuguese and Dutch. No name is two different months. */
const MONTH_NAMES = [
  'january jan januar jänner janvier janv enero ene gennaio gen janeiro januari',
  'february feb februar février févr febrero febbraio fevereiro fev februari',
  'march mar märz mär mrz mars marzo março maart mrt',
  'april apr avril avr abril abr aprile',
  'may mai mayo maggio mag maio mei',
  'june jun juni juin junio giugno giu junho',
  'july jul juli juillet juil julio luglio lug julho',
  'august aug août agosto ago augustus',
  'september sep sept septembre septiembre settembre set setembro',
  'october oct oktober okt octobre octubre ottobre ott outubro out',
  'november nov novembre noviembre novembro',
  'december dec dezember dez décembre déc diciembre dic dicembre dezembro',
];
export const MONTHS = new Map(MONTH_NAMES.flatMap((names, index) => names.split(' ').map((name) => [name, index + 1])));

/** Longer than any date, and short enough that no pattern below can be slow. */
export const MAX_LENGTH = 100;
const WEEKDAY = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? /;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)/;
const COMPACT = /^(\d{4})()(\d\d)(\d\d)(?=$|[t ]|\d{6}$)/;
const YEAR_LAST = /^(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)(?!\d)/;
const NAMED = [
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?<month>\p{L}+)\.?,?[-/ ]?(?<year>\d{4}|\d\d)(?!\d)/u,
  /^(?<month>\p{L}+)\.?[-/ ](?<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?<year>\d{4}|\d\d)(?!\d)/u,
  /^(?<year>\d{4})[-/ ](?<month>\p{L}+)\.?[-/ ](?<day>\d\d?)(?!\d)/u,
];
const CLOCK =
  /^(?:t|,? (?:at )?)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?= ?[ap]))(?: ?([ap])\.?m\.?(?![sd]?t$))?/;
const COMPACT_CLOCK = /^[t ]?(\d\d)(\d\d)(\d\d)(?:[.,](\d+))?/;
const ZONE = /^ ?(?:z|utc|gmt|(?:utc|gmt)?([+\u2212-])(\d\d|\d(?!\d))(?::?([0-5]\d))?(?: utc)?)$/;

/** Rarer forms, each turned into a usual one. */
const RESPELLINGS: [RegExp, string][] = [
  // 2026年1月2日, 2026. 01. 02., 2 de enero de 2026
  [/^(\d{4})(?:年|\. ?)(\d\d?)(?:月|\. ?)(\d\d?)[日.]/, '$1-$2-$3'],
  [/ de /g, ' '],
  // The times of Oracle and Db2, of SAS, and of ctime.
  [/(?<=\d)[- ](\d\d?)\.(\d\d)\.(\d\d)(?!\d)/, ' $1:$2:$3'],
  [/^(\d\d[a-z]{3}\d{4}):/, '$1 '],
  [/^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: [a-z]{2,5}| [+-]\d{4})?) (\d{4})$/, '$1 $3 $2'],
  // Java and JavaScript name the zone after its offset.
  [/(?<=\dz|[+-]\d\d:?\d\d)(\[[\w/+-]+\]| \([\p{L} ]+\))$/u, ''],
];

/** Reads a date with an optional time, and tells the dialect what the spelling shows of the date order. */
export function readMoment(original: string, dialect: Dialect, rules: TimeRules = {}): Moment | Fault {
  if (original.length > MAX_LENGTH) return NOT_A_DATE;
  const text = original.toLowerCase().replace(/\s+/g, ' ').replace(WEEKDAY, '');
  const moment = readUsualForm(text, dialect, rules);
  if (moment !== NOT_A_DATE && moment !== NOT_A_TIME) return moment;
  const respelt = RESPELLINGS.reduce((form, [pattern, usual]) => form.replace(pattern, usual), text);
  return respelt === text ? moment : readUsualForm(respelt, dialect, rules);
}

function readUsualForm(text: string, dialect: Dialect, { checkTime, round }: TimeRules): Moment | Fault {
  const date = findDate(text, dialect);
  if (!date) return /^-?\d+(\.\d+)?$/.test(text) ? BARE_NUMBER : NOT_A_DATE;
  const time = readTime(text.slice(date.length), dialect, round);
  if (time instanceof Fault) return time;
  // The day is read last, so that junk, or a value that its column refuses, is no evidence of the order.
  const day = checkTime?.(time) ?? date.readDay();
  return day instanceof Fault ? day : { day, second: time.second, microsecond: time.microsecond, offset: time.offset };
}

const FAR_YEAR = /^([+-]\d{6,9}|0000)(-.*)$/;
const DAYS_PER_400_YEARS = 146_097;

/** A typed cell can lie outside the years 1 to 9999. The calendar repeats every 400 years, which brings it within. */
export function readTypedMoment(text: string, dialect: Dialect, round?: Rounding): Moment | Fault {
  const far = FAR_YEAR.exec(text);
  if (!far) return readMoment(text, dialect, { round });
  const cycles = Math.floor((Number(far[1]) - 2000) / 400);
  const moment = readMoment(`${Number(far[1]) - cycles * 400}${far[2]}`, dialect, { round });
  return moment instanceof Fault ? moment : { ...moment, day: moment.day + cycles * DAYS_PER_400_YEARS };
}

function findDate(text: string, dialect: Dialect): { length: number; readDay(): number | Fault } | undefined {
  const iso = YEAR_FIRST.exec(text) ?? COMPACT.exec(text);
  if (iso) return { length: iso[0].length, readDay: () => dayOf(Number(iso[1]), Number(iso[3]), Number(iso[4])) };
  const numeric = YEAR_LAST.exec(text);
  if (numeric) return { length: numeric[0].length, readDay: () => readYearLast(numeric, dialect) };
  for (const pattern of NAMED) {
    const named = pattern.exec(text);
    if (!named?.groups) continue;
    const { year, day } = named.groups;
    const month = MONTHS.get(named.groups.month);
    if (month) return { length: named[0].length, readDay: () => dayOf(yearOf(year, dialect), month, Number(day)) };
  }
  return undefined;
}

function readYearLast([, first, separator, second, digits]: string[], dialect: Dialect): number | Fault {
  const year = yearOf(digits, dialect);
  if (year !== undefined && digits.length === 2 && !dialect.isOrderDeclared) return YEAR_MAY_BE_FIRST;
  const days = { dmy: dayOf(year, Number(second), Number(first)), mdy: dayOf(year, Number(first), Number(second)) };
  if (days.dmy === days.mdy) return days.dmy;
  const only: DateOrder | undefined = days.dmy instanceof Fault ? 'mdy' : days.mdy instanceof Fault ? 'dmy' : undefined;
  if (separator.startsWith('.')) {
    if (!only || only === dialect.dottedOrder) return days[dialect.dottedOrder];
    return dialect.isOrderDeclared ? OTHER_ORDER[only] : DOTTED_MONTH_FIRST;
  }
  if (only) return dialect.dateOrder.admit(only) ? days[only] : OTHER_ORDER[only];
  const order = dialect.dateOrder.resolve();
  return order ? days[order] : AMBIGUOUS;
}

/** Undefined for two digits, unless the contract says which hundred years they name. */
export function yearOf(digits: string, { twoDigitYearsFrom: first }: Dialect): number | undefined {
  if (digits.length === 4) return Number(digits);
  return first === undefined ? undefined : first + ((Number(digits) + 100 - (first % 100)) % 100);
}

export function dayOf(year: number | undefined, month: number, day: number): number | Fault {
  if (year === undefined) return SHORT_YEAR;
  return isRealDate(year, month, day) ? epochDay(year, month, day) : NO_SUCH_DATE;
}

function readTime(text: string, dialect: Dialect, round?: Rounding): Time | Fault {
  if (text === '') return { second: 0, microsecond: 0 };
  const clock = CLOCK.exec(text) ?? COMPACT_CLOCK.exec(text);
  if (!clock) return NOT_A_TIME;
  const [matched, hours, minutes = '0', seconds = '0', fraction = '', half] = clock;
  const hour = half ? fromTwelveHours(Number(hours), half) : Number(hours);
  const offset = readOffset(text.slice(matched.length), dialect);
  return offset instanceof Fault ? offset : timeOf([hour, Number(minutes), Number(seconds)], fraction, offset, round);
}

/** `fraction` is the digits after the second's decimal mark. */
export function timeOf(
  [hour, minute, second]: number[],
  fraction: string,
  offset: number | undefined,
  round?: Rounding,
): Time | Fault {
  if (!(hour < 24) || minute > 59 || second > 59) return NOT_A_TIME;
  let microsecond = Number(fraction.slice(0, 6).padEnd(6, '0'));
  if (/[1-9]/.test(fraction.slice(6))) {
    if (!round) return TOO_FINE;
    microsecond = Number(unscaled(rounded(readPlainNumber(`0.${fraction}`) as ExactNumber, 6, round), 6));
  }
  return { second: hour * 3600 + minute * 60 + second, microsecond, offset };
}

export function fromTwelveHours(hour: number, half: string): number {
  return hour < 1 || hour > 12 ? NaN : (hour % 12) + (half === 'p' ? 12 : 0);
}

export function readOffset(text: string, { zones }: Dialect): number | undefined | Fault {
  if (text === '') return undefined;
  const zone = ZONE.exec(zones.get(text.trimStart()) ?? text);
  if (!zone) return /^ ?[a-z]{2,5}$/.test(text) ? UNKNOWN_ZONE : NOT_A_TIME;
  const [, sign = '+', hours = '0', minutes = '0'] = zone;
  if (Number(hours) > 18) return NOT_A_TIME;
  return (sign === '+' ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60);
}
