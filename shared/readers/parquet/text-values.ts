import { isAscii, isUtf8 } from 'node:buffer';
import type { SchemaElement } from 'hyparquet/src/types.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { CellKind } from '../records.js';
import {
  checkDictionary,
  indexRuns,
  nullMask,
  type Decoder,
  type Nulls,
  type SizedCells,
  type SliceReader,
} from './decoder.js';
import { bytesAt, formatterOf, type Formatter } from './formatters.js';
import { lengthPrefixed, type Page } from './pages.js';
import { RunReader } from './rle.js';
import { toPlain, widthOf } from './to-plain.js';

/** Formats the next `count` values of a page into the first places of `cells`. */
type ValueReader = (cells: SizedCells, count: number) => void;

const BOOLEANS: SizedCells = {
  bytes: Buffer.from('falsetrue'),
  starts: Int32Array.of(0, 5),
  ends: Int32Array.of(5, 9),
  kinds: Uint8Array.of(CellKind.Boolean, CellKind.Boolean),
  longest: 5,
};
const NO_NULLS: Nulls = { count: 0, definitions: new Uint8Array(0), defined: 0 };
const SHOWN_BINARY_BYTES = 16;

export function emptyCells(count: number): SizedCells {
  // One allocation, as each costs more than filling it.
  const buffer = new ArrayBuffer(count * 9);
  return {
    bytes: BOOLEANS.bytes,
    starts: new Int32Array(buffer, 0, count),
    ends: new Int32Array(buffer, count * 4, count),
    kinds: new Uint8Array(buffer, count * 8, count),
    longest: 0,
  };
}

/** Gives cells of text, in which typed values are spelt out. */
export class FormattingDecoder implements Decoder {
  private dictionary: SizedCells | undefined;

  constructor(
    private readonly element: SchemaElement,
    private readonly formatter = formatterOf(element),
  ) {}

  /** Each entry is spelt once, and the rows that use it point at that. */
  setDictionary(page: Page | undefined): void {
    this.dictionary = page && this.open(checkDictionary(page, this.element))(page.count, NO_NULLS);
  }

  open(page: Page): SliceReader {
    const readValues = valueReaderOf(page, this.element, this.formatter, this.dictionary);
    return (count, nulls) => {
      const cells = emptyCells(count);
      readValues(cells, count - nulls.count);
      if (nulls.count > 0) spread(cells, nulls);
      return cells;
    };
  }
}

/** Moves the values apart to make room for the nulls, from the back so that none is overwritten. */
function spread({ starts, ends, kinds }: SizedCells, { count, definitions, defined }: Nulls): void {
  for (let to = definitions.length - 1, from = to - count; to > from; to--) {
    const isNull = nullMask(definitions[to], defined);
    const source = from & ~isNull;
    starts[to] = starts[source] & ~isNull;
    ends[to] = ends[source] & ~isNull;
    kinds[to] = (kinds[source] & ~isNull) | (CellKind.Null & isNull);
    from -= 1 + isNull;
  }
}

function valueReaderOf(
  page: Page,
  element: SchemaElement,
  formatter: Formatter | undefined,
  dictionary: SizedCells | undefined,
): ValueReader {
  const { encoding, values } = page;
  const runs = indexRuns(page);
  if (runs) {
    if (!dictionary) throw new Error('a dictionary is missing');
    return indexReader(runs, dictionary);
  }
  if (element.type === 'BOOLEAN' && encoding === 'RLE') {
    return indexReader(new RunReader(lengthPrefixed(values), 1), BOOLEANS);
  }
  const plain = toPlain(page, element);
  if (element.type === 'BOOLEAN') return bitReader(plain);
  const width = widthOf(element);
  return formatter ? formattingReader(plain, width, formatter) : textReader(plain, width);
}

function indexReader(runs: RunReader, dictionary: SizedCells): ValueReader {
  return (cells, count) => {
    runs.read(cells.starts.subarray(0, count));
    lookUp(cells, count, dictionary);
  };
}

