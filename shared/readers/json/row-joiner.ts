// Makes batches of the rows that the splitter finds. A field of the record may come after its list, so a row that
// needs one waits until the objects around it have ended.
import type { Problem } from '../../core/report.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { plural } from '../../core/wording.js';
import { checkRecordSize, type MisshapenRecord, type ReadOptions, type RecordBatch } from '../records.js';
import { FastPath } from './fast-path.js';
import { misshapenJson } from './faults.js';
import { namesIn, Parents } from './parents.js';
import { BATCH_ROWS, RecordParser } from './record-parser.js';
import type { RowPlan } from './row-plan.js';
import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, JsonScanner, OPEN_ARRAY, SPACE } from './scanner.js';
import { Spool, type Page } from './spool.js';

export class RowJoiner {
  /** How many rows have been added. */
  rowCount = 0;
  private readonly rows: Spool;
  /** By level; undefined where nothing is read. */
  private readonly byLevel: (Parents | undefined)[];
  private readonly parents: Parents[];
  /** The names of the lists that start with theirs, from the first row that each applies to. */
  private readonly headers: { firstRow: number; names: string[] }[] = [];
  private readonly openings = new WeakMap<string[], Buffer[]>();
  private readonly text = new TextBuffer();
  private readonly scanner: JsonScanner;
  private readonly parser: RecordParser;
  private readonly fastPath: FastPath;

  constructor(
    private readonly plan: RowPlan,
    private readonly options: ReadOptions,
  ) {
    const { wanted, limits, scratch } = options;
    this.rows = new Spool(scratch);
    this.byLevel = plan.levels.map((level) =>
      wanted.length === 0 || level.routes.length > 0 || level.names ? new Parents(level, options) : undefined,
    );
    this.parents = this.byLevel.filter((parents) => parents !== undefined);
    this.scanner = new JsonScanner(limits.maxJsonDepth);
    this.parser = new RecordParser(this.scanner, this.text, plan.routes, limits);
    this.fastPath = new FastPath(this.parser, this.text, limits);
  }

  reads(level: number): boolean {
    return this.byLevel[level] !== undefined;
  }

  addRow(bytes: Uint8Array, start: number, end: number, line: number, isFirstInList: boolean): void {
    // A spreadsheet's API leaves out the last cells that are empty, and so writes a blank row as [].
    const { names: namesPath, padsShortRows } = this.options.format;
    if (namesPath && padsShortRows && !isFirstInList && isEmptyArray(bytes, start, end)) return;
    if (!isFirstInList || !this.plan.hasHeaderItem) return this.rows.add(bytes, start, end, line, ++this.rowCount);
    const names = namesIn(bytes.subarray(start, end), [], line, this.options);
    if (this.headers.at(-1)?.firstRow === this.rowCount + 1) this.headers.pop();
    this.headers.push({ firstRow: this.rowCount + 1, names });
  }

  /** Call when an object that had rows ends. */
  addParent(level: number, members: TextBuffer, line: number): void {
    const parents = this.byLevel[level] as Parents;
    parents.spool.add(members.bytes, 0, members.length, line, this.rowCount);
    parents.rowsEnded = this.rowCount;
  }

  /** The rows that need wait no longer. */
  async *batches(): AsyncGenerator<RecordBatch> {
    const ready = Math.min(...this.parents.map(({ rowsEnded }) => rowsEnded));
    for (const spool of this.spools) spool.seal();
    for (let page; (page = await this.rows.take(ready));) {
      for (const parents of this.parents) await parents.advance(page);
      yield this.join(page);
    }
    for (const spool of this.spools) await spool.spill();
  }

  async discard(): Promise<void> {
    await Promise.all(this.spools.map((spool) => spool.discard()));
  }

  private get spools(): Spool[] {
    return [this.rows, ...this.parents.map(({ spool }) => spool)];
  }

