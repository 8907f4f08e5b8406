// Spelling a number only to parse it again took half the time of a Parquet file. This says where that can be spared.
import type { SchemaElement } from 'hyparquet/src/types.js';
import type { ColumnType } from '../../core/column-type.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { viewOf } from '../../parquet/byte-buffer.js';
import { CellKind, type BinaryForm } from '../records.js';
import { formatterOf } from './formatters.js';
import { meaningOf, type Meaning } from './meaning.js';
import { widthOf } from './to-plain.js';

const MICROSECOND_PLACES = 6;
const MAX_SHIFT = 18;

/** Undefined unless the column's values are those of `type` already, or but for a power of ten. */
export function binaryFormOf(
  element: SchemaElement,
  type: ColumnType,
  timezone: string | undefined,
): BinaryForm | undefined {
  const meaning = meaningOf(element);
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
