// Values that are numbers or times only with a setting of their column: amounts, epochs, serial days and packed dates.
import { EPOCH_PLACES, type Spelling } from '../../contract/spelling.js';
import { CellKind } from '../../readers/records.js';
import { Fault } from '../values/cells.js';
import { createDialect } from '../values/dialect.js';
import { signsAround } from '../values/numbers.js';
import { parseText } from '../values/parse-text.js';
import { quoted, type Typing } from './draft.js';

const CURRENCY_SYMBOL = /^([A-Z]{0,2}\p{Sc}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?)$/u;
const CURRENCY_CODES = new Set(Intl.supportedValuesOf('currency'));
const CREDIT = /^C[Rr]$/;
const DEBIT = /^D[RrBb]$/;

/** The signs of money and percentages that one column's values have. */
export class Signs {
  readonly seen = new Set<string>();

  /** The settings under which the text could be a number. */
  note(text: string): Spelling | undefined {
    const bare = text.replace(/ ?(C[Rr]|D[RrBb])$/, '');
    const { before, after } = signsAround(bare);
    const signs = [before, after, text.slice(bare.length).trim()].filter((sign): sign is string => Boolean(sign));
    // ALL123 and 12CR are more likely codes, so letters count only beside a space or decimal places.
    const takesLetters = /\d[.,]\d\d|\s/.test(text);
    const isSign = (sign: string): boolean =>
      sign === '%' || CURRENCY_SYMBOL.test(sign) || (takesLetters && (CURRENCY_CODES.has(sign) || isSide(sign)));
    if (signs.length === 0 || !signs.every(isSign)) return undefined;
    for (const sign of signs) this.seen.add(sign);
    return spellingFor(signs);
  }
}

function isSide(sign: string): boolean {
  return CREDIT.test(sign) || DEBIT.test(sign);
}

function spellingFor(signs: string[]): Spelling {
  const [strip, negative] = [signs.filter((sign) => !CREDIT.test(sign)), signs.filter((sign) => CREDIT.test(sign))];
  return { strip: strip.length > 0 ? strip : undefined, negative: negative.length > 0 ? negative : undefined };
}

/** `typeAs` types the bare numbers. */
export function typeAmounts(all: Signs[], typeAs: (isMoney: boolean) => Typing): Typing {
  const signs = [...new Set(all.flatMap(({ seen }) => [...seen]))];
  const units = signs.filter((sign) => !isSide(sign));
  if (units.length > 1) {
    const doubt =
      `Amounts, left as text, because they have several signs (${units.join(' ')}), and a number would not keep them ` +
      `apart. If they all mean the same, make it a decimal with strip: ${JSON.stringify(units)}.`;
    return { type: 'string', doubt };
  }
  const typing = typeAs(signs.some((sign) => sign !== '%'));
  if (signs.length === 0 || typing.type === 'string') return typing;
  const doubts = [
    typing.doubt,
    units[0] === '%' && '5% is loaded as 5. For 0.05, add scale: 2 and two more decimal places.',
    signs.some(isSide) &&
      'Credits are loaded as negative and debits as positive. To turn that around, swap strip and negative.',
  ];
  return { ...typing, spelling: spellingFor(signs), doubt: doubts.filter(Boolean).join(' ') || undefined };
}

const TIME_NAME =
  /(^|_)(time|timestamp|ts|epoch|unix|unixtime|date|datetime|created|updated|modified|expires|utc)(_|$)|(^|_)(at|on)(_(s|ms|us|ns))?$/;
const DAY_NAME = /(^|_)(date|datum|dt|dob)$|^date_/;
const NOT_A_TIME = /(^|_)(id|by|key|no|number|count|duration|elapsed|total|spent)$/;
/** A number that is no time in these years is not taken for one. */
const [EARLIEST, LATEST] = [Date.UTC(1990, 0), Date.UTC(2100, 0)].map((millis) => BigInt(millis) * 1000n);
const PACKED_DATES = ['MMddyyyy', 'ddMMyyyy'];
const DIALECT = createDialect({});

