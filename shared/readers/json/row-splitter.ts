// Follows `format.rows` through each record, and parts the rows from the objects around them. No record is ever held
// whole, so a list may be of any length.
import { BadFileError } from '../../core/errors.js';
import type { InputWindow } from '../../core/input-window.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { formatCount } from '../../core/wording.js';
import { nameMatcher } from '../names.js';
import { CellKind, type ReadOptions } from '../records.js';
import { brokenJson, checkJsonSize } from './faults.js';
import type { RowJoiner } from './row-joiner.js';
import { isSameKey, type RowPlan } from './row-plan.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  JsonFault,
  JsonScanner,
  OPEN_ARRAY,
  OPEN_OBJECT,
  stringAt,
} from './scanner.js';

/** An object or a list that has begun and not ended. */
interface Open {
  isList: boolean;
  /** The level of the object, or of the list's elements. Rows lie below the last level. */
  level: number;
  line: number;
  isEmpty: boolean;
  hasKey: boolean;
  rowsBefore: number;
}

/** What a record has shown: its list, null in place of it, another key that the contract names, or none of these. */
type Sign = 'list' | 'null' | 'column' | undefined;

export class RowSplitter {
  /** The first byte of the window that is still needed. */
  at = 0;
  /** How many records had no rows. */
  emptyRecords = 0;
  private firstEmptyLine = 0;
  /** The line of the first record that lacks the list, and of the first that nothing shows to be of this feed. */
  private readonly doubtful: { lacking?: number; strange?: number } = {};
  private sign: Sign;
  private layout: 'unknown' | 'lines' | 'free' = 'unknown';
  private readonly stack: Open[] = [];
  private readonly scanner: JsonScanner;
  /** For each level that is read, the members of its open object but for the one that leads to the rows. */
  private readonly members: (TextBuffer | undefined)[];
  private readonly keyLengths: number[];
  private readonly matchers: ReturnType<typeof nameMatcher>[];

  constructor(
    private readonly window: InputWindow,
    private readonly plan: RowPlan,
    private readonly joiner: RowJoiner,
    private readonly options: ReadOptions,
  ) {
    this.scanner = new JsonScanner(options.limits.maxJsonDepth);
    this.members = plan.levels.map((_, level) => (joiner.reads(level) ? new TextBuffer() : undefined));
    this.keyLengths = plan.levels.map(({ key }) => Buffer.byteLength(key) + 2);
    this.matchers = plan.levels.map(({ routes }) => nameMatcher(routes));
  }

  /** The line at `at`. */
  get line(): number {
    return this.scanner.line;
  }

  /** Reads as far as the window goes. A step that runs off its end changes nothing, and is taken again. */
  read(): void {
    const { scanner, window, stack } = this;
    scanner.look(window.text.bytes);
    for (this.at = 0; ;) {
      const start = (this.at = scanner.space(this.at));
      const { line } = scanner;
      if (start === window.end && (!window.final || stack.length === 0)) return;
      try {
        this.at = this.step(start);
        checkJsonSize(this.at - start, this.options.limits, line);
      } catch (error) {
        if (!(error instanceof JsonFault)) throw error;
        // A line of JSON Lines that is cut short shows its fault only on a later one.
        const place = this.layout === 'lines' && stack.at(0)?.isList === false ? stack[0].line : error.line;
        if (error.at < window.end || window.final) throw brokenJson(error, scanner.bytes, window.end, place);
        scanner.line = line;
        return checkJsonSize(window.end - start, this.options.limits, line);
      }
    }
  }

  /** A file with no rows at all must show that it is no error reply. */
  finish(): void {
    const { lacking, strange } = this.doubtful;
    const line = this.options.mayRemoveRows ? lacking : strange;
    if (this.joiner.rowCount === 0 && line !== undefined) throw this.notFound(line);
    const count = this.emptyRecords;
    if (count === 0) return;
    const subject = count === 1 ? '1 record has' : `${formatCount(count)} records have`;
    const message = `${subject} no rows at ${this.path}, so nothing of ${count === 1 ? 'it' : 'them'} is loaded.`;
    this.options.warn({ code: 'records_without_rows', line: this.firstEmptyLine, message });
  }

  private get path(): string {
    return this.plan.levels.map(({ key }) => key).join('.');
  }

  private step(start: number): number {
    const { scanner, stack } = this;
    if (stack.length === 0) return scanner.bytes[start] === OPEN_ARRAY ? this.open(start, 0) : this.element(start, 0);
    const top = stack[stack.length - 1];
    const closer = top.isList ? CLOSE_ARRAY : CLOSE_OBJECT;
    const at = top.isEmpty ? start : scanner.next(start, closer);
    if (scanner.bytes[at] === closer) return this.close(top, at);
    const end = top.isList ? this.element(at, top.level) : this.member(at, top);
    top.isEmpty = false;
    return end;
  }

  private element(at: number, level: number): number {
    const { scanner } = this;
    const { bytes, line } = scanner;
    if (level === this.plan.levels.length) {
      if (this.stack.length === 0) throw notAnArray(line);
      const end = this.whole(at, 0);
      this.joiner.addRow(bytes, at, end, line, this.stack[this.stack.length - 1].isEmpty);
      return end;
    }
    if (bytes[at] === OPEN_OBJECT) return this.open(at, level);
    if (bytes[at] === OPEN_ARRAY) throw this.notFound(line);
    const end = this.whole(at, 0);
    if (scanner.kind !== CellKind.Null) throw this.notFound(line);
    // Kafka Connect writes a tombstone as null.
    if (level === 0) this.countEmpty(line);
    return end;
  }

