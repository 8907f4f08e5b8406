// Decides which version of each key survives an upsert. It knows nothing of files: a row is a source and an index.
import { deserialize, serialize } from 'node:v8';
import { compareValues, type Value } from '../../core/column-type.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';

/**
 * The greater `orderBy` wins, then the greater `tiebreak`. A row or tombstone from before the contract chose that column
 * has a null, which says nothing of its age, so the tiebreak alone decides. One that `needsRival` loses
 * unless the other side has its key too.
 */
export type Contender = [
  key: string,
  orderBy: Value,
  tiebreak: number,
  source: number,
  row: number,
  needsRival?: boolean,
];

type Batches = AsyncIterable<Contender[]>;

export interface ContestOptions {
  incoming: Batches;
  /** The table's rows and tombstones, each key at most once. `wanted` says which keys are worth sending. */
  standing(wanted: (key: string) => boolean): Batches;
  lose(source: number, row: number): void;
}

/** Keeps every incoming key in memory. */
export async function runContest(options: ContestOptions): Promise<void> {
  const leaders = new Map<string, Contender>();
  const challenge = (contender: Contender, leader: Contender): void => {
    const [winner, loser] = beats(contender, leader) ? [contender, leader] : [leader, contender];
    options.lose(loser[3], loser[4]);
    leaders.set(winner[0], winner);
  };
  for await (const batch of options.incoming) {
    for (const contender of batch) {
      const leader = leaders.get(contender[0]);
      if (leader) challenge(contender, leader);
      else leaders.set(contender[0], contender);
    }
  }
  for await (const batch of options.standing((key) => leaders.has(key))) {
    for (const contender of batch) {
      const leader = leaders.get(contender[0]);
      if (leader) challenge(contender, leader);
      else if (contender[5]) options.lose(contender[3], contender[4]);
      // No other standing row has this key.
      leaders.delete(contender[0]);
    }
  }
  for (const [, , , source, row, needsRival] of leaders.values()) if (needsRival) options.lose(source, row);
}

/** Splits both sides by a hash of the key onto disk, and runs one contest per share. */
export async function runSpilledContest(options: ContestOptions, scratch: Scratch, shares: number): Promise<void> {
  const file = await scratch.create();
  try {
    // Most of a table's keys are not in the delivery, and one bit per hash keeps most of those off the disk.
    const hashes = new Uint8Array(2 ** HASH_BITS / 8);
    const incoming = await spill(noting(options.incoming, hashes), file, shares);
    const standing = await spill(
      options.standing((key) => isNoted(hashes, hashOf(key))),
      file,
      shares,
    );
    for (let share = 0; share < shares; share++) {
      await runContest({
        ...options,
        incoming: readBack(file, incoming[share]),
        standing: () => readBack(file, standing[share]),
      });
    }
  } finally {
    await file.discard();
  }
}

async function* noting(batches: Batches, hashes: Uint8Array): Batches {
  for await (const batch of batches) {
    for (const hash of batch.map(([key]) => hashOf(key))) hashes[hash >>> 3] |= 1 << (hash & 7);
    yield batch;
  }
}

function isNoted(hashes: Uint8Array, hash: number): boolean {
  return (hashes[hash >>> 3] & (1 << (hash & 7))) !== 0;
}

function beats(a: Contender, b: Contender): boolean {
  const order = a[1] === null || b[1] === null ? 0 : compareValues(a[1], b[1]);
  return order === 0 ? a[2] > b[2] : order > 0;
}

type Extent = [start: number, end: number];

/** Contenders held in memory, over all shares, between two writes. */
const SPILL_ROWS = 65_536;
const HASH_BITS = 24;

async function spill(batches: Batches, file: ScratchFile, shares: number): Promise<Extent[][]> {
  const extents = Array.from({ length: shares }, (): Extent[] => []);
  const waiting = Array.from({ length: shares }, (): Contender[] => []);
  const flush = async (): Promise<void> => {
    for (const [share, contenders] of waiting.entries()) {
      const start = file.size;
      await file.append(serialize(contenders.splice(0)));
      extents[share].push([start, file.size]);
    }
  };
  let held = 0;
  for await (const batch of batches) {
    for (const contender of batch) waiting[hashOf(contender[0]) % shares].push(contender);
    held += batch.length;
    if (held < SPILL_ROWS) continue;
    await flush();
    held = 0;
  }
  await flush();
  return extents;
}

async function* readBack(file: ScratchFile, extents: Extent[]): Batches {
  for (const [start, end] of extents) yield deserialize(await file.read(start, end)) as Contender[];
}

/** FNV-1a, less its low bits, which are the weakest. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return hash >>> (32 - HASH_BITS);
}
