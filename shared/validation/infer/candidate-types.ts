// A candidate type reads a column's values as one kind of thing in one dialect, with the validator's own parsers.
import type { Spelling } from '../../contract/spelling.js';
import { Fault } from '../values/cells.js';
import { readMoment } from '../values/dates.js';
import { createDialect, type DateOrder, type DecimalMark } from '../values/dialect.js';
import { readNumber, readPlainNumber, toInteger } from '../values/numbers.js';
import { FALSE_WORDS, TRUE_WORDS } from '../values/parse-text.js';

interface Miss {
  text: string;
  line: number;
  reason: string;
}

/** Enough misses to tell a column with a few bad values from a column of text. */
const PATIENCE = 20;
const PATIENT_SHARE = 0.05;

const SAFE_LONG_DIGITS = 18;
const NOT_A_BOOLEAN = new Fault('is not a boolean.');

export abstract class Candidate {
  hits = 0;
  misses = 0;
  firstMiss: Miss | undefined;

  get isAbandoned(): boolean {
    return this.misses > PATIENCE + this.hits * PATIENT_SHARE;
  }

  /** Gives the value in a form that can be compared with another candidate's, or undefined when it does not fit. */
  take(text: string, line: number, isTyped: boolean, spelling?: Spelling): string | number | undefined {
    const value = this.read(text, isTyped, spelling);
    if (!(value instanceof Fault)) {
      this.hits++;
      return value;
    }
    this.misses++;
    this.firstMiss ??= { text, line, reason: value.reason };
    return undefined;
  }

  protected abstract read(text: string, isTyped: boolean, spelling?: Spelling): string | number | Fault;
}

export class NumberCandidate extends Candidate {
  wholeDigits = 0;
  /** As written, so that 10.00 has two. */
  places = 0;
  significantDigits = 0;
  fitsLong = true;
  hasNonFinite = false;
  hasExponent = false;
  private readonly decimal;
  private readonly fraction: RegExp;

  constructor(mark: DecimalMark) {
    super();
    this.decimal = createDialect({ decimal: mark }).decimal;
    this.fraction = new RegExp(`[${mark}](\\d+)\\D*$`);
  }

  protected read(text: string, isTyped: boolean, spelling?: Spelling): string | number | Fault {
    const number = isTyped ? readPlainNumber(text) : readNumber(text, this.decimal, undefined, spelling);
    if (number instanceof Fault) {
      const isNonFinite = /^(nan|[+-]?inf(inity)?)$/i.test(text);
      this.hasNonFinite ||= isNonFinite;
      return isNonFinite ? text : number;
    }
    const { digits, exponent } = number;
    const written = (isTyped ? /\.(\d+)$/ : this.fraction).exec(text)?.[1].length ?? 0;
    this.places = Math.max(this.places, -exponent, written);
    this.wholeDigits = Math.max(this.wholeDigits, digits.length + exponent);
    this.significantDigits = Math.max(this.significantDigits, digits.length);
    this.hasExponent ||= /[\d.,]e[+-]?\d/i.test(text);
    if (digits.length + exponent > SAFE_LONG_DIGITS) this.fitsLong &&= !(toInteger(number, 'long') instanceof Fault);
    return exponent;
  }
}

export class MomentCandidate extends Candidate {
  hasTime = false;
  hasDots = false;
  isTooFine = false;
  withOffset = 0;
  private readonly dialect;

  /** Only a declared order applies to dotted dates. */
  constructor(order: DateOrder, declared: DateOrder | undefined) {
    super();
    this.dialect = createDialect({ dateOrder: declared }, { dateOrder: { choice: order, certain: true } });
  }

  protected read(text: string): number | Fault {
    const moment = readMoment(text, this.dialect, { round: 'down' });
    if (moment instanceof Fault) return moment;
    this.hasTime ||= moment.second > 0 || text.includes(':');
    this.isTooFine ||= /[.,]\d{6}0*[1-9]/.test(text);
    this.hasDots ||= /^\d\d?\. ?\d/.test(text);
    if (moment.offset !== undefined) this.withOffset++;
    return moment.day;
  }
}

export class BooleanCandidate extends Candidate {
  readonly words = new Set<string>();

  protected read(text: string): string | Fault {
    const word = text.toLowerCase();
    if (!TRUE_WORDS.includes(word) && !FALSE_WORDS.includes(word)) return NOT_A_BOOLEAN;
    this.words.add(word);
    return word;
  }
}

/** The candidates of one kind under the two choices of a convention. */
export class CandidatePair<Choice extends string, T extends Candidate> {
  readonly candidates: Record<Choice, T>;
  /** The first value that reads both ways, and differently. */
  ambiguous: string | undefined;

  constructor(
    readonly choices: readonly [Choice, Choice],
    open: (choice: Choice) => T,
  ) {
    this.candidates = Object.fromEntries(choices.map((choice) => [choice, open(choice)])) as Record<Choice, T>;
  }

  get isAbandoned(): boolean {
    return this.choices.every((choice) => this.candidates[choice].isAbandoned);
  }

  /** The choices under which every value reads. */
  get fitting(): Choice[] {
    return this.choices.filter((choice) => this.candidates[choice].misses === 0);
  }

  /** The candidate with the fewest misses. */
  get best(): T {
    const [first, second] = this.choices.map((choice) => this.candidates[choice]);
    return second.misses < first.misses ? second : first;
  }

  take(text: string, line: number, isTyped: boolean, spelling?: Spelling): void {
    const first = this.candidates[this.choices[0]];
    const second = this.candidates[this.choices[1]];
    if (first.isAbandoned && second.isAbandoned) return;
    const one = first.take(text, line, isTyped, spelling);
    const other = second.take(text, line, isTyped, spelling);
    if (one !== undefined && other !== undefined && one !== other) this.ambiguous ??= text;
  }
}

/** The decimal mark or the order of day and month. Each holds for a whole file, so one column can settle another. */
export interface Settlement<Choice> {
  /** The one choice that the samples show, if there is one. */
  shown: Choice | undefined;
  /** By sample, how it is read; undefined when nothing says. */
  rulings: (Choice | undefined)[];
}

/** `samples` holds, for each sample, the columns that may be of the kind in question. */
export function settle<Choice extends string>(
  samples: CandidatePair<Choice, Candidate>[][],
  declared: Choice | undefined,
): Settlement<Choice> {
  if (declared) return { shown: declared, rulings: samples.map(() => declared) };
  const evidence = samples.map(
    (columns) => new Set(columns.flatMap(({ fitting }) => (fitting.length === 1 ? fitting : []))),
  );
  const shown = onlyOf(new Set(evidence.flatMap((choices) => [...choices])));
  return { shown, rulings: evidence.map((choices) => shown ?? onlyOf(choices)) };
}

function onlyOf<Choice>(choices: Set<Choice>): Choice | undefined {
  return choices.size === 1 ? [...choices][0] : undefined;
}

/** For each sample, the candidate that says how its values will be read. Undefined if that is open in any of them. */
export function ruledCandidates<Choice extends string, T extends Candidate>(
  samples: CandidatePair<Choice, T>[],
  rulings: (Choice | undefined)[],
): T[] | undefined {
  const candidates = samples.map(({ fitting, ambiguous, candidates }, sample) => {
    const readsOneWay = fitting.length === 2 && ambiguous === undefined;
    const choice = readsOneWay ? fitting[0] : fitting.find((candidate) => candidate === rulings[sample]);
    return choice && candidates[choice];
  });
  return candidates.every((candidate) => candidate !== undefined) ? candidates : undefined;
}
