import { MAX_DECIMAL_PRECISION } from '../../core/column-type.js';
import type { FormatOptions } from '../../core/format-options.js';
import type { DateOrder, DecimalMark } from '../values/dialect.js';
import { FALSE_WORDS, TRUE_WORDS } from '../values/parse-text.js';
import {
  ruledCandidates,
  settle,
  type Settlement,
  type MomentCandidate,
  type Candidate,
  type NumberCandidate,
} from './candidate-types.js';
import { quoted, type Draft, type Setting, type Typing } from './draft.js';
import type { ColumnProfile, SampleProfile } from './profile.js';
import { ROUNDED_DOWN, typeAmounts, typeByParse } from './spellings.js';

const RARE_SHARE = 0.25;

/** Gives the draft's columns their types, and adds the settings that those depend on. */
export function chooseTypes(
  draft: Draft,
  samples: SampleProfile[],
  format: Pick<FormatOptions, 'decimal' | 'dateOrder'>,
): void {
  const profiles = draft.columns.map((_, index) => samples.map(({ columns }) => columns[index]));
  const kinds = draft.columns.map(({ name }, index) => kindOf(name, profiles[index]));
  const ofKind = (kind: string): ColumnProfile[][] =>
    samples.map(({ columns }) => columns.filter((_, index) => kinds[index] === kind));
  const numbers = ofKind('number').map((columns, index) =>
    columns.filter((column) => !mayBeLists(column, samples[index])).map((column) => column.numbers),
  );
  const moments = ofKind('moment').map((columns) => columns.map((column) => column.moments));
  const marks = settle(numbers, format.decimal);
  const orders = settle(moments, format.dateOrder);
  const presumed = samples.map(
    (sample, index) => marks.rulings[index] ?? presumedMark(sample, ofKind('number')[index]),
  );

  draft.columns.forEach((column, index) => {
    const kind = kinds[index];
    const valueCount = profiles[index].reduce((sum, profile) => sum + profile.valueCount, 0);
    const typing =
      kind === 'number'
        ? typeAmounts(
            profiles[index].map(({ signs }) => signs),
            (isMoney) => typeNumbers(isMoney || isNamedAsMoney(column.name), profiles[index], marks, presumed),
          )
        : kind === 'moment'
          ? typeMoments(profiles[index], orders)
          : kind;
    const isFull = valueCount > 0 && valueCount === draft.rowCount;
    const remark = [typing.remark, isFull && 'never empty'].filter(Boolean).join('; ');
    const doubt = [column.doubt, typing.doubt].filter(Boolean).join(' ') || undefined;
    Object.assign(column, typing, { remark, doubt });
  });

  const needsMark = marks.shown === ',' || numbers.flat().some(({ ambiguous }) => ambiguous !== undefined);
  if (!format.decimal && marks.shown && needsMark) draft.settings.push(shownSetting('decimal', marks.shown));
  // Declaring mdy would turn dotted dates around too.
  const wouldMisread = orders.shown === 'mdy' && moments.flat().some(({ best }) => best.hasDots);
  if (!format.dateOrder && orders.shown && !wouldMisread) draft.settings.push(shownSetting('date_order', orders.shown));
}

/** Where commas also separate fields, a rare "2,2" among whole numbers is as likely a list as a decimal comma. */
function mayBeLists({ numbers }: ColumnProfile, { delimiters }: SampleProfile): boolean {
  const { hits, misses } = numbers.candidates['.'];
  return delimiters.has(',') && misses > 0 && misses < hits * RARE_SHARE;
}

function shownSetting(key: string, value: string): Setting {
  return { section: 'format', key, value, remark: 'some values in the samples read only this way' };
}

/** The validator takes 1.234 to have a decimal point, unless the delimiter or a comma suggests otherwise. */
function presumedMark({ delimiters }: SampleProfile, columns: ColumnProfile[]): DecimalMark | undefined {
  const hasCommas = columns.some(({ numbers }) => numbers.ambiguous?.includes(',') || numbers.fitting[0] === ',');
  return hasCommas || delimiters.has(';') || delimiters.has('\t') ? undefined : '.';
}

