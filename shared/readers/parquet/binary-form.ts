// Passes numbers and times on as their bytes. Formatting them only to parse them again took half of a file's time.
import type { SchemaElement } from 'hyparquet/src/types.js';
import type { ColumnType } from '../../core/column-type.js';
import { kernels } from '../../core/kernels.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { copyIn, copyOut, inWorkspace, reserve } from '../../core/workspace.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { CellKind, type BinaryForm } from '../records.js';
import { checkDictionary, indexRuns, nullMask, type Decoder, type Nulls, type SliceReader } from './decoder.js';
import { formatterOf } from './formatters.js';
import type { CalendarElement } from './legacy-calendar.js';
import { meaningOf, type Meaning } from './meaning.js';
import { section, type Page } from './pages.js';
import { widthOf, toPlain } from './to-plain.js';

const MICROSECOND_PLACES = 6;
const MAX_SHIFT = 18;

/** Undefined unless the stored values equal those of `type`, or differ from them only by a power of ten. */
export function binaryFormOf(
  element: CalendarElement,
  type: ColumnType,
  timezone: string | undefined,
): BinaryForm | undefined {
  const meaning = meaningOf(element);
  if (element.legacy && (meaning.kind === 'date' || meaning.kind === 'timestamp')) return undefined;
  const width = widthOf(element);
  const layout = layoutOf(element, meaning, width);
  const shift = shiftTo(type, meaning, timezone);
  const formatter = formatterOf(element);
  if (!formatter || !layout || shift === undefined || Math.abs(shift) > MAX_SHIFT) return undefined;
  const out = new TextBuffer(64);
  return {
    layout,
    width,
    shift,
    kind: meaning.kind === 'date' || meaning.kind === 'timestamp' ? CellKind.Temporal : CellKind.Number,
    spell(bytes, start) {
      out.length = 0;
      formatter(out, viewOf(bytes), start, width);
      return out.bytes.toString(undefined, 0, out.length);
    },
  };
}

function layoutOf({ type }: SchemaElement, { kind }: Meaning, width: number): BinaryForm['layout'] | undefined {
  if (kind === 'float' || kind === 'double') return 'float';
  if (kind === 'date') return type === 'INT32' ? 'little-endian' : undefined;
  if (type === 'INT32' || type === 'INT64') return 'little-endian';
  return type === 'FIXED_LEN_BYTE_ARRAY' && width >= 4 && width <= 16 ? 'big-endian' : undefined;
}

function shiftTo(type: ColumnType, meaning: Meaning, timezone: string | undefined): number | undefined {
  if (meaning.kind === 'exact') {
    if (type.kind === 'decimal') return type.scale - meaning.scale;
    return type.kind === 'int' || type.kind === 'long' ? -meaning.scale : undefined;
  }
  if (meaning.kind === 'timestamp') {
    const fits = meaning.isInstant
      ? type.kind === 'timestamptz'
      : type.kind === 'timestamp' || (type.kind === 'timestamptz' && timezone === undefined);
    return fits ? MICROSECOND_PLACES - meaning.places : undefined;
  }
  return meaning.kind === type.kind ? 0 : undefined;
}

/** Gives cells that are the PLAIN values themselves, end to end, with a slot for each null too. They last until the next slice. */
export class BinaryDecoder implements Decoder {
  private dictionary: Uint8Array | undefined;
  /** These two are the same for every slice. */
  private readonly offsets: Int32Array;
  private readonly noNulls: Uint8Array;
  /** For each cell, which of the values it takes. */
  private readonly order: Int32Array;
  private readonly slots: Uint8Array;
  private readonly kinds: Uint8Array;

  constructor(
    private readonly element: SchemaElement,
    private readonly form: BinaryForm,
    sliceSize: number,
  ) {
    this.offsets = new Int32Array(sliceSize + 1).map((_, index) => index * form.width);
    this.noNulls = new Uint8Array(sliceSize).fill(form.kind);
    this.order = new Int32Array(sliceSize);
    this.slots = new Uint8Array(sliceSize * form.width);
    this.kinds = new Uint8Array(sliceSize);
  }

  setDictionary(page: Page | undefined): void {
    this.dictionary = page && checkDictionary(page, this.element).values.subarray(0, page.count * this.form.width);
  }

  open(page: Page): SliceReader {
    const { offsets, order } = this;
    const { width, kind } = this.form;
    const runs = indexRuns(page);
    const source = runs ? this.dictionary : toPlain(page, this.element);
    if (!source) throw new Error('a dictionary is missing');
    let next = 0;
    return (count, nulls) => {
      const present = count - nulls.count;
      const kinds = nulls.count === 0 ? this.noNulls.subarray(0, count) : kindsOf(nulls, kind, this.kinds);
      let bytes = runs ? source : section(source, width * next, width * present);
      next += present;
      if (runs || nulls.count > 0) {
        if (runs) runs.read(order.subarray(0, present));
        else for (let index = 0; index < present; index++) order[index] = index;
        if (nulls.count > 0) spread(order, nulls);
        bytes = gather(bytes, width, order.subarray(0, count), this.slots);
      }
      return { bytes, starts: offsets.subarray(0, count), ends: offsets.subarray(1, count + 1), kinds, longest: width };
    };
  }
}

function kindsOf({ definitions, defined }: Nulls, kind: number, kinds: Uint8Array): Uint8Array {
  for (let index = 0; index < definitions.length; index++) {
    kinds[index] = kind ^ ((kind ^ CellKind.Null) & nullMask(definitions[index], defined));
  }
  return kinds.subarray(0, definitions.length);
}

/** Moves the entries apart, from the back so that none is overwritten. A null takes the first value. */
function spread(order: Int32Array, { count, definitions, defined }: Nulls): void {
  for (let to = definitions.length - 1, from = to - count; to > from; to--) {
    const isNull = nullMask(definitions[to], defined);
    order[to] = order[from & ~isNull] & ~isNull;
    from -= 1 + isNull;
  }
}

function gather(values: Uint8Array, width: number, order: Int32Array, slots: Uint8Array): Uint8Array {
  inWorkspace(() => {
    const [source, indexes, out] = [copyIn(values), copyIn(order), reserve(order.length * width)];
    if (kernels.greatestIndex(indexes, order.length) >>> 0 >= Math.floor(values.length / width)) {
      throw new Error('a value is not in its dictionary');
    }
    kernels.takeSlots(source, width, indexes, order.length, out);
    copyOut(out, slots, order.length * width);
  });
  return slots;
}
