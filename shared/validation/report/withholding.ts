// Decides what reports and rejected rows may quote of a file, whatever its format. Where a dataset has personal data,
// a value is quoted only if it is known not to be such data.
import type { Contract, ContractColumn } from '../../contract/model.js';
import { hasProtectedColumns } from '../../contract/protection.js';
import { normalizeName } from '../../core/names.js';
import { Pattern } from '../../core/pattern.js';
import type { Problem } from '../../core/report.js';
import { CellKind, type CellColumn, type RecordBatch } from '../../readers/records.js';
import type { ErasedRows } from '../personal/erased-rows.js';
import { cellText } from '../values/cells.js';
import type { CheckedColumn } from '../values/column-parser.js';

export const WITHHELD = '(withheld)';

/** These quote the names of sheets, members and secrets, and nothing from a record. */
const QUOTES_NO_RECORD = /sheet|member|secret|signature|^wrong_key$/;
/** What the messages' own remedies quote. */
const OWN_QUOTATIONS = /^([.,']|\\\\|---|true|)$|^lakegate /;
/** Not an address, nor a number that could identify someone. */
const LIKE_A_NAME = /^(?!.*\d{5})[\p{L}_][\p{L}\p{M}\d _()/%$#-]*$/u;
/** Shorter text would be found by chance in the message's own words. */
const MIN_UNQUOTED_LENGTH = 4;

/** Takes out of messages whatever a file may have put there. */
export class Redactor {
  private readonly known = new Set<string>();

  /** The contract's own words stay. */
  constructor(contract: Contract) {
    JSON.stringify(contract, (_, value: unknown) => (typeof value === 'string' && this.known.add(value), value));
  }

  knows(name: string): boolean {
    return this.known.has(name);
  }

  trust(name: string): void {
    this.known.add(name);
  }

  problem({ value, column, ...problem }: Problem): Problem {
    const isName = (name: string): boolean => this.known.has(name) || /^field \d+$/.test(name);
    const isNamed = column === undefined || isName(column) || column.split(', ').every(isName);
    let { message } = problem;
    for (const text of [value, isNamed ? undefined : column]) {
      if (!text) continue;
      message = message.replaceAll(JSON.stringify(text), WITHHELD).replaceAll(`"${text}"`, WITHHELD);
      if (text.length >= MIN_UNQUOTED_LENGTH && !this.known.has(text)) message = message.replaceAll(text, WITHHELD);
    }
    if (!QUOTES_NO_RECORD.test(problem.code)) message = this.message(message);
    // Its message gives the column's new name, which is made from the file's.
    if (!isNamed && problem.code === 'column_added') message = `The column ${WITHHELD} is added to the table.`;
    return { ...problem, column: isNamed ? column : undefined, message };
  }

  /** A value can hold quotes of its own, so unless every quotation is known, all goes from the first to the last. */
  message(text: string): string {
    const pieces = text.split('"');
    const isHarmless = (piece: string, at: number): boolean =>
      at % 2 === 0 || this.known.has(piece) || OWN_QUOTATIONS.test(piece);
    return pieces.length % 2 === 1 && pieces.every(isHarmless) ? text : pieces[0] + WITHHELD + pieces.at(-1);
  }
}

/** Whether one row's cell in this column may be quoted. */
export type Shows = (cells: CellColumn) => boolean;

/** What may be stored of one batch's rejected rows. */
export interface Veil {
  /** Whether the column is stored with them at all. */
  keeps(cells: CellColumn): boolean;
  /** Whether its name may be, too. */
  showsName(cells: CellColumn): boolean;
  /** Gives a test of the row's cells. */
  showsIn(row: number, problems: Problem[]): Shows;
  /** Whether the fields of a record that fits no columns may be. */
  showsMisshapen: boolean;
  /** The problem of a row, given that row's test. With none, nothing of the row is shown. */
  problem(problem: Problem, shows?: Shows): Problem;
}

export class Withholding {
  private readonly redactor: Redactor | undefined;
  /** Those that are read from the file, by `CellColumn.wanted`. */
  private readonly wanted: ContractColumn[];
  private readonly isProtected: boolean;
  private readonly patterns: Pattern[];
  private hasTrueNames = false;

  constructor(
    private readonly contract: Contract,
    private readonly erased: ErasedRows | undefined,
    private readonly waiveQuality: boolean,
  ) {
    this.wanted = contract.columns.filter(({ from }) => from === undefined);
    this.isProtected = hasProtectedColumns(contract);
    this.patterns = contract.columns.flatMap(({ protect, pattern }) =>
      protect && pattern ? new Pattern(pattern) : [],
    );
    this.redactor = this.isProtected || erased ? new Redactor(contract) : undefined;
  }

  /** Call first for each batch. A header that is missing, or has run into the first row, has values for names. */
  meet({ columns, rowCount }: RecordBatch): void {
    if (!this.redactor) return;
    const named = columns.filter(({ name, wanted }) => wanted >= 0 && isNameOf(this.wanted[wanted], name));
    const isByPosition = this.contract.format.headerRows === 0 || this.contract.format.type === 'fixed';
    this.hasTrueNames =
      isByPosition || 2 * named.length >= this.wanted.filter(({ mayBeAbsent }) => !mayBeAbsent).length;
    const others = this.hasTrueNames && rowCount > 0 ? columns.filter(({ name }) => LIKE_A_NAME.test(name)) : [];
    for (const { name } of [...named, ...others]) this.redactor.trust(name);
  }

  /** For a warning, or a problem of the whole file. */
  problem(problem: Problem): Problem {
    return this.redactor?.problem(problem) ?? problem;
  }

  /** `columns` are the contract's, in order, and `rows` the rejected ones. Undefined when nothing is kept back. */
  async veil(batch: RecordBatch, columns: CheckedColumn[], rows: number[]): Promise<Veil | undefined> {
    const ignores = this.contract.newColumns === 'ignore';
    if (!this.redactor && !ignores) return undefined;
    const alike = await this.lookalikes(batch, rows);
    const isLeftOut = (cells: CellColumn): boolean => cells.wanted < 0 && !cells.isRecordType;
    const cellsOf = (name: string): CellColumn | undefined =>
      batch.columns.find(({ wanted }) => wanted >= 0 && this.wanted[wanted].name === name);
    return {
      keeps: (cells) => !(ignores && isLeftOut(cells)),
      showsName: ({ name }) => this.redactor?.knows(name) ?? true,
      showsIn: (row, problems) => {
        const shows = this.redactor ? this.showsIn(batch, columns, row, problems) : () => true;
        return (cells) => shows(cells) && !alike.get(cells)?.has(row);
      },
      showsMisshapen: !this.redactor && batch.isGrid === true && !batch.columns.some(isLeftOut),
      problem: (problem, shows) => {
        if (!this.redactor) return shows ? problem : { ...problem, value: undefined };
        const cells = problem.column?.split(', ').map(cellsOf);
        return shows && cells?.every((each) => each && shows(each)) ? problem : this.redactor.problem(problem);
      },
    };
  }

  /** By column, the rows whose cell would pass for a protected value, as one may when two rows have run together. */
  private async lookalikes({ columns }: RecordBatch, rows: number[]): Promise<Map<CellColumn, Set<number>>> {
    const found = new Map<CellColumn, Set<number>>();
    for (const cells of rows.length > 0 && this.patterns.length > 0 ? columns : []) {
      const matches: Uint8Array[] = [];
      for (const pattern of this.patterns) {
        // What cannot be told in time is withheld.
        matches.push(
          await pattern
            .matches(rows.length, (at) => cellText(cells, rows[at]))
            .catch(() => new Uint8Array(rows.length).fill(1)),
        );
      }
      found.set(cells, new Set(rows.filter((_, at) => matches.some((flags) => flags[at] === 1))));
    }
    return found;
  }

  private showsIn(batch: RecordBatch, columns: CheckedColumn[], row: number, problems: Problem[]): Shows {
    const isPlaced = (column: ContractColumn, at: number): boolean =>
      this.isInPlace(column, columns[at], row, problems);
    const isClear =
      this.hasTrueNames &&
      !(this.erased && batch.columns.some((cells) => this.erased?.isNamed(cellText(cells, row)))) &&
      (!batch.isGrid || this.contract.columns.every(isPlaced));
    // A column that the contract does not name may be a protected one under a new name, and an object may hold one.
    return ({ wanted, kinds }) =>
      isClear &&
      (kinds?.[row] !== CellKind.Nested || !this.isProtected) &&
      (wanted < 0 ? !this.isProtected : this.wanted[wanted].protect === undefined);
  }

  /**
   * Where fields go by their order, a rejected row may be one whose fields have shifted. A protected value is known to
   * be in its own field only if that field has passed a check which other text would fail.
   */
  private isInPlace(
    column: ContractColumn,
    { cells, vector }: CheckedColumn,
    row: number,
    problems: Problem[],
  ): boolean {
    if (!column.protect) return true;
    if (!cells) return column.mayBeAbsent;
    const isChecked = column.type.kind !== 'string' || (column.pattern !== undefined && !this.waiveQuality);
    const hasFailed = problems.some((problem) => problem.column === column.name && problem.code !== 'unique');
    return isChecked && vector.valid?.[row] !== 0 && !hasFailed;
  }
}

function isNameOf({ name, renamedFrom = name, aliases, path }: ContractColumn, found: string): boolean {
  const spellings = [name, renamedFrom, ...aliases, ...(path ? [path[0], path.join('.')] : [])];
  return spellings.some((spelling) => normalizeName(spelling) === normalizeName(found));
}
