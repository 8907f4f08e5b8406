// Sums counts by key in bounded memory. Keys that do not fit are spilled in buckets by hash, and each bucket is then
// summed in the same way.
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';
import { murmur3 } from '../../iceberg/transforms.js';

export type Count = [key: string, count: number];

/** Each level of spilling splits by other bits of a 32-bit hash. */
const BITS_PER_LEVEL = 5;
const BUCKETS = 1 << BITS_PER_LEVEL;
const MAX_LEVELS = Math.floor(32 / BITS_PER_LEVEL);

/** About what a Map entry and a string's header take. */
const ENTRY_BYTES = 80;

/** Each key whose counts do not cancel out, once. Unless it spills, keys come in the order in which they were met. */
export async function* netCounts(
  chunks: AsyncIterable<Count[]>,
  scratch: Scratch,
  memoryBytes: number,
  level = 0,
): AsyncIterable<Count[]> {
  const sums = new Map<string, number>();
  let heldBytes = 0;
  let spill: Spill | undefined;
  try {
    for await (const chunk of chunks) {
      for (const count of chunk) heldBytes += addCount(sums, count);
      if (heldBytes <= memoryBytes || sums.size === 1 || level === MAX_LEVELS) continue;
      spill ??= new Spill(await scratch.create(), level);
      await spill.drain(sums);
      heldBytes = 0;
    }
    if (!spill) {
      yield [...sums];
      return;
    }
    await spill.drain(sums);
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      yield* netCounts(spill.read(bucket), scratch, memoryBytes, level + 1);
    }
  } finally {
    await spill?.file.discard();
  }
}

/** Returns by how many bytes the map grew. */
function addCount(sums: Map<string, number>, [key, count]: Count): number {
  const before = sums.size;
  const sum = (sums.get(key) ?? 0) + count;
  if (sum === 0) sums.delete(key);
  else sums.set(key, sum);
  return (sums.size - before) * (ENTRY_BYTES + 2 * key.length);
}

class Spill {
  private readonly ranges = Array.from({ length: BUCKETS }, (): [start: number, end: number][] => []);

  constructor(
    readonly file: ScratchFile,
    private readonly level: number,
  ) {}

  async drain(sums: Map<string, number>): Promise<void> {
    const buckets = this.ranges.map((): Count[] => []);
    for (const count of sums) {
      const hash = murmur3(Buffer.from(count[0]));
      buckets[(hash >>> (this.level * BITS_PER_LEVEL)) % BUCKETS].push(count);
    }
    sums.clear();
    for (const [bucket, counts] of buckets.entries()) {
      if (counts.length === 0) continue;
      const start = this.file.size;
      await this.file.append(Buffer.from(JSON.stringify(counts)));
      this.ranges[bucket].push([start, this.file.size]);
    }
  }

  async *read(bucket: number): AsyncIterable<Count[]> {
    for (const [start, end] of this.ranges[bucket]) {
      yield JSON.parse(new TextDecoder().decode(await this.file.read(start, end))) as Count[];
    }
  }
}
