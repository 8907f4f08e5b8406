import { readVarInt } from 'hyparquet/src/thrift.js';
import type { DataReader } from 'hyparquet/src/types.js';
import { viewOf } from '../../parquet/byte-buffer.js';

/** A value this wide lies within four bytes wherever it starts. */
const WORD_WIDTH = 25;

/**
 * Parquet's hybrid of repeated and bit-packed runs, read a slice at a time. hyparquet's decoder takes a whole page and
 * trusts a run's length, so that one damaged byte can cost it seconds or gigabytes.
 */
export class RunReader {
  private readonly reader: DataReader;
  private left = 0;
  /** The value of a repeated run, or -1 in a packed one. */
  private repeated = -1;
  private bit = 0;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly width: number,
  ) {
    if (!(width <= 32)) throw new Error('a page has an impossible bit width');
    this.reader = { view: viewOf(bytes), offset: 0 };
  }

  read<Values extends Uint8Array | Int32Array>(into: Values): Values {
    if (this.width === 0) return into.fill(0) as Values;
    for (let at = 0; at < into.length;) {
      if (this.left === 0) this.startRun();
      const end = Math.min(into.length, at + this.left);
      if (this.repeated >= 0) fill(into, this.repeated, at, end);
      else if (this.width <= WORD_WIDTH) this.unpack(into, at, end);
      else this.unpackWide(into, at, end);
      this.left -= end - at;
      at = end;
    }
    if (this.bit > this.bytes.length * 8) throw new Error('a page ends early');
    return into;
  }

  /** Moves past the next `count` values if one run says that they are all `value`, as it does where nothing is null. */
  skipRun(value: number, count: number): boolean {
    if (this.width === 0) return value === 0;
    if (this.left === 0) this.startRun();
    if (this.repeated !== value || this.left < count) return false;
    this.left -= count;
    return true;
  }

  private startRun(): void {
    const { reader, width } = this;
    const header = readVarInt(reader) >>> 0;
    if (header & 1) {
      this.left = (header >>> 1) * 8;
      this.repeated = -1;
      this.bit = reader.offset * 8;
      reader.offset += (header >>> 1) * width;
      return;
    }
    this.left = header >>> 1;
    this.repeated = 0;
    for (let bits = 0, weight = 1; bits < width; bits += 8, weight *= 256) {
      this.repeated += reader.view.getUint8(reader.offset++) * weight;
    }
  }

  private unpack(into: Uint8Array | Int32Array, start: number, end: number): void {
    const { bytes, width } = this;
    const { view } = this.reader;
    const mask = (1 << width) - 1;
    let { bit } = this;
    for (let at = start; at < end; at++, bit += width) {
      const first = bit >> 3;
      const word = first + 4 <= bytes.length ? view.getInt32(first, true) : lastWord(bytes, first);
      into[at] = (word >>> (bit & 7)) & mask;
    }
    this.bit = bit;
  }

  private unpackWide(into: Uint8Array | Int32Array, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      let value = 0;
      for (let shift = 0; shift < this.width; shift++, this.bit++) {
        value |= ((this.bytes[this.bit >> 3] >> (this.bit & 7)) & 1) << shift;
      }
      into[at] = value;
    }
  }
}

/** Scattered nulls make runs of a few values, for which a loop beats a call into the runtime. */
function fill(into: Uint8Array | Int32Array, value: number, start: number, end: number): void {
  if (end - start > 32) into.fill(value, start, end);
  else for (let at = start; at < end; at++) into[at] = value;
}

function lastWord(bytes: Uint8Array, first: number): number {
  return bytes.subarray(first).reduceRight((word, byte) => (word << 8) | byte, 0);
}
