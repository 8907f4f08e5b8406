// The column keys that say how a file spells the column's values.
import * as z from 'zod/mini';
import { MAX_DECIMAL_PRECISION, type ColumnType } from '../core/column-type.js';
import { fieldsIn, parseDatePattern } from './date-pattern.js';
import { checked, literal, optional, type Fault } from './setting-values.js';

type Kind = ColumnType['kind'];

export const NUMBERS: Kind[] = ['int', 'long', 'decimal', 'float', 'double'];
export const TIMES: Kind[] = ['date', 'timestamp', 'timestamptz'];

/** By the name of an epoch, the decimal places of a second that it counts in. */
export const EPOCH_PLACES = new Map([
  ['epoch_s', 0],
  ['epoch_ms', 3],
  ['epoch_us', 6],
  ['epoch_ns', 9],
]);

export function isDatePattern(parse: string): boolean {
  return !EPOCH_PLACES.has(parse) && !['excel_serial', 'overpunch', 'base64'].includes(parse);
}

const parseFault: Fault = (parse) => {
  const tokens = isDatePattern(parse) ? parseDatePattern(parse) : [];
  return typeof tokens === 'string' ? tokens : undefined;
};

const signFault: Fault = (sign) =>
  /\d|^[\s.,()+\u2212-]*$|^\s|\s$/.test(sign)
    ? 'could be part of the number. Give a sign or word such as $ or CR. Spaces, grouping, brackets and minus signs need no setting'
    : undefined;

const signs = z.array(checked(signFault));

export const spellingKeys = {
  nulls: optional("This column's words for null. They replace format.nulls and the defaults.", z.array(literal)),
  map: optional(
    'Exact spellings and the values that they stand for, such as { X: "true" }.',
    z.record(z.string(), z.nullable(literal)),
  ),
  strip: optional('Signs that may stand before or after a number, such as ["$", "USD", "%"].', signs),
  negative: optional('Words after a number that negate it, such as [CR].', signs),
  scale: optional(
    'Implied decimal places: 2 makes 12999 into 129.99, and 2.9 into 0.029.',
    z.int().check(z.gte(0), z.lte(MAX_DECIMAL_PRECISION)),
  ),
  parse: optional(
    'epoch_s, epoch_ms, epoch_us, epoch_ns, excel_serial, overpunch, base64, or a Unicode date pattern such as MMddyyyy.',
    checked(parseFault),
  ),
  round: optional(
    'What to do with digits, or fractions of a microsecond, that the type cannot hold. Default: reject the row',
    z.enum(['down', 'half_up', 'half_even']),
  ),
};

export type Spelling = z.infer<z.ZodMiniObject<typeof spellingKeys>>;
export type Rounding = NonNullable<Spelling['round']>;

export function spellingOf({ nulls, map, strip, negative, scale, parse, round }: Spelling): Spelling {
  return { nulls, map, strip, negative, scale, parse, round };
}

/** The types that each of these keys can work with. */
export function kindsOfSpelling({ parse }: Spelling): [keyof Spelling, Kind[]][] {
  const tokens = parse !== undefined && isDatePattern(parse) ? parseDatePattern(parse) : [];
  const hasZone = typeof tokens !== 'string' && fieldsIn(tokens).some(({ field }) => field === 'zone');
  return [
    ['map', ['string', 'boolean', ...NUMBERS, ...TIMES]],
    ['strip', NUMBERS],
    ['negative', NUMBERS],
    ['scale', NUMBERS],
    [
      'parse',
      parse === 'base64' ? ['binary'] : parse === 'overpunch' ? NUMBERS : hasZone ? ['date', 'timestamptz'] : TIMES,
    ],
    ['round', ['int', 'long', 'decimal', 'timestamp', 'timestamptz']],
  ];
}

/** The keys that a struct, list or map may have. `map` and `scale` are seldom meant for all of its leaves. */
export const LEAF_KEYS: string[] = ['strip', 'negative', 'parse', 'round'] satisfies (keyof Spelling)[];

/** Of a nested column's keys, those that fit one of its leaves. */
export function spellingOfLeaf(spelling: Spelling, { kind }: ColumnType): Spelling {
  const fitting = kindsOfSpelling(spelling).filter(([, kinds]) => kinds.includes(kind));
  return { nulls: spelling.nulls, ...Object.fromEntries(fitting.map(([key]) => [key, spelling[key]])) };
}