function bitReader(bits: Uint8Array): ValueReader {
  let bit = 0;
  return (cells, count) => {
    if (bit + count > bits.length * 8) throw new Error('a page ends early');
    for (let index = 0; index < count; index++, bit++) cells.starts[index] = (bits[bit >> 3] >> (bit & 7)) & 1;
    lookUp(cells, count, BOOLEANS);
  };
}

/** Replaces the indexes that are in `cells.starts` by the entries that they name. */
function lookUp(cells: SizedCells, count: number, dictionary: SizedCells): void {
  const { starts, ends, kinds } = cells;
  const { starts: entryStarts, ends: entryEnds, kinds: entryKinds } = dictionary;
  const size = entryStarts.length;
  for (let index = 0; index < count; index++) {
    const entry = starts[index];
    if (entry < 0 || entry >= size) throw new Error('a value is not in its dictionary');
    starts[index] = entryStarts[entry];
    ends[index] = entryEnds[entry];
    kinds[index] = entryKinds[entry];
  }
  cells.bytes = dictionary.bytes;
  cells.longest = dictionary.longest;
}

function formattingReader(plain: Uint8Array, width: number, format: Formatter): ValueReader {
  const view = viewOf(plain);
  let next = 0;
  let lastSize = 1024;
  return (cells, count) => {
    const { starts, ends, kinds } = cells;
    const out = new TextBuffer(lastSize + (lastSize >> 3));
    let at = next;
    let lengthBits = 0;
    for (let index = 0; index < count; index++) {
      const length = width || view.getUint32((at += 4) - 4, true);
      if (at + length > plain.length) throw new Error('a page ends early');
      starts[index] = out.length;
      kinds[index] = format(out, view, at, length);
      ends[index] = out.length;
      lengthBits |= out.length - starts[index];
      at += length;
    }
    [next, lastSize, cells.bytes, cells.longest] = [at, out.length, out.bytes, lengthBits];
  };
}

/** Text stays in its page, unless some of it is not UTF-8. */
function textReader(plain: Uint8Array, width: number): ValueReader {
  const view = viewOf(plain);
  let next = 0;
  return (cells, count) => {
    const { starts, ends } = cells;
    let at = next;
    let lengthBits = 0;
    for (let index = 0; index < count; index++) {
      const length = width || view.getUint32((at += 4) - 4, true);
      if (at + length > plain.length) throw new Error('a page ends early');
      lengthBits |= length;
      starts[index] = at;
      ends[index] = at += length;
    }
    cells.bytes = plain;
    cells.longest = lengthBits;
    // Lengths that are ASCII keep the values apart, so that one check serves for all of them.
    const span = plain.subarray(next, at);
    if (!(width === 0 && (lengthBits & 0x80808080) === 0 ? isUtf8(span) : isAscii(span))) markBinary(cells, count);
    next = at;
  };
}

function markBinary(cells: SizedCells, count: number): void {
  const { bytes, starts, ends, kinds } = cells;
  for (let index = 0; index < count; index++) {
    if (!isUtf8(bytes.subarray(starts[index], ends[index]))) kinds[index] = CellKind.Error;
  }
  if (!kinds.includes(CellKind.Error)) return;
  const out = new TextBuffer();
  for (let index = 0; index < count; index++) {
    const [start, end] = [starts[index], ends[index]];
    starts[index] = out.length;
    if (kinds[index] === CellKind.Error) {
      const shown = bytesAt(viewOf(bytes), start, Math.min(end - start, SHOWN_BINARY_BYTES));
      out.text(`bytes that are not UTF-8 text (0x${shown.toString('hex')})`);
    } else out.copy(bytes, start, end);
    ends[index] = out.length;
    cells.longest = Math.max(cells.longest, out.length - starts[index]);
  }
  cells.bytes = out.bytes;
}
