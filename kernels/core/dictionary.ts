// Numbers distinct values in order of appearance. Equal means the same bits, so -0 and NaN survive.
import { copyShort, matchLength } from './bytes';

const GOLDEN_RATIO: u64 = 0x9e3779b97f4a7c15;

/** Open addressing on a hash's top bits. A slot holds an index plus one. */
let slots: usize = 0;
let slotMask: u32 = 0;
let hashShift: u64 = 0;
/** The distinct values, PLAIN encoded: the body of a dictionary page. */
let entries: usize = 0;
/** For text, the address of each entry. */
let addresses: usize = 0;

export let dictionarySize: u32 = 0;
export let dictionaryBytes: u32 = 0;

/** `table` has two words for each of 2^bits slots. The caller adds few enough values to leave some slots free. */
export function startDictionary(table: usize, bits: u32, entriesAt: usize): void {
  slots = table;
  slotMask = (1 << bits) - 1;
  hashShift = 64 - bits;
  addresses = table + (4 << bits);
  entries = entriesAt;
  dictionarySize = dictionaryBytes = 0;
  memory.fill(slots, 0, 4 << bits);
}

/** Writes the 16-bit index of each of `count` PLAIN values of `size` bytes. Returns where the values end. */
export function addFixed(plain: usize, count: u32, size: u32, indices: usize): usize {
  if (size === 4) addWords<u32>(plain, count, indices);
  else if (size === 8) addWords<u64>(plain, count, indices);
  else for (let at: u32 = 0; at < count; at++) store<u16>(indices + 2 * at, indexOfFixed(plain + at * size, size));
  return plain + count * size;
}

/** The same for values that each follow their length. */
export function addText(plain: usize, count: u32, indices: usize): usize {
  for (const last = indices + 2 * count; indices < last; indices += 2) {
    const length = load<u32>(plain);
    const slot = slotOfText(plain + 4, length);
    let known = load<u32>(slot);
    if (known === 0) {
      store<u32>(addresses + 4 * dictionarySize, entries + dictionaryBytes);
      known = insert(slot, plain, 4 + length);
    }
    store<u16>(indices, known - 1);
    plain += 4 + length;
  }
  return plain;
}

/** The text's index, or -1. */
export function findText(start: usize, length: u32): i32 {
  return load<i32>(slotOfText(start, length)) - 1;
}

/** The address of a text's length, which its bytes follow. */
export function textAt(index: i32): usize {
  return load<u32>(addresses + 4 * index);
}

function addWords<T>(plain: usize, count: u32, indices: usize): void {
  const table = slots;
  const values = entries - sizeof<T>();
  const shift = hashShift;
  for (const last = indices + 2 * count; indices < last; indices += 2, plain += sizeof<T>()) {
    const value = load<T>(plain);
    let slot = <u32>(mix(0, <u64>value) >> shift);
    let known = load<u32>(table + 4 * slot);
    while (known !== 0 && load<T>(values + known * sizeof<T>()) !== value) {
      slot = (slot + 1) & slotMask;
      known = load<u32>(table + 4 * slot);
    }
    if (known === 0) known = insert(table + 4 * slot, plain, sizeof<T>());
    store<u16>(indices, known - 1);
  }
}

function indexOfFixed(start: usize, size: u32): u32 {
  let slot = firstSlot(start, size);
  let known = load<u32>(slots + 4 * slot);
  while (known !== 0 && matchLength(entries + (known - 1) * size, start, size) < size) {
    slot = (slot + 1) & slotMask;
    known = load<u32>(slots + 4 * slot);
  }
  return (known === 0 ? insert(slots + 4 * slot, start, size) : known) - 1;
}

/** The address of the slot that holds the text, or of the free one that would. */
function slotOfText(start: usize, length: u32): usize {
  let slot = firstSlot(start, length);
  for (let known = load<u32>(slots + 4 * slot); known !== 0; known = load<u32>(slots + 4 * slot)) {
    const entry = textAt(known - 1);
    if (load<u32>(entry) === length && matchLength(entry + 4, start, length) >= length) break;
    slot = (slot + 1) & slotMask;
  }
  return slots + 4 * slot;
}

function insert(slot: usize, value: usize, size: u32): u32 {
  copyShort(entries + dictionaryBytes, value, size);
  dictionaryBytes += size;
  store<u32>(slot, ++dictionarySize);
  return dictionarySize;
}

/** Up to 16 bytes take no branch on the length, which would be mispredicted as often as lengths differ. */
function firstSlot(start: usize, length: u32): u32 {
  const head = min<u32>(length, 8);
  const unused = <u64>(32 - 4 * head);
  const tail = start + length - head;
  // In two steps, since a shift by 64 would be none.
  let hash = mix(length, (load<u64>(start) << unused) << unused);
  for (let at = start + 8; at < tail; at += 8) hash = mix(hash, load<u64>(at));
  return <u32>(mix(rotl<u64>(hash, 29), (load<u64>(tail) << unused) << unused) >> hashShift);
}

function mix(hash: u64, word: u64): u64 {
  const both = hash ^ word;
  return (both ^ (both >> 32)) * GOLDEN_RATIO;
}
