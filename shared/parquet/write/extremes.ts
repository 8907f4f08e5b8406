// The least and greatest of PLAIN encoded values. A dictionary is PLAIN too, so a repeated value is looked at once.
import { compareValues, type Value } from '../../core/column-type.js';
import { kernels, memory, type Address } from '../../core/kernels.js';
import type { ColumnElement } from '../schema.js';
import type { Region } from './compressor.js';
import { valueSizeOf } from './piece.js';

export interface Extremes {
  min: NonNullable<Value>;
  max: NonNullable<Value>;
}

/**
 * Undefined when there is no value but NaN. Text longer than `textLimit` bytes is clipped to the first character
 * boundary past the limit, which keeps its order and shows that it was too long.
 */
export function extremesOf(element: ColumnElement, { start, end }: Region, textLimit: number): Extremes | undefined {
  if (start === end) return undefined;
  const { type } = element;
  const isFloat = type === 'FLOAT' || type === 'DOUBLE';
  if (type === 'BYTE_ARRAY') kernels.findTextExtremes(start, end);
  else if (type === 'FIXED_LEN_BYTE_ARRAY') kernels.findDecimalExtremes(start, end, valueSizeOf(element));
  else if (isFloat) kernels.findFloatExtremes(start, end, valueSizeOf(element));
  else kernels.findIntegerExtremes(start, end, valueSizeOf(element));
  const min = valueAt(element, kernels.leastAt.value, textLimit);
  const max = valueAt(element, kernels.greatestAt.value, textLimit);
  if (!isFloat) return { min, max };
  // Parquet asks for -0 below and +0 above, so that a bound of zero holds however a reader orders the two.
  return Number.isNaN(min) ? undefined : { min: min === 0 ? -0 : min, max: max === 0 ? 0 : max };
}

export function mergeExtremes(a: Extremes | undefined, b: Extremes | undefined): Extremes | undefined {
  if (!a || !b) return a ?? b;
  return {
    min: compareValues(a.min, b.min) <= 0 ? a.min : b.min,
    max: compareValues(a.max, b.max) >= 0 ? a.max : b.max,
  };
}

function valueAt(element: ColumnElement, at: Address, textLimit: number): NonNullable<Value> {
  const view = new DataView(memory.buffer, at);
  switch (element.type) {
    case 'BOOLEAN':
      return view.getUint8(0) === 1;
    case 'INT32':
      return element.converted_type === 'DECIMAL' ? BigInt(view.getInt32(0, true)) : view.getInt32(0, true);
    case 'INT64':
      return view.getBigInt64(0, true);
    case 'FLOAT':
      return view.getFloat32(0, true);
    case 'DOUBLE':
      return view.getFloat64(0, true);
    case 'BYTE_ARRAY': {
      const bytes = Buffer.from(view.buffer, at + 4, view.getInt32(0, true));
      return element.converted_type === 'UTF8' ? clipped(bytes, textLimit) : bytes.toString('hex', 0, textLimit);
    }
    case 'FIXED_LEN_BYTE_ARRAY': {
      const size = valueSizeOf(element);
      return BigInt.asIntN(size * 8, BigInt(`0x${Buffer.from(view.buffer, at, size).toString('hex')}`));
    }
  }
}

function clipped(text: Buffer, limit: number): string {
  let end = Math.min(text.length, limit + 1);
  while (end < text.length && (text[end] & 0xc0) === 0x80) end++;
  return text.toString('utf8', 0, end);
}
