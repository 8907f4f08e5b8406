import { BadFileError } from '../../core/errors.js';
import type { InputWindow } from '../../core/input-window.js';
import type { Problem } from '../../core/report.js';
import { checkColumnCount } from '../header.js';
import type { MisshapenRecord, ReadOptions, RecordBatch } from '../records.js';
import {
  findRecordList,
  readOutline,
  recordLists,
  SEND_BARE_RECORDS,
  severalLists,
  type ListMember,
  type Outline,
} from './envelope.js';
import { FastPath } from './fast-path.js';
import { brokenJson, causeOf, checkJsonSize, misshapenJson } from './faults.js';
import { BATCH_ROWS, RecordParser } from './record-parser.js';
import { routesOf, type Route } from './routes.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  CR,
  JsonFault,
  JsonScanner,
  LF,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
  TAB,
} from './scanner.js';

/** What comes next. In a `sequence`, objects follow each other with no array around them, as in JSON Lines. */
type Place = 'start' | 'sequence' | 'first-element' | 'element' | 'separator' | 'next-array' | 'envelope-end';

const UNNAMED_FIRST_ROW: Problem = {
  code: 'not_an_object',
  message:
    'The record is not a JSON object. If this array names the values of those after it, set format.names to "0".',
};

/**
 * Finds the records in a file, whichever way it lays them out. It moves in steps: one that runs off the end of the
 * window changes nothing, and is taken again when there is more input.
 */
export class Layout {
  /** The first byte of the window that is still needed. */
  at = 0;
  private place: Place = 'start';
  private envelopeKey: string | undefined;
  /** Once records span lines, the end of a broken one cannot be found. */
  private spansLines = false;
  private misshapen: MisshapenRecord[] = [];
  private readonly routes: Route[];
  private readonly scanner: JsonScanner;
  private readonly parser: RecordParser;
  private readonly fastPath: FastPath;

  /** `routes` come with records that another reader wrote, which are known to be a sequence. */
  constructor(
    private readonly window: InputWindow,
    private readonly options: ReadOptions,
    routes?: Route[],
  ) {
    if (routes) this.place = 'sequence';
    this.routes = routes ?? routesOf(options.wanted);
    this.scanner = new JsonScanner(options.limits.maxJsonDepth);
    this.parser = new RecordParser(this.scanner, window.text, this.routes, options.limits);
    this.fastPath = new FastPath(this.parser, window.text, options.limits);
  }

  /** The line at `at`. */
  get line(): number {
    return this.scanner.line;
  }

  /** Follows the window, which has moved on to `at`. */
  restart(): void {
    this.at = 0;
    this.parser.look(this.window.end);
  }

  /** The next batch; `isFull` when the window may hold another. */
  read(): { batch: RecordBatch; isFull: boolean } {
    const { parser } = this;
    parser.startBatch();
    this.misshapen = [];
    let isFull = true;
    while (isFull && this.room > 0) {
      if (this.place === 'sequence' || this.place === 'element') this.readFast();
      if (this.room > 0) isFull = this.tryStep();
    }
    const { rowCount, lines } = parser;
    const guessedList = this.envelopeKey;
    return { batch: { rowCount, lines, columns: parser.columns(), misshapen: this.misshapen, guessedList }, isFull };
  }

  private get room(): number {
    return BATCH_ROWS - this.parser.rowCount - this.misshapen.length;
  }

  private readFast(): void {
    const from = { at: this.at, line: this.scanner.line };
    const to = this.fastPath.read(from, this.window.end, this.room, this.place === 'element');
    this.at = to.at;
    this.scanner.line = to.line;
  }

  private tryStep(): boolean {
    const { scanner, window } = this;
    const start = (this.at = scanner.space(this.at));
    const { line } = scanner;
    if (start === window.end && (!window.final || this.mayEnd())) return false;
    try {
      this.at = this.step(start, line);
      return true;
    } catch (error) {
      if (!(error instanceof JsonFault)) throw error;
      this.parser.drop();
      scanner.line = line;
      const isCutByWindow = error.at >= window.end && !window.final;
      if (!isCutByWindow && this.recover(start, error)) return true;
      this.checkSize(window.end - start, line);
      return false;
    }
  }

  private mayEnd(): boolean {
    return this.place === 'start' || this.place === 'sequence' || this.place === 'next-array';
  }

  private step(at: number, line: number): number {
    const { scanner } = this;
    const byte = scanner.bytes[at];
    switch (this.place) {
      case 'sequence':
        return this.record(at, line);
      case 'first-element':
      case 'element': {
        if (byte === CLOSE_ARRAY && this.place === 'first-element') return this.closeArray(at);
        return this.moveTo('separator', this.record(at, line));
      }
      case 'separator':
        if (byte === COMMA) return this.moveTo('element', at + 1);
        return byte === CLOSE_ARRAY ? this.closeArray(at) : scanner.fail(at, 'a comma or ]');
      case 'next-array':
        return byte === OPEN_ARRAY ? this.moveTo('first-element', at + 1) : scanner.fail(at, 'nothing after the array');
      case 'envelope-end':
        return this.closeEnvelope(at);
      case 'start':
        return this.open(at, line);
    }
  }

  private moveTo(place: Place, at: number): number {
    this.place = place;
    return at;
  }

