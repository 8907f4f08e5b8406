import { nameMatcher, type NameMatch } from '../names.js';
import { listIndexOf, type Route } from './routes.js';
import { stringAt } from './scanner.js';

/** Where the value of a key goes. With neither cells nor keys below, it goes nowhere. */
export interface Slot<Cells> {
  name: string;
  cells: Cells | undefined;
  below: KeyTable<Cells> | undefined;
  /** The number of the last record that had this key, which reveals a repeat. */
  seenIn: number;
}

/** A key as the file writes it, with its quotes. */
export interface Spelling<Cells> {
  text: Uint8Array;
  /** Its bytes four at a time; the last word overlaps the one before, or is padded when it is the only one. */
  words: number[];
  length: number;
  slot: Slot<Cells>;
  /** The key that came after it last time. Records mostly keep one order, so this saves the look-up. */
  next: Spelling<Cells> | undefined;
}

/** Makes the cells for a key, given the wanted columns that take it. */
type OpenCells<Cells> = (name: string, wanted: number[]) => Cells;

/** A nested object may be a map with ever new keys, so what is remembered of them is bounded. */
const MAX_SPELLINGS = 10_000;

/** The keys of the objects at one place in the records. Strings are made only for a spelling that is new. */
export class KeyTable<Cells> {
  first: Spelling<Cells> | undefined;
  /** The slots that are reached by a position in a list. */
  readonly elements = new Map<number, Slot<Cells>>();
  private readonly spellings = new Map<number, Spelling<Cells>[]>();
  private readonly slots = new Map<string, Slot<Cells>>();
  private readonly routeSlots = new Map<Route, Slot<Cells>>();
  private readonly match: (names: string[]) => NameMatch;

  /** `parent` is the path to these objects, or undefined for the records themselves, whose every key is a column. */
  constructor(
    private readonly routes: Route[],
    private readonly openCells: OpenCells<Cells>,
    private readonly parent?: string,
  ) {
    this.match = nameMatcher(routes);
    for (const route of routes) {
      const index = parent === undefined ? -1 : listIndexOf(route);
      if (index >= 0) this.elements.set(index, this.slotOf(route, route.names[0]));
    }
  }

  find(view: DataView, start: number, end: number): Spelling<Cells> | undefined {
    const bucket = this.spellings.get(hashOf(view, start, end));
    return bucket?.find((spelling) => spelling.length === end - start && isSpelt(spelling, view, start));
  }

  /** Binds the keys of one object together, as a header is bound, so that `id` is preferred to `_id` beside it. */
  learn(bytes: Buffer, view: DataView, spans: [number, number][]): void {
    if (this.spellings.size > MAX_SPELLINGS) this.forget();
    const names = spans.map(([start, end]) => stringAt(bytes, start, end));
    const { wanted, rivals } = this.match(names);
    // Two keys that match one column share a slot, so that the record is rejected for repeating it.
    if (rivals) wanted[names.lastIndexOf(rivals.names[1])] = wanted[names.indexOf(rivals.names[0])];
    spans.forEach(([start, end], position) => {
      if (this.find(view, start, end)) return;
      const name = names[position];
      const slot = this.slots.get(name) ?? this.slotOf(this.routes[wanted[position]], name);
      this.slots.set(name, slot);
      const hash = hashOf(view, start, end);
      const text = new Uint8Array(bytes.subarray(start, end));
      const spelling = { text, words: wordsOf(view, start, end), length: end - start, slot, next: undefined };
      this.spellings.set(hash, [...(this.spellings.get(hash) ?? []), spelling]);
    });
  }

  allSpellings(): Spelling<Cells>[] {
    return [...this.spellings.values()].flat();
  }

  /** The slots of all the paths that go on from here. */
  allSlots(): Iterable<Slot<Cells>> {
    if (this.routeSlots.size < this.routes.length) for (const route of this.routes) this.slotOf(route, route.names[0]);
    return this.routeSlots.values();
  }

  private slotOf(route: Route | undefined, key: string): Slot<Cells> {
    const name = this.parent === undefined ? key : `${this.parent}.${key}`;
    if (!route) {
      const cells = this.parent === undefined ? this.openCells(name, [-1]) : undefined;
      return { name, cells, below: undefined, seenIn: 0 };
    }
    const slot = this.routeSlots.get(route) ?? {
      name,
      cells: route.wanted.length > 0 ? this.openCells(name, route.wanted) : undefined,
      below: route.below.length > 0 ? new KeyTable(route.below, this.openCells, name) : undefined,
      seenIn: 0,
    };
    this.routeSlots.set(route, slot);
    return slot;
  }

  private forget(): void {
    this.first = undefined;
    this.spellings.clear();
    for (const [name, slot] of this.slots) if (!slot.cells && !slot.below) this.slots.delete(name);
  }
}

/** Keys are about half of a JSON file, so they are compared by the word. The spelling must fit in `view`. */
export function isSpelt<Cells>({ words, length }: Spelling<Cells>, view: DataView, start: number): boolean {
  const last = words.length - 1;
  for (let index = 0; index < last; index++) if (words[index] !== view.getInt32(start + 4 * index, true)) return false;
  return words[last] === lastWord(view, start, length);
}

function wordsOf(view: DataView, start: number, end: number): number[] {
  const words: number[] = [];
  for (let at = start; at + 4 < end; at += 4) words.push(view.getInt32(at, true));
  return [...words, lastWord(view, start, end - start)];
}

function lastWord(view: DataView, start: number, length: number): number {
  if (length >= 4) return view.getInt32(start + length - 4, true);
  return view.getUint16(start, true) | (view.getUint8(start + length - 1) << 16);
}

function hashOf(view: DataView, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ view.getUint8(at), 0x01000193);
  return hash >>> 2;
}
