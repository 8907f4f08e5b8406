// Brings together the versions of each key. It knows nothing of files: a row is a source and an index.
import { deserialize, serialize } from 'node:v8';
import { compareValues, type Value } from '../../core/column-type.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';

/** Within one turn, the greater `orderBy` wins, then the greater `tiebreak`. `origin` is for the caller. */
export type Contender = [key: string, orderBy: Value, tiebreak: number, source: number, row: number, origin?: number];

type Batches = AsyncIterable<Contender[]>;

export interface ContestOptions {
  /** In the order of their turns. */
  incoming: Batches;
  /** By default all have one turn. */
  turnOf?(source: number): number;
  /** An incoming row has lost to another of its turn. */
  lose(source: number, row: number): void;
  /** The table's rows and tombstones, each key at most once. It is called once `incoming` has been read. */
  standing(): Batches;
  /** Called once for each key of either side, with each turn's best row. */
  meet?(standing: Contender | undefined, challengers: Contender[]): void;
}

/** Keeps every incoming key in memory. */
export async function runContest(options: ContestOptions): Promise<void> {
  const byKey = new Map<string, Contender[]>();
  for await (const batch of options.incoming) {
    for (const contender of batch) {
      const challengers = byKey.get(contender[0]);
      if (challengers) enter(options, challengers, contender);
      else byKey.set(contender[0], [contender]);
    }
  }
  for await (const batch of options.standing()) {
    for (const contender of batch) {
      options.meet?.(contender, byKey.get(contender[0]) ?? []);
      byKey.delete(contender[0]);
    }
  }
  for (const challengers of byKey.values()) options.meet?.(undefined, challengers);
}

function enter(options: ContestOptions, challengers: Contender[], contender: Contender): void {
  const last = challengers[challengers.length - 1];
  if (options.turnOf?.(last[3]) !== options.turnOf?.(contender[3])) return void challengers.push(contender);
  const [winner, loser] = beats(contender, last, contender[2] > last[2]) ? [contender, last] : [last, contender];
  options.lose(loser[3], loser[4]);
  challengers[challengers.length - 1] = winner;
}

/** Splits both sides by a hash of the key onto disk, and runs one contest per share. */
export async function runSpilledContest(options: ContestOptions, scratch: Scratch, shares: number): Promise<void> {
  const file = await scratch.create();
  try {
    const incoming = await spill(options.incoming, file, shares);
    const standing = await spill(options.standing(), file, shares);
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

/** A row or tombstone from before the contract chose `order_by` has a null, which says nothing of its age, so that is a tie. */
export function beats(a: Contender, b: Contender, winsTie: boolean): boolean {
  const order = a[1] === null || b[1] === null ? 0 : compareValues(a[1], b[1]);
  return order === 0 ? winsTie : order > 0;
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