  private member(at: number, object: Open): number {
    const { scanner } = this;
    const { level } = object;
    const keyEnd = scanner.key(at);
    const mayMatch = keyEnd - at === this.keyLengths[level] || scanner.escaped;
    const value = scanner.colon(keyEnd);
    if (mayMatch && isSameKey(stringAt(scanner.bytes, at, keyEnd), this.plan.levels[level].key)) {
      const end = this.follow(value, object);
      object.hasKey = true;
      return end;
    }
    // The wrapping does not count towards the depth of the rows.
    const end = this.whole(value, -1);
    const members = this.members[level];
    if (!members) return end;
    if (members.length > 1) members.byte(COMMA);
    members.copy(scanner.bytes, at, end);
    checkJsonSize(members.length, this.options.limits, object.line);
    return end;
  }

  private follow(at: number, { level, hasKey, line }: Open): number {
    const { scanner, plan } = this;
    if (hasKey) {
      const message = `The record has the key "${plan.levels[level].key}" twice, so it is unclear where its rows are. Fix the export that wrote it.`;
      throw new BadFileError('json_envelope', message, { line: scanner.line });
    }
    const isLast = level === plan.levels.length - 1;
    const byte = scanner.bytes[at];
    if (byte === OPEN_ARRAY || (byte === OPEN_OBJECT && !isLast)) return this.open(at, level + 1);
    if (byte === OPEN_OBJECT) throw this.notFound(line, 'an object in place of the list');
    const end = this.whole(at, 0);
    if (scanner.kind !== CellKind.Null) throw this.notFound(line, 'a single value in place of the list');
    if (isLast && this.sign !== 'list') this.sign = 'null';
    return end;
  }

  /** A number at the end of the window may go on in the next. */
  private whole(at: number, depth: number): number {
    const end = this.scanner.value(at, depth);
    if (end === this.window.end && !this.window.final) this.scanner.fail(end, 'more input');
    return end;
  }

  private open(at: number, level: number): number {
    const { bytes, line } = this.scanner;
    const isList = bytes[at] === OPEN_ARRAY;
    this.stack.push({ isList, level, line, isEmpty: true, hasKey: false, rowsBefore: this.joiner.rowCount });
    if (isList) return at + 1;
    if (level === 0) this.sign = undefined;
    const members = this.members[level];
    if (members) {
      members.length = 0;
      members.byte(OPEN_OBJECT);
    }
    return at + 1;
  }

  private close({ isList, level, line, isEmpty, rowsBefore }: Open, at: number): number {
    this.stack.pop();
    if (isList) {
      if (isEmpty || level === this.plan.levels.length) this.sign = 'list';
      return at + 1;
    }
    const hasRows = this.joiner.rowCount > rowsBefore;
    const members = this.members[level];
    members?.byte(CLOSE_OBJECT);
    if (members && hasRows) this.joiner.addParent(level, members, line);
    else if (members && this.sign === undefined && this.hasColumn(members, level)) this.sign = 'column';
    if (level > 0) return at + 1;
    if (this.layout !== 'free') this.layout = line === this.scanner.line ? 'lines' : 'free';
    if (!hasRows) this.judgeEmpty(line);
    return at + 1;
  }

  private hasColumn(members: TextBuffer, level: number): boolean {
    // The answer would change nothing, and matching names is slow.
    if (!this.options.mayRemoveRows && this.joiner.rowCount > 0) return true;
    const scanner = new JsonScanner(Infinity);
    scanner.look(members.bytes);
    const keys = scanner.keysOf(0, 0).slice(0, this.options.limits.maxColumns);
    const names = keys.map(([start, end]) => stringAt(members.bytes, start, end));
    return this.matchers[level](names).wanted.some((index) => index >= 0);
  }

  /** An error reply among the pages of a full export would take the rows of its page out of the table. */
  private judgeEmpty(line: number): void {
    const { sign, doubtful } = this;
    if (sign === undefined && this.options.mayRemoveRows) throw this.notFound(line);
    if (sign !== 'list') doubtful.lacking ??= line;
    if (sign !== 'list' && sign !== 'column') doubtful.strange ??= line;
    this.countEmpty(line);
  }

  private countEmpty(line: number): void {
    if (this.emptyRecords++ === 0) this.firstEmptyLine = line;
  }

  private notFound(line: number, found = 'no list'): BadFileError {
    const message =
      `The record has ${found} at ${this.path}, where format.rows says that its rows are. It may be an error ` +
      'reply: ask for the file again, or correct format.rows, whose path starts inside the record or the root element.';
    return new BadFileError('rows_not_found', message, { line });
  }
}

/** With `format.names` and no `format.rows`, the document itself is the list. */
function notAnArray(line: number): BadFileError {
  const message =
    'The file is not an array that starts with the names, as format.names says. It may be an error reply: ask for ' +
    'the file again, or set format.rows to the path of the array.';
  return new BadFileError('rows_not_found', message, { line });
}
