// Writes Avro's binary values as JSON. Only the schema is left to avsc. A custom type would make its longs exact, but
// its decoders notice the end of a block only after a whole record, so a damaged count in a block of five bytes fills
// the memory. They also replace bytes that are not UTF-8, and reorder a map's keys. The tests compare the two.
import { isUtf8 } from 'node:buffer';
import type { Limits } from '../../core/limits.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { tooDeep } from '../json/scanner.js';
import { formatterOf, type Formatter } from '../parquet/formatters.js';
import { CellKind, checkRecordSize } from '../records.js';
import { damaged, type AvroType } from './schema.js';

type Writer = () => void;

const QUOTE = 0x22;
const COMMA = 0x2c;
const [NULL, TRUE, FALSE] = ['null', 'true', 'false'].map((word) => Buffer.from(word));

/** A place in a block. Every length is checked against what is left of the block before it is used. */
export class Cursor {
  view: DataView;
  at = 0;
  /** The last long, as two little-endian words. */
  readonly long = new DataView(new ArrayBuffer(8));

  constructor(public bytes: Buffer) {
    this.view = viewOf(bytes);
  }

  /** Reads a zig-zag varint into `long`, and returns it as nearly as a number can. */
  varint(): number {
    const { bytes } = this;
    let [low, high] = [0, 0];
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      if (this.at === bytes.length) throw damaged('it ends inside a value');
      byte = bytes[this.at++];
      if (shift === 63 && byte > 1) throw damaged('a number has more than 64 bits');
      if (shift < 32) low |= (byte & 0x7f) << shift;
      if (shift >= 28) high |= shift === 28 ? (byte & 0x7f) >> 4 : (byte & 0x7f) << (shift - 32);
    }
    const sign = -(low & 1);
    low = ((low >>> 1) | (high << 31)) ^ sign;
    high = (high >>> 1) ^ sign;
    this.long.setInt32(0, low, true);
    this.long.setInt32(4, high, true);
    return high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
  }

  /** Moves past that many bytes, and returns where they start. */
  skip(length: number): number {
    if (length < 0 || length > this.bytes.length - this.at) throw damaged('a length is impossible');
    return (this.at += length) - length;
  }

  index(count: number): number {
    const index = this.varint();
    if (index < 0 || index >= count) throw damaged('a value is not one of those in the schema');
    return index;
  }
}

export class Decoder extends Cursor {
  readonly out = new TextBuffer();
  /** The number of the record in hand. */
  private line = 0;
  private recordStart = 0;
  private depth = 0;
  private readonly writers = new Map<AvroType, Writer>();
  private readonly write: Writer;

  constructor(
    type: AvroType,
    private readonly limits: Limits,
  ) {
    super(Buffer.alloc(0));
    this.write = this.writerOf(type);
  }

  startBlock(bytes: Buffer): void {
    [this.bytes, this.view, this.at] = [bytes, viewOf(bytes), 0];
  }

  /** Appends one line to `out`. */
  writeRecord(): void {
    this.line++;
    this.recordStart = this.out.length;
    this.write();
    this.out.byte(0x0a);
  }

  private writerOf(type: AvroType): Writer {
    const { out } = this;
    switch (type.kind) {
      case 'null':
        return () => out.copy(NULL, 0, 4);
      case 'boolean':
        return () => this.boolean();
      case 'string':
        return () => this.string();
      case 'bytes':
        return () => this.hex(type.size ?? this.varint());
      case 'formatted':
        return this.formatted(type);
      case 'big-decimal':
        return () => this.bigDecimal();
      case 'enum': {
        const symbols = type.symbols.map((symbol) => Buffer.from(JSON.stringify(symbol)));
        return () => this.put(symbols[this.index(symbols.length)]);
      }
      case 'union': {
        const branches = type.branches.map((branch) => this.writerOf(branch));
        return () => branches[this.index(branches.length)]();
      }
      case 'array':
      case 'map':
        return this.collection(this.writerOf(type.item), type.kind === 'map');
      case 'record':
        return this.writers.get(type) ?? this.record(type);
    }
  }

