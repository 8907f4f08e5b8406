// Splits a nested column's JSON into a column of cells for each leaf, so that a leaf is parsed as a flat column is. It
// makes no string or object for a value.
import type { ColumnType, NestedField } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { limitSetting, type Limits } from '../../core/limits.js';
import { childrenOf, namesOf } from '../../core/nested-type.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { checkColumnCount } from '../../readers/header.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  JsonFault,
  JsonScanner,
  OPEN_ARRAY,
  OPEN_OBJECT,
  stringAt,
} from '../../readers/json/scanner.js';
import { nameMatcher, type NameMatch } from '../../readers/names.js';
import { CellKind, type CellColumn } from '../../readers/records.js';
import { brokenCellFault, cellText, Fault, textBetween } from './cells.js';

/** A key that a struct lacks. */
export interface UnknownKey {
  /** The names that lead to the struct, and those of its fields. */
  parent: string[];
  siblings: string[];
  key: string;
  row: number;
}

export const Shape = { Leaf: 0, Struct: 1, List: 2, Map: 3 } as const;

const SHAPES: Partial<Record<ColumnType['kind'], number>> = { struct: Shape.Struct, list: Shape.List, map: Shape.Map };

const NOT_AN_OBJECT = new Fault(
  'is not an object. Send it as {"key": value, ...}, or change its type in the contract.',
);
const NOT_A_LIST = new Fault('is not a list. Send it as [value, ...], or change its type in the contract.');
const HALF_A_PAIR = new Fault('has half of a surrogate pair, which is no character. Correct its \\u escapes.');
export const REPEATED_KEY = new Fault('comes twice in one object. Send each key once.', 'duplicate_key');

/** The rows, or all the items of one list or map in a batch. Each part that lies directly in it has a cell for each. */
class Frame {
  count = 0;
  /** For each item, the entry of its list. */
  owners = new Int32Array(0);
  readonly parts: Part[] = [];
}

/** One spelling of a key in a struct's objects. */
interface Key {
  /** With its quotes. */
  bytes: Uint8Array;
  name: string;
  part: Part | undefined;
  /** The key that came after it last time, since objects mostly keep one order. */
  next: Key | undefined;
  /** For one that is unknown: the last batch that had it. */
  batch: number;
}

/** A field at any depth, with its cells. One class for every kind, so that the loops see one shape of object. */
export class Part {
  readonly shape: number;
  readonly children: Part[];
  /** That of its children. */
  readonly inner: Frame;
  /** A leaf's text, or the items of a list or a map. */
  starts = new Int32Array(0);
  ends = new Int32Array(0);
  kinds = new Uint8Array(0);
  readonly keys = new Map<string, Key>();
  firstKey: Key | undefined = undefined;
  /** The entry that an object last gave it a value for, and under which key. */
  setFor = -1;
  setBy: Key | undefined = undefined;

  constructor(
    readonly field: NestedField,
    readonly parent: Part | undefined,
    readonly frame: Frame,
  ) {
    this.shape = SHAPES[field.type.kind] ?? Shape.Leaf;
    this.inner = this.shape >= Shape.List ? new Frame() : frame;
    frame.parts.push(this);
    this.children = childrenOf(field.type).map((child) => new Part(child, this, this.inner));
  }

  get all(): Part[] {
    return [this, ...this.children.flatMap((child) => child.all)];
  }

  get names(): string[] {
    return [...(this.parent?.names ?? []), this.field.name];
  }
}

export class NestedCells {
  readonly root: Part;
  readonly parts: Part[];
  /** A copy of the rows, each followed by the zero that stops the scanner. Escapes are undone in it. */
  readonly text = new TextBuffer();
  faults = new Map<number, Fault>();
  unknownKeys: UnknownKey[] = [];
  private readonly scanner: JsonScanner;
  private readonly matchers = new Map<Part, (names: string[]) => NameMatch>();
  private batch = 0;
  private row = 0;
  private cellCount = 0;
  private mustRepeat = false;