  private closeArray(at: number): number {
    return this.moveTo(this.envelopeKey === undefined ? 'next-array' : 'envelope-end', at + 1);
  }

  private open(at: number, line: number): number {
    const { scanner, envelopeKey } = this;
    if (scanner.bytes[at] === OPEN_ARRAY && envelopeKey === undefined) return this.moveTo('first-element', at + 1);
    const list = scanner.bytes[at] === OPEN_OBJECT ? this.probe(at, line) : undefined;
    scanner.line = list?.line ?? line;
    if (envelopeKey !== undefined && list?.key !== envelopeKey) {
      const message = `Something else follows the records under "${envelopeKey}". ${SEND_BARE_RECORDS}`;
      throw new BadFileError('json_envelope', message, { line });
    }
    if (!list) return this.moveTo('sequence', at);
    if (envelopeKey === undefined) {
      const message = `Read the records under "${list.key}", and skipped the keys beside it.`;
      this.options.warn({ code: 'json_envelope', line: list.line, message });
    }
    this.envelopeKey = list.key;
    return this.moveTo('first-element', list.start + 1);
  }

  /** Judges an object whole, or by its beginning when it is broken or too large to be a record. */
  private probe(at: number, line: number): ListMember | undefined {
    const { scanner, window } = this;
    const outline: Outline = { keys: [], lists: [] };
    let isOnlyValue: boolean;
    try {
      const after = scanner.space(readOutline(scanner, scanner.space(at + 1), outline));
      this.needByte(after);
      isOnlyValue = after === window.end;
    } catch (error) {
      if (!(error instanceof JsonFault)) throw error;
      const isCut = error.at >= window.end;
      if (isCut && !window.final && window.end - at <= this.options.limits.maxRecordBytes) throw error;
      isOnlyValue = isCut;
    }
    // Checked first, because matching the names takes many times their size in memory.
    checkColumnCount(outline.keys.length, this.options.limits, line);
    if (this.options.keepsLists && outline.keys.some((key) => /^_?id$/i.test(key))) return undefined;
    return findRecordList(outline, this.routes, isOnlyValue);
  }

  private closeEnvelope(at: number): number {
    const outline: Outline = { keys: [], lists: [] };
    const end = readOutline(this.scanner, this.scanner.next(at, CLOSE_OBJECT), outline);
    const [rival] = recordLists(outline, this.routes);
    if (rival) throw severalLists(this.envelopeKey ?? '', rival);
    return this.moveTo('start', end);
  }

  private record(start: number, line: number): number {
    const { parser, scanner } = this;
    const end = parser.parse(start);
    this.checkSize(end - start, line);
    if (this.place === 'sequence') {
      this.checkRestOfLine(end);
      if (scanner.line > line) this.spansLines = true;
    } else this.needByte(end);
    if (parser.problem) {
      parser.drop();
      const mayBeNames = this.place === 'first-element' && scanner.bytes[start] === OPEN_ARRAY;
      this.reject(mayBeNames ? UNNAMED_FIRST_ROW : parser.problem, line, start, end);
    } else parser.keep(line);
    return end;
  }

  /** Only another object may follow on the line, as some streams write no line breaks. */
  private checkRestOfLine(end: number): void {
    const { bytes } = this.scanner;
    let at = end;
    while (bytes[at] === SPACE || bytes[at] === TAB) at++;
    if (bytes[at] === LF || bytes[at] === CR || (bytes[at] === OPEN_OBJECT && bytes[end - 1] === CLOSE_OBJECT)) return;
    if (at < this.window.end || !this.window.final) this.scanner.fail(at, 'the end of the line');
  }

  private needByte(at: number): void {
    if (at === this.window.end && !this.window.final) this.scanner.fail(at, 'more input');
  }

  /** Rejects a broken line and moves past it, or refuses the file. False when more input is needed to tell. */
  private recover(start: number, fault: JsonFault): boolean {
    const { scanner, window } = this;
    const { bytes, line } = scanner;
    if (this.place !== 'sequence' || this.spansLines) throw this.broken(fault);
    let end = start;
    while (end < window.end && bytes[end] !== LF && bytes[end] !== CR) end++;
    if (end === window.end && !window.final) return false;
    this.checkSize(end - start, line);
    const goesOnBelow = fault.at > end && bytes[scanner.space(end)] === QUOTE;
    scanner.line = line;
    // In both cases the file is refused, because one rejected line could hide any number of records.
    if (goesOnBelow || bytes.subarray(start, end).includes('}{')) throw this.broken(fault);
    const cause = fault.at > end ? 'it ends before the record does' : causeOf(fault, bytes, window.end);
    const message = `The line is not valid JSON: ${cause}. Send one whole JSON object on each line.`;
    this.reject({ code: 'invalid_json', message }, line, start, end);
    this.at = end;
    return true;
  }

  private reject(problem: Problem, line: number, start: number, end: number): void {
    this.misshapen.push(misshapenJson(problem, line, this.scanner.bytes.toString('utf8', start, end)));
  }

  private broken(fault: JsonFault): BadFileError {
    return brokenJson(fault, this.scanner.bytes, this.window.end);
  }

  private checkSize(size: number, line: number): void {
    checkJsonSize(size, this.options.limits, line);
  }
}
