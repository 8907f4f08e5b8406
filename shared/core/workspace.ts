// The kernels' memory, used as a stack. The whole process shares it, so nothing stays in it across an `await`: each
// piece of work copies its input in, calls kernels and copies the result out, within one call of `inWorkspace`.
import { kernels, memory, PAGE_BYTES, type Address } from './kernels.js';
import { MB } from './limits.js';

/** Kernels may overrun a region by this much, at either end. */
const SLACK = 64;
const TEXT_ROOM = 4 * MB;
const TEXT_AT = aligned(kernels.workspaceStart()) + SLACK;
const STACK_AT = TEXT_AT + TEXT_ROOM + SLACK;

let bytes = new Uint8Array(memory.buffer);
let top = STACK_AT;
let depth = 0;
/** The stretch of text that lies at TEXT_AT. */
let held: { text: Uint8Array; start: number; end: number; isKept?: true } | undefined;

/** Runs synchronous work, and then frees what it reserved. Calls may nest. */
export function inWorkspace<T>(work: () => T): T {
  const before = top;
  depth++;
  try {
    return work();
  } finally {
    top = before;
    if (--depth === 0 && !held?.isKept) held = undefined;
  }
}

/** The room holds whatever was there before. */
export function reserve(size: number): Address {
  if (depth === 0) throw new Error('Room was reserved outside inWorkspace');
  const at = top;
  top += aligned(size) + SLACK;
  if (top > bytes.length) {
    memory.grow(Math.ceil((top - bytes.length) / PAGE_BYTES));
    bytes = new Uint8Array(memory.buffer);
  }
  return at;
}

export function reserveFilled(size: number, byte: number): Address {
  const at = reserve(size);
  bytes.fill(byte, at, at + size);
  return at;
}

export function copyIn(source: ArrayBufferView): Address {
  const at = reserve(source.byteLength);
  bytes.set(bytesOf(source), at);
  return at;
}

/** Fills `target`, or only its first `size` bytes. */
export function copyOut(at: Address, target: ArrayBufferView, size = target.byteLength): void {
  bytesOf(target).set(bytes.subarray(at, at + size));
}

/** A view, which is valid until the next `reserve`. */
export function bytesAt(start: Address, end: Address): Uint8Array {
  return bytes.subarray(start, end);
}

/** A view, which is valid until the next `reserve`. */
export function wordsAt(start: Address, count: number): Int32Array {
  return new Int32Array(bytes.buffer, start, count);
}

/**
 * Copies in `text[start..end)` and gives the address that `text[0]` would have, or undefined if it is too long. The
 * columns of a batch mostly lie in one text, so the copy serves until the outermost `inWorkspace` ends, and takes in
 * enough on both sides for the neighbouring columns. The text must not change until then.
 */
export function shareText(text: Uint8Array, start: number, end: number): Address | undefined {
  if (end - start > TEXT_ROOM) return undefined;
  if (held?.text !== text || start < held.start || end > held.end) {
    const margin = Math.min(((end - start) >> 3) + 1024, (TEXT_ROOM - (end - start)) >> 1);
    held = { text, start: Math.max(0, start - margin), end: Math.min(text.length, end + margin) };
    bytes.set(text.subarray(held.start, held.end), TEXT_AT);
  }
  return TEXT_AT - held.start;
}

/**
 * The same, but the copy serves in later workspaces too, until another text takes its place. The view `text` must be
 * new, and must not be used again once its bytes differ from the copy's.
 */
export function keepText(text: Uint8Array, start: number, end: number): Address | undefined {
  if (end - start > TEXT_ROOM) return undefined;
  held = { text, start, end, isKept: true };
  bytes.set(text.subarray(start, end), TEXT_AT);
  return TEXT_AT - start;
}

function bytesOf(view: ArrayBufferView): Uint8Array {
  return view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

function aligned(size: number): number {
  return Math.ceil(size / 16) * 16;
}
