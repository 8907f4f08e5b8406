// The general parser: one value at a time, in any spelling. The loops in kernels/values must agree with it.
import { EPOCH_PLACES, type Spelling } from '../../contract/spelling.js';
import type { ColumnType, Value } from '../../core/column-type.js';
import { CellKind } from '../../readers/records.js';
import { readBinaryText } from './binary-text.js';
import { SECONDS_PER_DAY } from './calendar.js';
import { Fault, FlatFault } from './cells.js';
import { readEpoch, readExcelSerial } from './counted-times.js';
import { DatePattern } from './date-pattern.js';
import { readMoment, readTypedMoment, type Moment, type Time } from './dates.js';
import type { Dialect } from './dialect.js';
import {
  readNumber,
  readPlainNumber,
  rounded,
  shifted,
  toDecimal,
  toFloating,
  toInteger,
  type ExactNumber,
} from './numbers.js';

type Parsed = NonNullable<Value> | Fault;
type TimeKind = 'date' | 'timestamp' | 'timestamptz';

export const TRUE_WORDS = ['true', 't', 'yes', 'y', '1'];
export const FALSE_WORDS = ['false', 'f', 'no', 'n', '0'];

const NOT_A_BOOLEAN = new FlatFault(
  'is not a boolean. Send true/false, t/f, yes/no, y/n or 1/0',
  `, or say what it means in the column's map, as in { X: "true" }`,
);
const NOT_JSON = new Fault('is not valid JSON. Correct it, or make the column a string in the contract.');
const TIME_IN_DATE = new Fault(
  'has a time of day, which a date column would lose. Send the date alone, or make the column a timestamp.',
);
const TOO_FAR = new Fault('lies too far from the present to be stored. Correct it, or make the column a string.');
const MAX_DAY = 2 ** 31 - 1;
const OFFSET_IN_LOCAL = new Fault(
  'has a zone or offset, which a timestamp column would lose. Make the column a timestamptz, or send local times.',
);

/** A text cell follows the file's dialect. One that a program typed, as a number or a time, does not. */
export function parseText(
  type: ColumnType,
  text: string,
  dialect: Dialect,
  kind: number,
  spelling: Spelling = {},
): Parsed {
  switch (type.kind) {
    case 'string':
      return text;
    case 'json':
      return isJson(text) ? text : NOT_JSON;
    case 'binary':
      return readBinaryText(text, spelling.parse === 'base64');
    case 'boolean':
      return parseBoolean(text.toLowerCase());
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return parseTime(type.kind, text, dialect, kind, spelling);
    default: {
      const fits = (number: ExactNumber): boolean => !(fitNumber(type, number, spelling) instanceof Fault);
      const number = kind === CellKind.Text ? readNumber(text, dialect.decimal, fits, spelling) : readPlainNumber(text);
      const floating = type.kind === 'float' || type.kind === 'double';
      if (number instanceof Fault) return (floating ? parseNonFinite(text) : undefined) ?? number;
      return fitNumber(type, number, spelling);
    }
  }
}

function fitNumber(type: ColumnType, written: ExactNumber, { scale = 0, round }: Spelling): Parsed {
  const number = shifted(written, -scale);
  if (type.kind === 'decimal') return toDecimal(rounded(number, type.scale, round), type);
  if (type.kind === 'int' || type.kind === 'long') return toInteger(rounded(number, 0, round), type.kind);
  return toFloating(number, type.kind === 'float' ? 'float' : 'double');
}

const patterns = new WeakMap<Spelling, DatePattern>();

function parseTime(type: TimeKind, text: string, dialect: Dialect, kind: number, spelling: Spelling): Parsed {
  const { round } = spelling;
  // A cell that the file itself types as a time needs no `parse`.
  const parse = kind === CellKind.Temporal ? undefined : spelling.parse;
  let moment: Moment | Fault;
  if (parse === undefined) {
    const checkTime = (time: Time): Fault | undefined => timeFault(type, time);
    moment =
      kind === CellKind.Text ? readMoment(text, dialect, { checkTime, round }) : readTypedMoment(text, dialect, round);
  } else if (EPOCH_PLACES.has(parse)) {
    moment = readEpoch(text, parse, round);
    if (type === 'timestamptz' && !(moment instanceof Fault)) moment.offset = 0;
  } else if (parse === 'excel_serial') {
    moment = readExcelSerial(text);
  } else {
    const pattern = patterns.get(spelling) ?? new DatePattern(parse);
    patterns.set(spelling, pattern);
    moment = pattern.read(text, kind === CellKind.Number, dialect, round);
  }
  return moment instanceof Fault ? moment : fitMoment(type, moment, dialect);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function parseBoolean(word: string): boolean | Fault {
  return TRUE_WORDS.includes(word) || (FALSE_WORDS.includes(word) ? false : NOT_A_BOOLEAN);
}

function parseNonFinite(text: string): number | undefined {
  if (/^nan$/i.test(text)) return NaN;
  if (!/^[+-]?inf(inity)?$/i.test(text)) return undefined;
  return text.startsWith('-') ? -Infinity : Infinity;
}

function timeFault(kind: ColumnType['kind'], { second, microsecond, offset }: Time): Fault | undefined {
  if (kind === 'date') return second === 0 && microsecond === 0 ? undefined : TIME_IN_DATE;
  return kind === 'timestamp' && offset !== undefined ? OFFSET_IN_LOCAL : undefined;
}

function fitMoment(kind: TimeKind, moment: Moment, { zone }: Dialect): Parsed {
  if (Math.abs(moment.day) > MAX_DAY) return TOO_FAR;
  const fault = timeFault(kind, moment);
  if (fault || kind === 'date') return fault ?? moment.day;
  const local = moment.day * SECONDS_PER_DAY + moment.second;
  const offset = kind === 'timestamp' ? 0 : (moment.offset ?? zone?.offsetOf(local) ?? 0);
  const micros = BigInt(local - offset) * 1_000_000n + BigInt(moment.microsecond);
  return BigInt.asIntN(64, micros) === micros ? micros : TOO_FAR;
}
