// A library's decoder grows its own memory, after which V8 checks every typed array in the process for a detached buffer.
import { readVarInt } from 'hyparquet/src/thrift.js';
import { kernels } from '../core/kernels.js';
import { bytesAt, copyIn, inWorkspace, reserve } from '../core/workspace.js';
import { viewOf } from './byte-buffer.js';

/** Throws unless the stream is sound and holds `length` bytes. */
export function uncompressSnappy(stream: Uint8Array, length: number): Uint8Array {
  const reader = { view: viewOf(stream), offset: 0 };
  if (readVarInt(reader) !== length) throw new Error('a page has the wrong length');
  return inWorkspace(() => {
    const at = copyIn(stream);
    const out = reserve(length);
    if (!kernels.uncompress(at + reader.offset, at + stream.length, out, out + length)) {
      throw new Error('its Snappy data cannot be unpacked');
    }
    return bytesAt(out, out + length).slice();
  });
}