function typeNumbers(
  isMoney: boolean,
  profiles: ColumnProfile[],
  { rulings }: Settlement<DecimalMark>,
  presumed: (DecimalMark | undefined)[],
): Typing {
  const pairs = profiles.map(({ numbers }) => numbers);
  const example = pairs.find(({ ambiguous }) => ambiguous !== undefined)?.ambiguous;
  const candidates = ruledCandidates(pairs, presumed);
  if (!candidates) {
    const open = example ?? pairs.find(({ candidates }) => candidates['.'].firstMiss)?.candidates['.'].firstMiss?.text;
    const cause = `the samples do not settle how to read ${open ? quoted(open) : 'their decimal point'}`;
    const remedy =
      'Find out which mark the vendor uses, and infer again with --decimal . or --decimal , (format.decimal).';
    return { type: 'string', doubt: `Numbers, left as text, because ${cause}. ${remedy}` };
  }
  const type = numberType(isMoney, candidates);
  if (!type) return { type: 'string', doubt: 'Numbers, left as text, because no type holds all of their digits.' };
  if (!example || ruledCandidates(pairs, rulings)) return { type };
  return {
    type,
    doubt: `${quoted(example)} is read with a decimal point. If that groups thousands, set format.decimal.`,
  };
}

function typeMoments(profiles: ColumnProfile[], { rulings }: Settlement<DateOrder>): Typing {
  const pairs = profiles.map(({ moments }) => moments);
  const candidates = ruledCandidates(pairs, rulings);
  if (candidates) {
    const typing = momentType(candidates);
    if (!candidates.some(({ isTooFine }) => isTooFine)) return typing;
    return { ...typing, spelling: { round: 'down' }, doubt: `${typing.doubt ?? ''} ${ROUNDED_DOWN}`.trim() };
  }
  const example = pairs.find(({ ambiguous }) => ambiguous !== undefined)?.ambiguous;
  const cause = example ? `${quoted(example)} could be day first or month first` : 'other columns use the other order';
  const remedy = 'Ask the vendor, and infer again with --date-order dmy or --date-order mdy (format.date_order).';
  return { type: 'string', doubt: `Dates, left as text, because ${cause}. ${remedy}` };
}

function momentType(candidates: MomentCandidate[]): Typing {
  if (candidates.some(({ withOffset }) => withOffset > 0)) {
    const isMixed = candidates.some(({ withOffset, hits }) => withOffset < hits);
    const doubt = isMixed ? 'Some times have no offset, and are read as UTC unless format.timezone is set.' : undefined;
    return { type: 'timestamptz', doubt };
  }
  if (!candidates.some(({ hasTime }) => hasTime)) return { type: 'date' };
  return { type: 'timestamp', remark: 'no zone given; for instants use timestamptz and format.timezone' };
}

const CODE_NAME = /(^|_)(zip|zipcode|postcode|plz|phone|telephone|mobile|fax|sku|ean|upc|gtin|isbn|ssn|code|version)$/;
const DATE_NAME = /(^|_)(date|datum|day|dt|dob|on|at)$|^date_/;
const LIKE_A_DATE = /^\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}(\D|$)/;
const LIKE_AN_AMOUNT = /^[-(]?\p{Sc} ?-?\d[\d., ]*\)?$|^-?\d[\d., ]*\s?[\p{Sc}%]$/u;
/** With this share of its values readable, a column is taken to be typed data with some faults. */
const MOSTLY = 0.75;

/** A column's type, or its kind where the type depends on the dialect. `profiles` has one entry for each sample. */
function kindOf(name: string, profiles: ColumnProfile[]): Typing | 'number' | 'moment' {
  const declared = new Set(profiles.flatMap((profile) => [...profile.declared]));
  const [type] = declared;
  if (profiles.some(({ isBytes, hasErrors }) => isBytes && hasErrors)) return { type: 'binary' };
  if (declared.size === 1 && type !== undefined) {
    const mayBeEpoch = type === 'long' && profiles.some(({ valueCount }) => valueCount > 0);
    return (
      (mayBeEpoch &&
        typeByParse(
          name,
          profiles.map(({ parses }) => parses),
        )) || { type }
    );
  }
  if (profiles.some(({ hasNested }) => hasNested)) return { type: 'json', remark: 'nested data, kept whole' };
  if (profiles.every(({ valueCount }) => valueCount === 0)) {
    return { type: 'string', doubt: 'The samples have no value here, so its type is not known.' };
  }
  if (isBoolean(profiles)) return { type: 'boolean' };
  const areMoments = profiles.every(({ moments }) => moments.fitting.length > 0);
  const areNumbers = profiles.every(({ numbers }) => numbers.fitting.length > 0);
  // 20261008 is both.
  if (areMoments && (!areNumbers || DATE_NAME.test(name))) return 'moment';
  const parsed = typeByParse(
    name,
    profiles.map(({ parses }) => parses),
  );
  if (parsed) return parsed;
  if (areNumbers && profiles.some(({ signs }) => signs.seen.size > 0)) return 'number';
  if (areNumbers) return asCode(name, profiles) ?? 'number';
  return { type: 'string', doubt: nearMiss(profiles) };
}

