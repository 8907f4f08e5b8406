import { crc32, deflateRawSync } from 'node:zlib';

interface ZipTweaks {
  method?: number;
  flags?: number;
  declaredSize?: number;
  /** The compressed bytes, for a method that zlib lacks. */
  packed?: Buffer;
}

/** A zip archive of these members, in this order. The tweaks apply to each of them. */
export function zipArchive(members: Record<string, Uint8Array | string>, tweaks: ZipTweaks = {}): Buffer {
  const { method = 8, flags = 0x800, declaredSize } = tweaks;
  const bodies: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(members)) {
    const name = Buffer.from(path);
    const plain = Buffer.from(content);
    const packed = tweaks.packed ?? (method === 8 ? deflateRawSync(plain) : plain);
    const sizes = u32(crc32(plain), packed.length, declaredSize ?? plain.length);
    const common = [u16(20, flags, method, 0, 33), sizes, u16(name.length, 0)];
    const body = Buffer.concat([u32(0x04034b50), ...common, name, packed]);
    directory.push(Buffer.concat([u32(0x02014b50), u16(20), ...common, u16(0, 0, 0), u32(0, offset), name]));
    bodies.push(body);
    offset += body.length;
  }
  const listing = Buffer.concat(directory);
  const end = [u32(0x06054b50), u16(0, 0, bodies.length, bodies.length), u32(listing.length, offset), u16(0)];
  return Buffer.concat([...bodies, listing, ...end]);
}

/** A zstd frame with no checksum, of raw blocks and of runs given as [byte, length]. */
export function zstdFrame(blocks: (string | Uint8Array | [string, number])[], windowLog = 17): Buffer {
  const parts = blocks.flatMap((block, index) => {
    const [text, size, type] = Array.isArray(block) ? [...block, 1] : [block, Buffer.byteLength(block), 0];
    return [u32((size << 3) | (type << 1) | Number(index === blocks.length - 1)).subarray(0, 3), Buffer.from(text)];
  });
  return Buffer.concat([u32(0xfd2fb528), Buffer.of(0, (windowLog - 10) << 3), ...parts]);
}

const u16 = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);

/** A ustar archive of these members. A name that ends in / is a folder, and null makes a symbolic link. */
export function tarArchive(members: Record<string, Uint8Array | string | null>): Buffer {
  const blocks = Object.entries(members).flatMap(([name, content]) => {
    const body = Buffer.from(content ?? '');
    const header = Buffer.alloc(512);
    header.write(name);
    header.write(body.length.toString(8).padStart(11, '0'), 124);
    header.write(`        ${content === null ? 2 : name.endsWith('/') ? 5 : 0}`, 148);
    header.write('ustar\x0000', 257);
    header.write(
      `${header
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

/** Deflate64 for the text, and then `count` runs of 65,538 copies of its last byte, which plain Deflate cannot express. */
export function deflate64(text: string, count: number): Buffer {
  const code = (value: number, width: number) => value.toString(2).padStart(width, '0');
  const literals = [...Buffer.from(text)].map((byte) => code(0x30 + byte, 8)).join('');
  const bits = `110${literals}${`${code(0xc5, 8)}${'1'.repeat(16)}00000`.repeat(count)}0000000`;
  return Buffer.from(bits.match(/.{1,8}/g)!.map((byte) => parseInt([...byte].reverse().join(''), 2)));
}

/** Streams written by the bzip2 program, since Node has no compressor for it. Streams may be joined. */
export const BZIP2 = {
  /** sku,qty then K1,4 and K2,5 */
  table: Buffer.from('QlpoOTFBWSZTWdEJmFoAAAddgAAQAAQ2AAAIAAguICAAIamTE9R5QgGgB3l4yCCFMpP4u5IpwoSGiEzC0A==', 'base64'),
  /** K3,6 */
  row: Buffer.from('QlpoOTFBWSZTWZFNsxEAAAJcAAAQAAQJAAAIIAAwzQDBpsBxdyRThQkJFNsxEA==', 'base64'),
  /** sku,qty then 50,000 times K1,4, in three blocks */
  blocks: Buffer.from(
    'QlpoMTFBWSZTWWguE88Aw0TdgAAQAAQkAAAIAAguICAAUIBppoClUNNGN4SgqMJQVG+s0oKjKUFRmlBUa7a1vhigrJMprKdkUNCAOpUuAAAIAAISAAAEEAAoM0AUqMYVBUYVBUaVBUf0qCo0qCo4xQVkmU1ndSc97ABOM3AAAEAAEJAAACCAAUGaAKVGMihUeyKFRsUKjYoVGRQqOF3JFOFCQ4GDDBA=',
    'base64',
  ),
  /** k,v */
  header: Buffer.from('QlpoOTFBWSZTWRPGMIkAAAFRgAAQAAQACAEAIAAhmmgzTRc8XckU4UJATxjCJA==', 'base64'),
  /** 40 MB of line ends */
  blank: Buffer.from('QlpoOTFBWSZTWbmF6egBQUFAgIAQAAEACCAAMMwFKaZAkCbFAkCeLuSKcKEhcwvT0A==', 'base64'),
};