  private record(type: AvroType & { kind: 'record' }): Writer {
    const fields: { opening: Buffer; write: Writer }[] = [];
    const write = (): void => {
      this.enter(0x7b);
      for (const field of fields) {
        this.put(field.opening);
        field.write();
      }
      this.leave(0x7d);
    };
    // Registered first, because a record may hold itself.
    this.writers.set(type, write);
    for (const { name, type: inner } of type.fields) {
      const opening = Buffer.from(`${fields.length > 0 ? ',' : ''}${JSON.stringify(name)}:`);
      fields.push({ opening, write: this.writerOf(inner) });
    }
    return write;
  }

  private collection(writeItem: Writer, isMap: boolean): Writer {
    const { out } = this;
    return () => {
      this.enter(isMap ? 0x7b : 0x5b);
      for (let count, isFirst = true; (count = this.varint()) !== 0;) {
        // A negative count is followed by the size of its items.
        if (count < 0) this.varint();
        for (let left = Math.abs(count); left > 0; left--, isFirst = false) {
          if (!isFirst) out.byte(COMMA);
          if (isMap) {
            this.string();
            out.byte(0x3a);
          }
          writeItem();
          // Items may take no bytes, so only this ends a hostile count.
          this.checkSize(0);
        }
      }
      this.leave(isMap ? 0x7d : 0x5d);
    };
  }

  private enter(bracket: number): void {
    if (++this.depth > this.limits.maxJsonDepth) throw tooDeep('The record', this.limits.maxJsonDepth, this.line);
    this.out.byte(bracket);
  }

  private leave(bracket: number): void {
    this.depth--;
    this.out.byte(bracket);
    this.checkSize(0);
  }

  private checkSize(toCome: number): void {
    checkRecordSize(this.out.length - this.recordStart + toCome, this.limits, this.line);
  }

  private put(bytes: Buffer): void {
    this.out.copy(bytes, 0, bytes.length);
  }

  private boolean(): void {
    const byte = this.bytes[this.skip(1)];
    if (byte > 1) throw damaged('a boolean is neither true nor false');
    this.put(byte === 1 ? TRUE : FALSE);
  }

  private string(): void {
    const { bytes, out } = this;
    const start = this.skip(this.varint());
    const end = this.at;
    this.checkSize(end - start);
    let [isPlain, allBits] = [true, 0];
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      allBits |= byte;
      if (byte < 0x20 || byte === QUOTE || byte === 0x5c) isPlain = false;
    }
    if (allBits >= 0x80 && !isUtf8(bytes.subarray(start, end))) throw damaged('a string is not UTF-8', this.line);
    if (!isPlain) return out.text(JSON.stringify(bytes.toString('utf8', start, end)));
    out.byte(QUOTE);
    out.copy(bytes, start, end);
    out.byte(QUOTE);
  }

  private hex(length: number): void {
    const start = this.skip(length);
    this.checkSize(2 * length);
    this.out.text(`"${this.bytes.toString('hex', start, this.at)}"`);
  }

  /** Avro's numbers and times are Parquet's, once a varint is unpacked, and are spelt by the same code. */
  private formatted({ element, size, isQuoted }: AvroType & { kind: 'formatted' }): Writer {
    const format = formatterOf(element) as Formatter;
    const { out } = this;
    return () => {
      if (isQuoted) out.byte(QUOTE);
      let kind: number;
      if (size === 'varint') {
        const value = this.varint();
        if (element.type === 'INT32' && value !== (value | 0)) throw damaged('an int has more than 32 bits', this.line);
        kind = format(out, this.long, 0, element.type === 'INT32' ? 4 : 8);
      } else {
        const length = size ?? this.varint();
        kind = format(out, this.view, this.skip(length), length);
      }
      if (kind === CellKind.Error) throw damaged('a time lies outside the day', this.line);
      if (isQuoted) out.byte(QUOTE);
    };
  }

  /** Bytes that hold the unscaled value as bytes, and then the scale. */
  private bigDecimal(): void {
    const end = this.varint() + this.at;
    const length = this.varint();
    const start = this.skip(length);
    const scale = this.varint();
    if (this.at !== end) throw damaged('a decimal has an impossible length', this.line);
    const logical = { type: 'DECIMAL' as const, precision: 0, scale: Math.max(0, scale) };
    formatterOf({ name: '', type: 'BYTE_ARRAY', logical_type: logical })?.(this.out, this.view, start, length);
    if (scale < 0) this.out.text(`e${-scale}`);
  }
}