  constructor(
    column: NestedField,
    private readonly nulls: string[],
    private readonly limits: Limits,
  ) {
    this.root = new Part(column, undefined, new Frame());
    this.parts = this.root.all;
    this.scanner = new JsonScanner(limits.maxJsonDepth);
  }

  /** The parts' cells are valid until the next call. */
  split(cells: CellColumn, rowCount: number, lines: Float64Array | undefined): void {
    do {
      this.reset(rowCount);
      const offsets = this.copy(cells, rowCount);
      this.scanner.look(this.text.bytes);
      for (this.row = 0; this.row < rowCount; this.row++) {
        this.scanner.line = lines?.[this.row] ?? 0;
        if (offsets[this.row] < offsets[this.row + 1])
          this.splitRow(cells, offsets[this.row], offsets[this.row + 1] - 1);
      }
    } while (this.mustRepeat);
  }

  /** Rejects the row that holds this entry. A row keeps its first fault, unless a later one quarantines the file. */
  refuse(part: Part, entry: number, { reason, code, quarantinesFile }: Fault, text = this.textOf(part, entry)): void {
    let [path, row] = ['', entry];
    for (let step = part; step.parent; step = step.parent) {
      const { shape, children, starts } = step.parent;
      if (shape === Shape.Struct) {
        path = `.${step.field.name}${path}`;
        continue;
      }
      const owner = step.frame.owners[row];
      if (shape === Shape.List) path = `[${row - starts[owner]}]${path}`;
      else if (step !== children[0]) path = `[${JSON.stringify(this.textOf(children[0], row))}]${path}`;
      row = owner;
    }
    const earlier = this.faults.get(row);
    if (earlier && (earlier.quarantinesFile || !quarantinesFile)) return;
    this.faults.set(row, new Fault(reason, code, quarantinesFile, { path, text }));
  }

  textOf({ starts, ends }: Part, entry: number): string {
    return textBetween(this.text.bytes, starts[entry], ends[entry]);
  }

  private reset(rowCount: number): void {
    for (const part of this.parts) {
      const { count } = part.frame;
      part.starts.fill(0, 0, count);
      part.ends.fill(0, 0, count);
      part.kinds.fill(CellKind.Null, 0, count);
      part.setFor = -1;
    }
    for (const { frame } of this.parts) frame.count = 0;
    if (rowCount > this.root.frame.owners.length) grow(this.root.frame, rowCount);
    this.root.frame.count = rowCount;
    [this.faults, this.unknownKeys, this.cellCount, this.mustRepeat] = [new Map<number, Fault>(), [], 0, false];
    this.batch++;
  }

  /** A row that is null or broken takes no room. */
  private copy(cells: CellColumn, rowCount: number): Int32Array {
    const { text } = this;
    const { bytes, starts, ends, kinds } = cells;
    const offsets = new Int32Array(rowCount + 1);
    text.length = 0;
    for (let row = 0; row < rowCount; row++) {
      const kind = kinds?.[row] ?? CellKind.Text;
      const isDocument = bytes[starts[row]] === OPEN_OBJECT || bytes[starts[row]] === OPEN_ARRAY;
      const isNull = kind === CellKind.Null || starts[row] === ends[row];
      if (!isNull && (isDocument || !this.isNullWord(cellText(cells, row)))) {
        if (kind === CellKind.Error) this.faults.set(row, brokenCellFault(cells));
        else {
          text.copy(bytes, starts[row], ends[row]);
          text.byte(0);
        }
      }
      offsets[row + 1] = text.length;
    }
    return offsets;
  }

  private isNullWord(text: string): boolean {
    return text.trim() === '' || this.nulls.includes(text.trim());
  }

