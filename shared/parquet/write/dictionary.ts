import type { Vector } from '../../core/batch.js';
import { startDictionary } from '../../core/kernel-cells.js';
import { kernels, memory, type Address } from '../../core/kernels.js';
import { MB } from '../../core/limits.js';
import { copyIn, copyOut, inWorkspace, reserve } from '../../core/workspace.js';
import { MAX_SLICE_ROWS } from '../slices.js';
import { SLOT_BYTES } from '../slots.js';
import { pieceOf, plainBytesOf, type Piece } from './piece.js';

/** No piece is added past this. With one more on top, an index still fits in 16 bits. */
const MAX_SIZE = 32_768;
const MAX_BYTES = 4 * MB;

/** Fewer distinct values than this say too little about how many more will come. */
const MIN_SAMPLE = 512;
/** How often a doubtful trial is judged. */
const STEP_VALUES = 4096;

/** Snappy shrinks plain values and hardly shrinks indices, so an index byte counts for more. */
const INDEX_WEIGHT = 1.25;

/** The first pieces of a chunk as a dictionary, in the workspace. */
export interface Dictionary {
  pieceCount: number;
  size: number;
  /** The distinct values, PLAIN encoded. */
  entries: Address;
  entriesEnd: Address;
  /** Sixteen bits for each value of those pieces. */
  indices: Address;
  bitWidth: number;
}

/**
 * Numbers the values of as many pieces as a dictionary takes, and returns undefined unless that saves room. It goes on
 * until the dictionary is full, since a column that cycles through thousands of values looks unique at first. Only a
 * `doubtful` trial ends as soon as repeats are too rare.
 */
export function tryDictionary(pieces: Piece[], valueSize: number, doubtful: boolean): Dictionary | undefined {
  const mostValues = pieces.reduce((sum, { valueCount }) => sum + valueCount, 0);
  const largest = pieces.reduce((most, { plain }) => Math.max(most, plain.length), 0);
  const mostBytes = Math.min(
    MAX_BYTES + largest,
    pieces.reduce((sum, { plain }) => sum + plain.length, 0),
  );
  const entries = startDictionary(Math.min(mostValues, MAX_SIZE + MAX_SLICE_ROWS), mostBytes);
  const indices = reserve(2 * mostValues);
  let [pieceCount, valueCount, plainBytes] = [0, 0, 0];
  for (const piece of pieces) {
    if (kernels.dictionarySize.value > MAX_SIZE || kernels.dictionaryBytes.value > MAX_BYTES) break;
    // Only a huge list makes such a piece.
    if (piece.valueCount > MAX_SLICE_ROWS) break;
    const at = indices + 2 * valueCount;
    if (!inWorkspace(() => addPiece(piece, valueSize, at, doubtful ? valueCount : undefined))) return undefined;
    pieceCount++;
    valueCount += piece.valueCount;
    plainBytes += plainBytesOf(piece);
  }
  const [size, bytes] = [kernels.dictionarySize.value, kernels.dictionaryBytes.value];
  const bitWidth = 32 - Math.clz32(Math.max(1, size - 1));
  const pays = bytes + ((valueCount * bitWidth) / 8) * INDEX_WEIGHT < plainBytes;
  return pays ? { pieceCount, size, entries, entriesEnd: entries + bytes, indices, bitWidth } : undefined;
}

/** For at most a slice: numbers the values that are not null, in order of appearance. */
export function numberValues(vector: Vector, rowCount: number): Uint16Array {
  const valueSize = vector.storage === 'bytes' ? 0 : SLOT_BYTES[vector.storage];
  const piece = pieceOf(valueSize, vector, { from: 0, to: rowCount }, (bytes) => bytes.slice());
  const indices = new Uint16Array(piece.valueCount);
  inWorkspace(() => {
    const at = reserve(indices.byteLength);
    startDictionary(piece.valueCount, piece.plain.length);
    addPiece(piece, valueSize, at);
    copyOut(at, indices);
  });
  return indices;
}

/** Writes the index of each value. Given how many came before, it returns false as soon as the trial is hopeless. */
function addPiece(piece: Piece, valueSize: number, indices: Address, countBefore?: number): boolean {
  const count = piece.isConstant ? 1 : piece.valueCount;
  const step = countBefore === undefined ? count : STEP_VALUES;
  for (let done = 0, at = copyIn(piece.plain); done < count;) {
    const [more, out] = [Math.min(step, count - done), indices + 2 * done];
    at = valueSize === 0 ? kernels.addText(at, more, out) : kernels.addFixed(at, more, valueSize, out);
    done += more;
    if (countBefore !== undefined && isHopeless(countBefore + (piece.isConstant ? piece.valueCount : done)))
      return false;
  }
  if (piece.isConstant) {
    const all = new Uint16Array(memory.buffer, indices, piece.valueCount);
    all.fill(all[0]);
  }
  return true;
}

/** Whether there are more distinct values than random draws from the largest dictionary would have given. */
function isHopeless(valueCount: number): boolean {
  const size = kernels.dictionarySize.value;
  return size >= MIN_SAMPLE && size > MAX_SIZE * (1 - Math.exp(-valueCount / MAX_SIZE));
}