/** Ones and zeros alone are numbers, and a lone F or NO may be a sex or a country. */
function isBoolean(profiles: ColumnProfile[]): boolean {
  if (profiles.some(({ booleans }) => booleans.misses > 0)) return false;
  const words = profiles.flatMap(({ booleans }) => [...booleans.words]).filter((word) => !/\d/.test(word));
  const hasBoth = [TRUE_WORDS, FALSE_WORDS].every((side) => words.some((word) => side.includes(word)));
  return hasBoth || words.some((word) => ['true', 'false', 'yes'].includes(word));
}

function asCode(name: string, profiles: ColumnProfile[]): Typing | undefined {
  const code = profiles.find((profile) => profile.code !== undefined)?.code;
  if (code !== undefined) return { type: 'string', remark: `codes such as ${quoted(code)} stay as they are written` };
  if (CODE_NAME.test(name)) return { type: 'string', remark: 'digits, but named as a code' };
  const areQuotedIntegers =
    profiles.some(({ hasTypedText }) => hasTypedText) &&
    profiles.every(({ hasTypedNumber, numbers }) => !hasTypedNumber && numbers.best.places === 0);
  return areQuotedIntegers ? { type: 'string', remark: 'digits, but sent as text' } : undefined;
}

/** Why a column that looks like numbers or dates is left as text. */
function nearMiss(profiles: ColumnProfile[]): string | undefined {
  const valueCount = profiles.reduce((sum, profile) => sum + profile.valueCount, 0);
  const explain = (candidates: Candidate[], likeness: RegExp, isPlausible: boolean): string | undefined => {
    const miss = candidates.find(({ firstMiss }) => firstMiss)?.firstMiss;
    const isMostly = isPlausible && candidates.reduce((sum, { hits }) => sum + hits, 0) >= MOSTLY * valueCount;
    if (!miss || !(isMostly || likeness.test(miss.text))) return undefined;
    return `Left as text, because ${quoted(miss.text)} on line ${miss.line} ${miss.reason}`;
  };
  const hasCodes = profiles.some(({ code }) => code !== undefined);
  const moments = profiles.map((profile) => profile.moments.best);
  const numbers = profiles.map((profile) => profile.numbers.best);
  return explain(moments, LIKE_A_DATE, true) ?? explain(numbers, LIKE_AN_AMOUNT, !hasCodes);
}

const MONEY =
  /(^|_)(amount|amt|price|cost|fee|balance|revenue|salary|subtotal|betrag|preis|montant|prix|importe|precio|eur|usd|gbp|chf)s?(_|$)/;
const COUNTED = /(^|_)(id|no|nr|number|count|code|type|cents?|year|center|centre)$/;

/** The most that is stored in 64 bits. */
const COMPACT_PRECISION = 18;
const SPARE_DIGITS = 4;
const SPARE_PLACES = 2;
const MONEY_PLACES = 2;
/** More places than this are the noise of floating point, and the next file would have more again. */
const MAX_CHOSEN_PLACES = 9;
const DOUBLE_DIGITS = 17;

function isNamedAsMoney(name: string): boolean {
  return MONEY.test(name) && !COUNTED.test(name);
}

/** A type with room for larger values than the samples have. Undefined when no type would hold them exactly. */
function numberType(isMoney: boolean, candidates: NumberCandidate[]): string | undefined {
  const most = (measure: 'wholeDigits' | 'places' | 'significantDigits'): number =>
    Math.max(...candidates.map((candidate) => candidate[measure]));
  const [wholeDigits, places] = [most('wholeDigits'), most('places')];
  const asDouble = most('significantDigits') <= DOUBLE_DIGITS ? 'double' : undefined;
  if (candidates.some(({ hasNonFinite }) => hasNonFinite)) return asDouble;
  if (places === 0 && !isMoney && candidates.every(({ fitsLong }) => fitsLong)) return 'long';
  const isMeasured = places > MAX_CHOSEN_PLACES || (places > 0 && candidates.some(({ hasExponent }) => hasExponent));
  if (isMeasured && !isMoney && asDouble) return asDouble;
  const scale = scaleOf(places, isMoney);
  if (wholeDigits + scale > MAX_DECIMAL_PRECISION) return asDouble;
  const isCompact = wholeDigits + SPARE_DIGITS + scale <= COMPACT_PRECISION;
  return `decimal(${isCompact ? COMPACT_PRECISION : MAX_DECIMAL_PRECISION},${scale})`;
}

/** Two places suggest a fixed format. More suggest a measurement, of which the next file may have a finer one. */
function scaleOf(places: number, isMoney: boolean): number {
  if (places > MONEY_PLACES) return isMoney ? places : places + SPARE_PLACES;
  return places > 0 || isMoney ? MONEY_PLACES : 0;
}