  private splitRow(cells: CellColumn, start: number, end: number): void {
    const { scanner, row } = this;
    try {
      const at = scanner.space(this.value(this.root, row, scanner.space(start), 0));
      if (at !== end) scanner.fail(at, 'nothing more');
    } catch (error) {
      if (!(error instanceof JsonFault)) throw error;
      if (!/^\s*[[{]/.test(cellText(cells, row))) return void this.faults.set(row, wrongShape(this.root));
      const place = textBetween(cells.bytes, cells.starts[row], cells.starts[row] + error.at - start).length + 1;
      const reason = `is not valid JSON: expected ${error.expected} at character ${place}. Correct it, or make the column a string.`;
      this.faults.set(row, new Fault(reason));
    }
  }

  /** Returns where the value ends. */
  private value(part: Part, entry: number, at: number, depth: number): number {
    const { shape } = part;
    if (shape === Shape.Leaf) return this.leaf(part, entry, at, depth);
    const { scanner } = this;
    if (scanner.bytes[at] !== (shape === Shape.List ? OPEN_ARRAY : OPEN_OBJECT))
      return this.other(part, entry, at, depth);
    scanner.checkDepth(depth + 1);
    part.kinds[entry] = CellKind.Nested;
    const first = scanner.space(at + 1);
    return shape === Shape.Struct
      ? this.struct(part, entry, first, depth + 1)
      : this.items(part, entry, first, depth + 1);
  }

  /** Where an object or a list should be. */
  private other(part: Part, entry: number, at: number, depth: number): number {
    const { scanner } = this;
    const end = scanner.value(at, depth);
    if (scanner.kind === CellKind.Null) return end;
    const text =
      scanner.kind === CellKind.Text ? stringAt(scanner.bytes, at, end) : textBetween(scanner.bytes, at, end);
    if (!this.isNullWord(text)) this.refuse(part, entry, wrongShape(part), text);
    return end;
  }

  private leaf(part: Part, entry: number, at: number, depth: number): number {
    const { scanner } = this;
    const { nonFiniteCount } = scanner;
    const end = scanner.value(at, depth);
    const { kind } = scanner;
    if (kind === CellKind.Null) return end;
    const isJson = part.field.type.kind === 'json';
    if (kind === CellKind.Text && !(isJson && isPlainString(scanner.bytes, at, end)))
      return this.string(part, entry, at, end);
    part.starts[entry] = at;
    part.ends[entry] = end;
    // As text, JSON is checked again, which refuses the NaN that the scanner lets through.
    if (isJson) part.kinds[entry] = scanner.nonFiniteCount === nonFiniteCount ? CellKind.Nested : CellKind.Text;
    else part.kinds[entry] = part.field.isAdded ? CellKind.Text : kind;
    return end;
  }

  /** The string that was scanned last, given with its quotes. */
  private string(part: Part, entry: number, start: number, end: number): number {
    const { bytes, escaped } = this.scanner;
    part.kinds[entry] = CellKind.Text;
    part.starts[entry] = start + 1;
    part.ends[entry] = end - 1;
    if (!escaped) return end;
    const text = stringAt(bytes, start, end);
    if (/\p{Cs}/u.test(text)) this.refuse(part, entry, HALF_A_PAIR);
    part.ends[entry] = start + 1 + bytes.write(text, start + 1);
    return end;
  }

  private items(part: Part, entry: number, first: number, depth: number): number {
    const { scanner } = this;
    const { inner, children } = part;
    const isMap = part.shape === Shape.Map;
    const closer = isMap ? CLOSE_OBJECT : CLOSE_ARRAY;
    const content = children[children.length - 1];
    let at = first;
    part.starts[entry] = inner.count;
    while (scanner.bytes[at] !== closer) {
      const item = this.addItem(inner, entry);
      if (isMap) at = scanner.colon(this.string(children[0], item, at, scanner.key(at)));
      at = scanner.next(this.value(content, item, at, depth), closer);
    }
    part.ends[entry] = inner.count;
    return at + 1;
  }

  /** An item has a cell for each of its fields, however few it names, so a little text can ask for much memory. */
  private addItem(frame: Frame, owner: number): number {
    const { maxRecordBytes } = this.limits;
    if ((this.cellCount += frame.parts.length) > maxRecordBytes) {
      const message =
        `The lists and maps of ${this.root.field.name} hold more than ${maxRecordBytes} values in a few rows, nulls ` +
        `included. Send shorter ones, or raise ${limitSetting('maxRecordBytes')}.`;
      throw new BadFileError('record_too_large', message, { line: this.scanner.line });
    }
    if (frame.count === frame.owners.length) grow(frame, 2 * frame.count + 16);
    frame.owners[frame.count] = owner;
    return frame.count++;
  }

  private struct(struct: Part, entry: number, first: number, depth: number): number {
    const { scanner } = this;
    const { bytes } = scanner;
    let at = first;
    for (let last: Key | undefined; bytes[at] !== CLOSE_OBJECT;) {
      let key = last ? last.next : struct.firstKey;
      if (!key || !startsWith(bytes, at, key.bytes)) {
        key = this.keyAt(struct, at);
        if (last) last.next = key;
        else struct.firstKey = key;
      }
      const { part } = key;
      const start = scanner.colon(at + key.bytes.length);
      if (part && part.setFor !== entry) {
        part.setFor = entry;
        part.setBy = key;
        at = this.value(part, entry, start, depth);
      } else {
        if (part) this.meetRepeat(struct, entry, part, key);
        else if (key.batch !== this.batch) this.meetUnknown(struct, key);
        at = scanner.value(start, depth);
      }
      at = scanner.next(at, CLOSE_OBJECT);
      last = key;
    }
    return at + 1;
  }

  /** Keys match fields as a record's keys match columns. */
  private keyAt(struct: Part, at: number): Key {
    const { scanner } = this;
    const end = scanner.key(at);
    const spelling = scanner.bytes.toString('latin1', at, end);
    const known = struct.keys.get(spelling);
    if (known) return known;
    checkColumnCount(struct.keys.size + 1, this.limits, scanner.line);
    const match =
      this.matchers.get(struct) ?? nameMatcher(struct.children.map(({ field }) => ({ names: namesOf(field) })));
    this.matchers.set(struct, match);
    const name = stringAt(scanner.bytes, at, end);
    const part: Part | undefined = struct.children[match([name]).wanted[0]];
    const key = { bytes: new Uint8Array(scanner.bytes.subarray(at, end)), name, part, next: undefined, batch: 0 };
    struct.keys.set(spelling, key);
    return key;
  }

  /** Beside "id", a key such as "_id" is another key, and not a loose spelling of it. */
  private meetRepeat(struct: Part, entry: number, part: Part, key: Key): void {
    const loose = [part.setBy ?? key, key].filter(({ name }) => !namesOf(part.field).includes(name));
    if (loose.length !== 1) return this.refuse(struct, entry, REPEATED_KEY, key.name);
    loose[0].part = undefined;
    this.mustRepeat = true;
  }

  private meetUnknown(struct: Part, key: Key): void {
    key.batch = this.batch;
    const siblings = struct.children.map(({ field }) => field.name);
    this.unknownKeys.push({ parent: struct.names, siblings, key: key.name, row: this.row });
  }
}

function wrongShape({ shape }: Part): Fault {
  return shape === Shape.List ? NOT_A_LIST : NOT_AN_OBJECT;
}

function startsWith(bytes: Uint8Array, at: number, prefix: Uint8Array): boolean {
  for (let index = 0; index < prefix.length; index++) if (bytes[at + index] !== prefix[index]) return false;
  return true;
}

/** As in a json column, a string keeps its quotes, unless it is empty or holds a whole object or list. */
function isPlainString(bytes: Buffer, start: number, end: number): boolean {
  return end - start > 2 && !/^\s*[[{]/.test(stringAt(bytes, start, end));
}

function grow(frame: Frame, capacity: number): void {
  const grown = <T extends Int32Array | Uint8Array>(old: T, room: T): T => {
    room.set(old);
    return room;
  };
  frame.owners = grown(frame.owners, new Int32Array(capacity));
  for (const part of frame.parts) {
    part.starts = grown(part.starts, new Int32Array(capacity));
    part.ends = grown(part.ends, new Int32Array(capacity));
    part.kinds = grown(part.kinds, new Uint8Array(capacity).fill(CellKind.Null));
  }
}
