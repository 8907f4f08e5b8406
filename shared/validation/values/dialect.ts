import type { FormatOptions } from '../../core/format-options.js';
import { TimeZone } from '../../core/time-zone.js';

export type DecimalMark = '.' | ',';
export type DateOrder = 'dmy' | 'mdy';

/** How one file spells its numbers and dates. */
export interface Dialect {
  decimal: Convention<DecimalMark>;
  dateOrder: Convention<DateOrder>;
  /** Day first, unless the contract itself says otherwise. */
  dottedOrder: DateOrder;
  isOrderDeclared: boolean;
  twoDigitYearsFrom: number | undefined;
  /** Undefined means UTC. */
  zone: TimeZone | undefined;
  /** Offsets by their lower-case abbreviation. */
  zones: ReadonlyMap<string, string>;
}

export interface DialectRulings {
  decimal?: Ruling<DecimalMark>;
  dateOrder?: Ruling<DateOrder>;
}

/** What the contract declares comes before what an earlier pass over the file showed. */
export function createDialect(format: FormatOptions, learnt: DialectRulings = {}): Dialect {
  const dateOrder = new Convention<DateOrder>(['dmy', 'mdy'], declared(format.dateOrder) ?? learnt.dateOrder);
  dateOrder.dropPresumption();
  return {
    decimal: new Convention(['.', ','], declared(format.decimal) ?? learnt.decimal),
    dateOrder,
    dottedOrder: format.dateOrder ?? 'dmy',
    isOrderDeclared: format.dateOrder !== undefined,
    twoDigitYearsFrom: format.twoDigitYearsFrom,
    zone: format.timezone === undefined ? undefined : new TimeZone(format.timezone),
    zones: new Map(Object.entries(format.zones ?? {}).map(([name, offset]) => [name.toLowerCase(), offset])),
  };
}

/** Spreadsheets write semicolons and tabs where the decimal mark is a comma, so in such a file 1.234 may be 1234. */
export function noteDelimiter(dialect: Dialect, delimiter: string | undefined): void {
  if (delimiter === ';' || delimiter === '\t') dialect.decimal.dropPresumption();
}

function declared<T>(choice: T | undefined): Ruling<T> | undefined {
  return choice === undefined ? undefined : { choice, certain: true };
}

/** What is known of a convention before a file is read. */
export interface Ruling<T> {
  choice: T;
  /** False when the file does not settle the matter, so a value that reads both ways must be refused. */
  certain: boolean;
}

/**
 * A choice between two spellings that holds for a whole file: the decimal mark, or the order of day and month.
 * Without a ruling it guesses, counts the values that read only one way, and says at the end if the guess stood.
 */
export class Convention<T> {
  private readonly votes = [0, 0];
  /** How the values that read both ways were read. */
  private readonly guesses = new Set<T>();
  private guessIsSpent = false;
  private presumesFirst = true;

  constructor(
    private readonly choices: readonly [T, T],
    private readonly ruling?: Ruling<T>,
  ) {}

  /** Follows the evidence even once a guess has failed, which keeps the rest of that pass on the fast path. */
  get current(): T {
    return this.ruling?.choice ?? this.leader;
  }

  get readsAmbiguous(): boolean {
    return this.ruling?.certain ?? true;
  }

  /** The values so far have contradicted the guess or each other, so the file will be read again. */
  get isContradicted(): boolean {
    if (this.ruling) return false;
    return this.isMixed || [...this.guesses].some((guess) => guess !== this.leader);
  }

  /** Values that read both ways were read, and no value showed which way is right. */
  get isUnproven(): boolean {
    return this.guesses.size > 0 && !this.hasEvidence;
  }

  /** Counts values that read only one way. False when the ruling is against them. */
  admit(choice: T, count = 1): boolean {
    this.votes[this.choices.indexOf(choice)] += count;
    return !this.ruling || this.ruling.choice === choice;
  }

  /** A file that shows nothing is presumed to follow the first choice, unless this is called. */
  dropPresumption(): void {
    this.presumesFirst = false;
  }

  /** How to read a value that reads both ways, or undefined to refuse it. */
  resolve(): T | undefined {
    if (!this.readsAmbiguous) return undefined;
    this.guesses.add(this.current);
    return this.current;
  }

  /** Call after parsing a batch. True when the batch overturned a guess that no earlier one used: parse it again. */
  reconsider(): boolean {
    if (this.guesses.size === 0 || this.guessIsSpent) return false;
    this.guessIsSpent = true;
    const overturned = this.isContradicted;
    if (overturned) this.guesses.clear();
    return overturned;
  }

  /** What the whole file showed, and whether it was read that way. */
  conclude(): { ruling: Ruling<T>; stood: boolean } {
    if (this.ruling) return { ruling: this.ruling, stood: true };
    const certain = this.hasEvidence ? !this.isMixed : this.presumesFirst;
    const stood = !this.isContradicted && (certain || this.guesses.size === 0);
    return { ruling: { choice: this.leader, certain }, stood };
  }

  private get leader(): T {
    return this.choices[this.votes[1] > this.votes[0] ? 1 : 0];
  }

  private get hasEvidence(): boolean {
    return this.votes[0] > 0 || this.votes[1] > 0;
  }

  private get isMixed(): boolean {
    return this.votes[0] > 0 && this.votes[1] > 0;
  }
}