/** The values of `parse` under which every value of one column reads. Most columns rule them all out at once. */
export class ParseCandidates {
  readonly fitting = new Set([...EPOCH_PLACES.keys(), 'excel_serial', ...PACKED_DATES, 'overpunch']);
  example: string | undefined;
  hasFraction = false;
  hasBrace = false;
  isTooFine = false;

  take(text: string, kind: number): void {
    this.example ??= text;
    for (const parse of this.fitting) if (!this.fits(parse, text, kind)) this.fitting.delete(parse);
  }

  private fits(parse: string, text: string, kind: number): boolean {
    if (kind !== CellKind.Text && kind !== CellKind.Number) return false;
    if (parse === 'overpunch') {
      this.hasBrace ||= /[{}]$/.test(text);
      return /^\d{3,17}[{}A-R]$/.test(text);
    }
    const read = (spelling: Spelling): unknown => parseText({ kind: 'timestamp' }, text, DIALECT, kind, spelling);
    const time = read(ROUNDED[parse]);
    if (typeof time !== 'bigint' || time >= LATEST) return false;
    if (PACKED_DATES.includes(parse)) return /(19|20)\d\d$/.test(text);
    if (time < EARLIEST || text.startsWith('0')) return false;
    this.hasFraction ||= /[.,]\d*[1-9]/.test(text);
    this.isTooFine ||= read({ parse }) instanceof Fault;
    return true;
  }
}

const ROUNDED = Object.fromEntries(
  [...EPOCH_PLACES.keys(), 'excel_serial', ...PACKED_DATES].map((parse) => [parse, { parse, round: 'down' as const }]),
);

export const ROUNDED_DOWN = 'Digits beyond the microsecond are dropped. To keep them, make the column a string.';

/** Digits alone never prove a time, so the column's name must suggest one too. `all` has one entry for each sample. */
export function typeByParse(name: string, all: ParseCandidates[]): Typing | undefined {
  const fitting = [...all[0].fitting].filter((parse) => all.every((each) => each.fitting.has(parse)));
  const example = quoted(all.find((each) => each.example !== undefined)?.example ?? '');
  if (fitting.includes('overpunch') && all.some(({ hasBrace }) => hasBrace)) {
    const doubt = `${example} is read as a COBOL number with its sign in the last digit. If it has implied decimal places, make it a decimal and set scale.`;
    return { type: 'long', spelling: { parse: 'overpunch' }, doubt };
  }
  if (NOT_A_TIME.test(name)) return undefined;
  const epoch = fitting.find((parse) => EPOCH_PLACES.has(parse));
  if (epoch && TIME_NAME.test(name)) {
    const isTooFine = all.some((each) => each.isTooFine);
    const doubt = `${example} is read as a time since 1970. If it is a plain number, make it a long and remove parse.`;
    const spelling: Spelling = { parse: epoch, round: isTooFine ? 'down' : undefined };
    return { type: 'timestamptz', spelling, doubt: isTooFine ? `${doubt} ${ROUNDED_DOWN}` : doubt };
  }
  if (!DAY_NAME.test(name)) return undefined;
  if (fitting.includes('excel_serial')) {
    const type = all.some(({ hasFraction }) => hasFraction) ? 'timestamp' : 'date';
    const doubt = `${example} is read as one of Excel's day numbers. If it is a plain number, change the type and remove parse.`;
    return { type, spelling: { parse: 'excel_serial' }, doubt };
  }
  const patterns = fitting.filter((parse) => PACKED_DATES.includes(parse));
  if (patterns.length === 1) return { type: 'date', spelling: { parse: patterns[0] } };
  const doubt = `Left as text, because ${example} could be day first or month first. Make it a date with parse: ddMMyyyy or MMddyyyy.`;
  return patterns.length === 0 ? undefined : { type: 'string', doubt };
}
