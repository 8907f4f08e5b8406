// A Snappy stream is its uncompressed length, then literals and copies that point backwards. So parts that were
// compressed apart can be joined under one length, and a part can be stored as it is.
import { kernels, type Address } from '../../core/kernels.js';

export interface Region {
  start: Address;
  end: Address;
}

/** Snappy matches only within blocks of this size. */
const BLOCK_BYTES = 64 * 1024;
const MIN_JUDGED_BYTES = 4096;
const MIN_SAVING = 0.02;
const MAX_BLOCKS_SKIPPED = 15;

/** The most that `size` bytes can take once compressed. */
export function compressedRoom(size: number): number {
  return 32 + Math.ceil(size * 1.2);
}

/** Compresses the pages of one chunk. After a block that does not shrink, the next few are stored uncompressed. */
export class PageCompressor {
  private blocksToSkip = 0;
  private lastSkip = 0;

  /**
   * Writes a page's levels and values as one stream, and returns where it ends. The levels of scattered nulls are
   * noise, which says nothing about the values.
   */
  compress(levels: Region | undefined, values: Region, out: Address): Address {
    let at = kernels.writeVarint(sizeOf(levels) + sizeOf(values), out);
    if (levels) for (const [block, size] of blocksOf(levels)) at = kernels.compressBlock(block, size, at);
    for (const [block, size] of blocksOf(values)) at = this.add(block, size, at);
    return at;
  }

  private add(block: Address, size: number, out: Address): Address {
    if (size < MIN_JUDGED_BYTES) return kernels.compressBlock(block, size, out);
    const counterEnd = kernels.compressCounter(block, size, out);
    if (counterEnd !== 0) return counterEnd;
    if (this.blocksToSkip > 0) {
      this.blocksToSkip--;
      return kernels.storeBlock(block, size, out);
    }
    const end = kernels.compressBlock(block, size, out);
    const paid = end - out < size * (1 - MIN_SAVING);
    this.blocksToSkip = this.lastSkip = paid ? 0 : Math.min(this.lastSkip * 2 + 1, MAX_BLOCKS_SKIPPED);
    return end;
  }
}

export function sizeOf(region: Region | undefined): number {
  return region ? region.end - region.start : 0;
}

function* blocksOf({ start, end }: Region): Iterable<[block: Address, size: number]> {
  for (let block = start; block < end; block += BLOCK_BYTES) yield [block, Math.min(BLOCK_BYTES, end - block)];
}
