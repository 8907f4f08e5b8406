// hysnappy decodes as fast, but a whole conversion takes 5 to 8% more CPU with it: it makes a new array for each page,
// and it grows its own memory, after which V8 checks every typed array in the process for a detached buffer.
import { readVarInt } from 'hyparquet/src/thrift.js';
import { kernels } from '../core/kernels.js';
import { copyIn, copyOut, inWorkspace, reserve } from '../core/workspace.js';
import { viewOf } from './byte-buffer.js';

/** Throws unless the stream is sound and holds `length` bytes. `roomFor` gives the array that takes them. */
export function uncompressSnappy(
  stream: Uint8Array,
  length: number,
  roomFor = (size: number): Uint8Array => new Uint8Array(size),
): Uint8Array {
  const reader = { view: viewOf(stream), offset: 0 };
  if (readVarInt(reader) !== length) throw new Error('a page has the wrong length');
  return inWorkspace(() => {
    const at = copyIn(stream);
    const out = reserve(length);
    if (!kernels.uncompress(at + reader.offset, at + stream.length, out, out + length)) {
      throw new Error('its Snappy data cannot be unpacked');
    }
    const bytes = roomFor(length);
    copyOut(out, bytes);
    return bytes;
  });
}
