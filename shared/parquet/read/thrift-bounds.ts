import { readVarInt } from 'hyparquet/src/thrift.js';
import type { DataReader } from 'hyparquet/src/types.js';

const MAX_DEPTH = 16;

/**
 * Walks a Thrift compact struct without building it, and throws a RangeError if it runs past the view. hyparquet
 * allocates a list before reading it, so a damaged length would cost hundreds of megabytes.
 */
export function skipStruct(reader: DataReader, depth = 0): void {
  for (;;) {
    const byte = reader.view.getUint8(reader.offset++);
    if ((byte & 0x0f) === 0) return;
    if (byte >> 4 === 0) readVarInt(reader);
    // A boolean field's value is its type.
    if ((byte & 0x0f) > 2) skipValue(reader, byte & 0x0f, depth + 1);
  }
}

function skipValue(reader: DataReader, type: number, depth: number): void {
  if (depth > MAX_DEPTH) throw new Error('its metadata is nested too deeply');
  if (type >= 1 && type <= 3) reader.offset += 1;
  else if (type >= 4 && type <= 6) readVarInt(reader);
  else if (type === 7) reader.offset += 8;
  else if (type === 8) {
    const length = readVarInt(reader) >>> 0;
    reader.offset += length;
  } else if (type === 9) skipList(reader, depth);
  else if (type === 12) skipStruct(reader, depth);
  else throw new Error('its metadata is not valid Thrift');
}

function skipList(reader: DataReader, depth: number): void {
  const byte = reader.view.getUint8(reader.offset++);
  const size = byte >> 4 === 15 ? readVarInt(reader) >>> 0 : byte >> 4;
  if (size > reader.view.byteLength - reader.offset) throw new RangeError('a list is longer than its metadata');
  for (let index = 0; index < size; index++) skipValue(reader, byte & 0x0f, depth + 1);
}
