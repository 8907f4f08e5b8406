import type { Problem } from '../../core/report.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { checkColumnCount } from '../header.js';
import { CellKind, type CellColumn, type ReadOptions } from '../records.js';
import { isSpelt, KeyTable, type Slot, type Spelling } from './keys.js';
import type { Route } from './routes.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  OPEN_ARRAY,
  OPEN_OBJECT,
  BACKSLASH,
  hexValue,
  QUOTE,
  SPACE,
  type JsonScanner,
} from './scanner.js';

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity/g;

export const BATCH_ROWS = 4096;

export interface Cells {
  name: string;
  wanted: number[];
  /** 0 until a record that has the key is kept: a rejected record adds no column. */
  firstLine: number;
  /** The number of the last record that gave it a value or a null. */
  setIn: number;
  starts: Int32Array;
  ends: Int32Array;
  kinds: Uint8Array;
}

/** Reads records into the rows of a batch. A parsed record counts only once it is kept; otherwise it must be dropped. */
export class RecordParser {
  rowCount = 0;
  readonly lines = new Float64Array(BATCH_ROWS);
  /** Why the last record, though valid JSON, cannot be a row. */
  problem: Problem | undefined;
  private readonly keys: KeyTable<Cells>;
  private readonly shown: Cells[] = [];
  private unshown: Cells[] = [];
  private record = 0;
  private end = 0;

  /** `text` begins with the scanner's bytes, and takes the values that have to be rewritten. */
  constructor(
    private readonly scanner: JsonScanner,
    private readonly text: TextBuffer,
    routes: Route[],
    private readonly limits: ReadOptions['limits'],
  ) {
    this.keys = new KeyTable(routes, (name, wanted) => this.openCells(name, wanted));
  }

  /** Points the parser and its scanner at the first `end` bytes of the text. */
  look(end: number): void {
    this.scanner.look(this.text.bytes);
    this.end = end;
  }

  parse(start: number): number {
    this.record++;
    this.problem = undefined;
    if (this.scanner.bytes[start] === OPEN_OBJECT) return this.object(start, this.keys, 1);
    const message = 'The record is not a JSON object. Send each record as {"column": value, ...}.';
    this.problem = { code: 'not_an_object', message };
    return this.scanner.value(start, 0);
  }

  keep(line: number): void {
    this.lines[this.rowCount++] = line;
    if (this.unshown.length === 0) return;
    for (const cells of this.unshown) {
      if (cells.setIn !== this.record) continue;
      cells.firstLine = line;
      this.shown.push(cells);
    }
    this.unshown = this.unshown.filter((cells) => cells.firstLine === 0);
  }

  drop(): void {
    this.clear(this.rowCount, this.rowCount + 1);
  }

  columns(): CellColumn[] {
    const { bytes } = this.text;
    return this.shown.flatMap(({ name, wanted, firstLine, starts, ends, kinds }) =>
      wanted.map((index) => ({ name, wanted: index, firstLine, bytes, starts, ends, kinds, errorCause: 'path' })),
    );
  }

  /** The spellings of the keys that go whole into a column which a kept record has shown, with its cells. */
  plainKeys(): [Uint8Array, Cells][] {
    return this.keys
      .allSpellings()
      .flatMap(({ text, slot: { cells, below } }) => (cells && cells.firstLine > 0 && !below ? [[text, cells]] : []));
  }

  startBatch(): void {
    this.clear(0, this.rowCount);
    this.rowCount = 0;
  }

  private clear(from: number, to: number): void {
    for (const { starts, ends, kinds } of [...this.shown, ...this.unshown]) {
      starts.fill(0, from, to);
      ends.fill(0, from, to);
      kinds.fill(CellKind.Null, from, to);
    }
  }

  private openCells(name: string, wanted: number[]): Cells {
    checkColumnCount(this.shown.length + this.unshown.length + 1, this.limits, this.scanner.line);
    const [starts, ends] = [new Int32Array(BATCH_ROWS), new Int32Array(BATCH_ROWS)];
    const kinds = new Uint8Array(BATCH_ROWS).fill(CellKind.Null);
    const cells = { name, wanted, firstLine: 0, setIn: 0, starts, ends, kinds };
    this.unshown.push(cells);
    return cells;
  }

