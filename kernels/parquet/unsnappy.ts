// Reads the elements of a Snappy stream. The stream may be damaged, so every length and offset is checked.
import { byteAt, copyShort } from '../core/bytes';

const SHORT_LITERAL_BYTES: u32 = 60;

/** False unless the elements in [at, end) give exactly the bytes of [start, outEnd). */
export function uncompress(at: usize, end: usize, start: usize, outEnd: usize): bool {
  let out = start;
  while (at < end) {
    const word = load<u64>(at);
    const kind = (<u32>word) & 3;
    let length = (((<u32>word) >> 2) & 63) + 1;
    if (kind === 0) {
      const lengthBytes = length > SHORT_LITERAL_BYTES ? length - SHORT_LITERAL_BYTES : 0;
      if (lengthBytes > 0) length = lowBytes(word >> 8, lengthBytes) + 1;
      at += 1 + lengthBytes;
      if (at > end || length - 1 >= end - at || length > outEnd - out) return false;
      copyShort(out, at, length);
      at += length;
    } else {
      // The offset takes 1, 2 or 4 bytes. In the first form, the tag has three more of its bits.
      const offsetBytes = (<u32>1) << (kind - 1);
      const isShort = -(<i32>(kind === 1));
      const offset = lowBytes(word >> 8, offsetBytes) | (((<u32>word) << 3) & 0x700 & isShort);
      length = ((length - 1) & (63 ^ (56 & isShort))) + 1 + (3 & isShort);
      if (offset - 1 >= out - start || length > outEnd - out) return false;
      repeat(out, offset, length);
      at += 1 + offsetBytes;
    }
    out += length;
  }
  return at === end && out === outEnd;
}

function lowBytes(word: u64, count: u32): u32 {
  return <u32>(word & (((<u64>1) << (8 * count)) - 1));
}

/** The source may overlap the copy, which then repeats it. */
function repeat(out: usize, offset: u32, length: u32): void {
  if (offset >= min<u32>(length, 16)) copyShort(out, out - offset, length);
  else for (const last = out + length; out < last; out++) store<u8>(out, byteAt(out - offset));
}