  private join(page: Page): RecordBatch {
    const { parser, text, scanner } = this;
    const problems = this.parentProblems(page);
    const starts = this.load(page, problems);
    const end = text.length;
    text.byte(0);
    parser.look(end);
    parser.startBatch();
    const kept = new Int32Array(page.ends.length);
    const misshapen: MisshapenRecord[] = [];
    for (let row = 0; row < kept.length; row++) {
      const before = parser.rowCount;
      if (problems.size === 0) this.fastPath.read({ at: starts[row], line: 1 }, end, BATCH_ROWS - before, true);
      for (let at = before; at < parser.rowCount; at++) [kept[at], parser.lines[at]] = [row, page.lines[row++]];
      if (row === kept.length) break;
      const line = (scanner.line = page.lines[row]);
      if (!problems.has(row)) parser.parse(starts[row]);
      const problem = problems.get(row) ?? this.problemOfRow(starts[row]);
      if (problem) {
        parser.drop();
        const original = page.text.subarray(row === 0 ? 0 : page.ends[row - 1], page.ends[row] - 1);
        misshapen.push(misshapenJson(problem, line, Buffer.from(original).toString()));
      } else {
        kept[parser.rowCount] = row;
        parser.keep(line);
      }
    }
    const { rowCount, lines } = parser;
    const around = this.parents.flatMap((parents) => parents.columns(kept.subarray(0, rowCount)));
    return { rowCount, lines, columns: [...around, ...parser.columns()], misshapen };
  }

  private problemOfRow(start: number): Problem | undefined {
    const { problem } = this.parser;
    if (problem?.code !== 'not_an_object' || this.options.format.names) return problem;
    const remedy =
      this.text.bytes[start] === OPEN_ARRAY
        ? 'Set format.names to the path of the names of its values.'
        : 'For a list of plain values, remove format.rows and give the list a column of the type list<T>.';
    return { ...problem, message: `The item at format.rows is not an object. ${remedy}` };
  }

  private parentProblems({ ends }: Page): Map<number, Problem> {
    const problems = new Map<number, Problem>();
    for (const parents of this.parents) {
      for (let row = 0; row < ends.length; row++) {
        const { problem } = parents.of(row);
        if (problem) problems.set(row, problem);
      }
    }
    return problems;
  }

  /** Puts the rows into the parser's text, and gives their starts. */
  private load(page: Page, problems: Map<number, Problem>): number[] {
    const { text, scanner, headers } = this;
    const starts = [0, ...page.ends.subarray(0, -1)];
    text.length = 0;
    if (!this.options.format.names) {
      text.copy(page.text, 0, page.text.length);
      return starts;
    }
    const named = this.byLevel[this.plan.levels.findIndex(({ names }) => names)];
    scanner.look(Buffer.from(page.text.buffer, page.text.byteOffset, page.text.length));
    return starts.map((from, row) => {
      while (headers.length > 1 && headers[1].firstRow <= page.rowsSoFar[row]) headers.shift();
      const start = text.length;
      const names = named?.of(row).names ?? headers[0].names;
      const count = page.text[from] === OPEN_ARRAY ? this.writeNamed(from, names) : undefined;
      if (count === undefined) text.copy(page.text, from, page.ends[row]);
      else if (count > names.length || (count < names.length && !this.options.format.padsShortRows)) {
        const padding = count < names.length ? ', or set format.short_rows to pad' : '';
        const message =
          `The row has ${plural(count, 'value')}, but format.names leads to ${plural(names.length, 'name')}. ` +
          `Send one value for each name${padding}.`;
        problems.set(row, { code: 'wrong_field_count', message });
      }
      // A batch is cut by its size in the file, so long names on short rows could otherwise fill the memory.
      checkRecordSize(text.length / 16, this.options.limits, page.lines[row]);
      return start;
    });
  }

  /** Writes an array as the object that it stands for, and gives the number of its values. */
  private writeNamed(start: number, names: string[]): number {
    const { text, scanner } = this;
    const openings =
      this.openings.get(names) ??
      names.map((name, at) => Buffer.from(`${at === 0 ? '{' : ','}${JSON.stringify(name)}:`));
    this.openings.set(names, openings);
    let count = 0;
    for (let at = scanner.space(start + 1); scanner.bytes[at] !== CLOSE_ARRAY; count++) {
      const end = scanner.value(at, 1);
      if (count < openings.length) {
        text.copy(openings[count], 0, openings[count].length);
        text.copy(scanner.bytes, at, end);
      }
      at = scanner.next(end, CLOSE_ARRAY);
    }
    for (let at = count; at < openings.length; at++) {
      text.copy(openings[at], 0, openings[at].length);
      text.text('null');
    }
    text.byte(CLOSE_OBJECT);
    text.byte(COMMA);
    return count;
  }
}

function isEmptyArray(bytes: Uint8Array, start: number, end: number): boolean {
  return bytes[start] === OPEN_ARRAY && bytes.subarray(start + 1, end - 1).every((byte) => byte <= SPACE);
}