  private object(start: number, keys: KeyTable<Cells>, depth: number): number {
    const { scanner } = this;
    const { bytes, view, line } = scanner;
    scanner.checkDepth(depth);
    let previous: Spelling<Cells> | undefined;
    let at = scanner.space(start + 1);
    while (bytes[at] !== CLOSE_OBJECT) {
      let key = previous ? previous.next : keys.first;
      if (!key || at + key.length > this.end || !isSpelt(key, view, at)) {
        key = this.lookUp(keys, at, start, line, depth);
        if (previous) previous.next = key;
        else keys.first = key;
      }
      previous = key;
      at = scanner.next(this.member(scanner.colon(at + key.length), key.slot, depth), CLOSE_OBJECT);
    }
    return at + 1;
  }

  private lookUp(keys: KeyTable<Cells>, at: number, object: number, line: number, depth: number): Spelling<Cells> {
    const { scanner } = this;
    const { view } = scanner;
    const end = scanner.key(at);
    const known = keys.find(view, at, end);
    if (known) return known;
    const lineOfKey = scanner.line;
    scanner.line = line;
    const spans = scanner.keysOf(object, depth);
    if (depth === 1) checkColumnCount(spans.length, this.limits, line);
    scanner.line = line;
    keys.learn(scanner.bytes, view, spans);
    scanner.line = lineOfKey;
    return keys.find(view, at, end) as Spelling<Cells>;
  }

  private member(start: number, slot: Slot<Cells>, depth: number): number {
    const { cells, below } = slot;
    if (slot.seenIn === this.record && (cells ?? below)) this.rejectRepeat(slot.name);
    slot.seenIn = this.record;
    const { nonFiniteCount } = this.scanner;
    const end = below ? this.descend(start, below, depth, cells !== undefined) : this.scanner.value(start, depth);
    if (!cells) return end;
    if (this.scanner.nonFiniteCount === nonFiniteCount || this.scanner.kind !== CellKind.Nested)
      this.store(cells, start, end);
    else this.storeWithWords(cells, start, end);
    return end;
  }

  /** A nested cell must be valid JSON, so a bare NaN or Infinity in it becomes a string. */
  private storeWithWords(cells: Cells, start: number, end: number): void {
    const json = this.scanner.bytes.toString('utf8', start, end);
    const quoted = Buffer.from(
      json.replace(STRING_OR_NON_FINITE, (found) => (found.startsWith('"') ? found : `"${found}"`)),
    );
    const from = this.text.length;
    writeCompact(quoted, 0, quoted.length, this.text);
    this.set(cells, CellKind.Nested, from, this.text.length);
  }

  private store(cells: Cells, start: number, end: number): void {
    const { kind, escaped } = this.scanner;
    if (kind === CellKind.Text && !escaped) this.set(cells, kind, start + 1, end - 1);
    else if (kind === CellKind.Text || kind === CellKind.Nested) this.rewrite(cells, start, end);
    else this.set(cells, kind, start, kind === CellKind.Null ? start : end);
  }

  private rewrite(cells: Cells, start: number, end: number): void {
    const { bytes, kind } = this.scanner;
    const from = this.text.length;
    if (kind === CellKind.Nested) {
      writeCompact(bytes, start, end, this.text);
    } else if (!writeUnescaped(bytes, start + 1, end - 1, this.text)) {
      const message = 'The text has half of a \\u surrogate pair, which is no character. Fix the export that cut it.';
      this.problem ??= { code: 'invalid_text', column: cells.name, message };
    }
    this.set(cells, kind, from, this.text.length);
  }

  private set(cells: Cells, kind: number, start: number, end: number): void {
    const row = this.rowCount;
    cells.setIn = this.record;
    cells.kinds[row] = kind;
    cells.starts[row] = start;
    cells.ends[row] = end;
  }

