import { BadFileError } from '../../core/errors.js';
import { limitSetting } from '../../core/limits.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { CellKind } from '../records.js';

export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const TAB = 0x09;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const COLON = 0x3a;

const SIMPLE_ESCAPES = Buffer.from('"\\/bfnrt');

/** Where the text stops being JSON. At the end of the bytes, it means only that more are needed. */
export class JsonFault extends Error {
  at = 0;
  line = 0;
  expected = '';
}

/**
 * JSON's grammar over bytes. Each method takes a position and returns the one after what it read. The bytes must end in
 * a zero, which is valid nowhere in JSON, so no loop needs a bounds check.
 */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(1);
  view: DataView = viewOf(this.bytes);
  /** The last position from which a whole word can be read. */
  private lastWord = -1;
  line = 1;
  /** The CellKind of the last value. */
  kind: number = CellKind.Null;
  /** Whether the last string had an escape. */
  escaped = false;
  /** How many of NaN, Infinity and -Infinity have been read. They are not JSON, but Python writes them. */
  nonFiniteCount = 0;
  /** Reused, since capturing a stack for each broken line would cost more than reading it. */
  private readonly fault = new JsonFault();

  constructor(private readonly maxDepth: number) {}

  look(bytes: Buffer): void {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.lastWord = bytes.length - 4;
  }

  fail(at: number, expected: string): never {
    throw Object.assign(this.fault, { at, expected, line: this.line });
  }

  /** Small enough to inline, as compact JSON has no space to skip. */
  space(at: number): number {
    return this.bytes[at] > SPACE ? at : this.skipSpace(at);
  }

  value(at: number, depth: number): number {
    const byte = this.bytes[at];
    if (byte === QUOTE) {
      this.kind = CellKind.Text;
      return this.string(at);
    }
    if (byte <= 0x39) {
      this.kind = CellKind.Number;
      return this.number(at);
    }
    return byte === OPEN_OBJECT || byte === OPEN_ARRAY ? this.container(at, depth + 1) : this.word(at);
  }

  string(start: number): number {
    const { bytes } = this;
    this.escaped = false;
    for (let at = start + 1; ; at = this.escape(at)) {
      at = this.plainText(at);
      if (bytes[at] === QUOTE) return at + 1;
      if (bytes[at] !== BACKSLASH) this.fail(at, 'a closing quote (tabs and line breaks in text must be escaped)');
    }
  }

  key(at: number): number {
    if (this.bytes[at] !== QUOTE) this.fail(at, 'a key in double quotes');
    return this.string(at);
  }

  /** From the end of a key to the start of its value. */
  colon(keyEnd: number): number {
    return this.bytes[keyEnd] === COLON ? this.space(keyEnd + 1) : this.spacedColon(keyEnd);
  }

  private spacedColon(keyEnd: number): number {
    const at = this.space(keyEnd);
    if (this.bytes[at] !== COLON) this.fail(at, 'a colon');
    return this.space(at + 1);
  }

  /** From the end of a member to the start of the next, or to `closer` itself. */
  next(valueEnd: number, closer: number): number {
    const { bytes } = this;
    return bytes[valueEnd] === COMMA && bytes[valueEnd + 1] === QUOTE ? valueEnd + 1 : this.anyNext(valueEnd, closer);
  }

  private anyNext(valueEnd: number, closer: number): number {
    let at = this.space(valueEnd);
    if (this.bytes[at] === closer) return at;
    if (this.bytes[at] !== COMMA) this.fail(at, closer === CLOSE_OBJECT ? 'a comma or }' : 'a comma or ]');
    at = this.space(at + 1);
    if (this.bytes[at] === closer) this.fail(at, 'something after the comma');
    return at;
  }

  /** Where each key of an object starts and ends. */
  keysOf(start: number, depth: number): [number, number][] {
    const spans: [number, number][] = [];
    for (let at = this.space(start + 1); this.bytes[at] !== CLOSE_OBJECT;) {
      const end = this.key(at);
      spans.push([at, end]);
      at = this.next(this.value(this.colon(end), depth), CLOSE_OBJECT);
    }
    return spans;
  }

  checkDepth(depth: number): void {
    if (depth > this.maxDepth) throw tooDeep('The JSON', this.maxDepth, this.line);
  }

  /** Finds the next quote, backslash or control character, four bytes at a time. */
  private plainText(start: number): number {
    const { bytes, view, lastWord } = this;
    let at = start;
    for (; at <= lastWord; at += 4) {
      const word = view.getInt32(at, true);
      // With one bit flipped, the quote comes right after the control characters.
      const borrows = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
      if (borrows !== 0) return at + ((31 - Math.clz32(borrows & -borrows)) >> 3);
    }
    while (bytes[at] >= SPACE && bytes[at] !== QUOTE && bytes[at] !== BACKSLASH) at++;
    return at;
  }

  private skipSpace(start: number): number {
    const { bytes } = this;
    for (let at = start; ; at++) {
      const byte = bytes[at];
      if (byte === SPACE || byte === TAB) continue;
      if (byte !== LF && byte !== CR) return at;
      if (byte === LF || bytes[at + 1] !== LF) this.line++;
    }
  }

  private container(start: number, depth: number): number {
    this.checkDepth(depth);
    const closer = this.bytes[start] === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
    let at = this.space(start + 1);
    while (this.bytes[at] !== closer) {
      if (closer === CLOSE_OBJECT) at = this.colon(this.key(at));
      at = this.next(this.value(at, depth), closer);
    }
    this.kind = CellKind.Nested;
    return at + 1;
  }

  private escape(at: number): number {
    const { bytes } = this;
    this.escaped = true;
    if (bytes[at + 1] !== 0x75) {
      if (!SIMPLE_ESCAPES.includes(bytes[at + 1])) this.fail(at + 1, 'a valid escape (a backslash is written \\\\)');
      return at + 2;
    }
    for (let digit = at + 2; digit < at + 6; digit++) {
      if (hexValue(bytes[digit]) < 0) this.fail(digit, 'four hexadecimal digits after \\u');
    }
    return at + 6;
  }

  private number(start: number): number {
    const { bytes } = this;
    let at = bytes[start] === 0x2d ? start + 1 : start;
    if (bytes[at] === 0x49) return this.word(at);
    at = bytes[at] === 0x30 ? at + 1 : this.digits(at, 'a value');
    if (bytes[at] === 0x2e) at = this.digits(at + 1, 'a digit');
    if ((bytes[at] | 0x20) !== 0x65) return at;
    return this.digits(bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1, 'a digit');
  }

  private digits(start: number, expected: string): number {
    const { bytes } = this;
    let at = start;
    for (let byte = bytes[at]; byte >= 0x30 && byte <= 0x39; byte = bytes[at]) at++;
    if (at === start) this.fail(at, expected);
    return at;
  }

  private word(at: number): number {
    const { bytes } = this;
    const first = bytes[at];
    const word =
      first === 0x74
        ? 'true'
        : first === 0x66
          ? 'false'
          : first === 0x4e
            ? 'NaN'
            : first === 0x49
              ? 'Infinity'
              : 'null';
    for (let index = 0; index < word.length; index++) {
      if (bytes[at + index] !== word.charCodeAt(index)) this.fail(at + index, 'a value');
    }
    const isNonFinite = first === 0x4e || first === 0x49;
    if (isNonFinite) this.nonFiniteCount++;
    this.kind = isNonFinite ? CellKind.Number : word === 'null' ? CellKind.Null : CellKind.Boolean;
    return at + word.length;
  }
}

export function tooDeep(subject: string, maxDepth: number, line: number): BadFileError {
  const message = `${subject} is nested more than ${maxDepth} levels deep. Flatten it, or raise ${limitSetting('maxJsonDepth')}.`;
  return new BadFileError('json_too_deep', message, { line });
}

/** -1 for a byte that is no hexadecimal digit. */
export function hexValue(byte: number): number {
  if (byte >= 0x30 && byte <= 0x39) return byte - 0x30;
  const lower = byte | 0x20;
  return lower >= 0x61 && lower <= 0x66 ? lower - 0x57 : -1;
}

/** The text of a string that has been scanned, given with its quotes. */
export function stringAt(bytes: Buffer, start: number, end: number): string {
  return JSON.parse(bytes.toString('utf8', start, end)) as string;
}