  /** Follows the paths into a value. A value that they cannot enter, and no column keeps, must not pass as null. */
  private descend(start: number, keys: KeyTable<Cells>, depth: number, isKept: boolean): number {
    const { scanner } = this;
    const byte = scanner.bytes[start];
    if (byte === OPEN_OBJECT || (byte === OPEN_ARRAY && keys.elements.size > 0)) {
      const end = byte === OPEN_OBJECT ? this.object(start, keys, depth + 1) : this.list(start, keys, depth + 1);
      scanner.kind = CellKind.Nested;
      return end;
    }
    const end = scanner.value(start, depth);
    // Some exporters write "" or [] for an object that is absent.
    const isEmpty = scanner.kind === CellKind.Null || (end - start === 2 && scanner.kind !== CellKind.Number);
    if (isEmpty || isKept) this.setBelow(keys, CellKind.Null, start, start);
    else this.setBelow(keys, CellKind.Error, start, end);
    return end;
  }

  private list(start: number, keys: KeyTable<Cells>, depth: number): number {
    const { scanner } = this;
    scanner.checkDepth(depth);
    this.setBelow(keys, CellKind.Null, start, start);
    let at = scanner.space(start + 1);
    for (let index = 0; scanner.bytes[at] !== CLOSE_ARRAY; index++) {
      const slot = keys.elements.get(index);
      at = scanner.next(slot ? this.member(at, slot, depth) : scanner.value(at, depth), CLOSE_ARRAY);
    }
    return at + 1;
  }

  private setBelow(keys: KeyTable<Cells>, kind: number, start: number, end: number): void {
    for (const { cells, below } of keys.allSlots()) {
      if (cells) this.set(cells, kind, start, end);
      if (below) this.setBelow(below, kind, start, end);
    }
  }

  private rejectRepeat(column: string): void {
    const message = `The record gives "${column}" more than once, so its value is not known. Send each key once.`;
    this.problem ??= { code: 'duplicate_key', column, message };
  }
}

// The two ways in which a cell's text differs from its spelling in the file. Both take JSON that has been scanned.

const CONTROLS: Record<number, number> = { 0x62: 8, 0x66: 12, 0x6e: 10, 0x72: 13, 0x74: 9 };

/** Writes the text between a string's quotes. Returns false for half a surrogate pair, which UTF-8 cannot hold. */
export function writeUnescaped(source: Uint8Array, start: number, end: number, out: TextBuffer): boolean {
  out.reserve(end - start);
  const { bytes } = out;
  let to = out.length;
  for (let at = start; at < end;) {
    const byte = source[at++];
    if (byte !== BACKSLASH) {
      bytes[to++] = byte;
    } else if (source[at] !== 0x75) {
      bytes[to++] = CONTROLS[source[at]] ?? source[at];
      at++;
    } else {
      let code = codeUnitAt(source, at + 1);
      at += 5;
      if (code >= 0xd800 && code <= 0xdfff) {
        const low = source[at] === BACKSLASH && source[at + 1] === 0x75 ? codeUnitAt(source, at + 2) : 0;
        if (code > 0xdbff || low < 0xdc00 || low > 0xdfff) return false;
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        at += 6;
      }
      to = putCodePoint(bytes, to, code);
    }
  }
  out.length = to;
  return true;
}

/** Writes a nested value without the space between its tokens, so that pretty-printing does not change a row. */
export function writeCompact(source: Uint8Array, start: number, end: number, out: TextBuffer): void {
  out.reserve(end - start);
  const { bytes } = out;
  let to = out.length;
  let inString = false;
  for (let at = start; at < end; at++) {
    const byte = source[at];
    if (inString || byte > SPACE) bytes[to++] = byte;
    if (byte === BACKSLASH) bytes[to++] = source[++at];
    else if (byte === QUOTE) inString = !inString;
  }
  out.length = to;
}

function codeUnitAt(source: Uint8Array, at: number): number {
  let code = 0;
  for (let digit = at; digit < at + 4; digit++) code = (code << 4) | hexValue(source[digit]);
  return code;
}

function putCodePoint(bytes: Uint8Array, start: number, code: number): number {
  if (code < 0x80) {
    bytes[start] = code;
    return start + 1;
  }
  const following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  bytes[start] = (0xff80 >> following) | (code >> (6 * following));
  for (let index = 1; index <= following; index++) {
    bytes[start + index] = 0x80 | ((code >> (6 * (following - index))) & 0x3f);
  }
  return start + following + 1;
}
