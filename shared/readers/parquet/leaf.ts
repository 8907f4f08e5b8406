import { MB, type Limits } from '../../core/limits.js';
import { rowTooLarge, CellKind } from '../records.js';
import { nullMask, type Decoder, type SizedCells, type SliceReader } from './decoder.js';
import type { PageReader } from './pages.js';
import { RunReader } from './rle.js';
import type { SchemaNode } from './schema-tree.js';
import { emptyCells } from './text-values.js';

/** Consecutive entries of one page: a cell for each, nulls included. */
interface Slice extends SizedCells {
  /** Empty when no entry is null. */
  definitions: Uint8Array;
  repetitions: Uint8Array;
}

interface OpenPage {
  left: number;
  definitions: RunReader;
  repetitions: RunReader;
  readSlice: SliceReader;
}

/** When a column has gathered this much, its batch ends. */
const GATHERED_BYTES = MB;
const NO_LEVELS = new Uint8Array(0);

/** A cursor over one chunk. Slices are decoded ahead by `ready`, so that a batch is then put together without waiting. */
export class Leaf {
  /** The cursor is at entry `at` of the first. */
  readonly slices: Slice[] = [];
  at = 0;
  private page: OpenPage | undefined;

  constructor(
    readonly node: SchemaNode,
    private readonly pages: PageReader,
    private readonly decoder: Decoder,
    /** Entries not yet decoded. */
    private left: number,
    private readonly sliceSize: number,
  ) {
    decoder.setDictionary(undefined);
  }

  get isSpent(): boolean {
    return this.slices.length === 0 && this.left === 0;
  }

  /** For a leaf in no list, whose entries are rows: how many the current slice can give, up to `most`. */
  async readySlice(most: number): Promise<number> {
    if (this.slices.length === 0 && !(await this.decode())) throw fewerRows();
    return countWithinSize(this.slices[0], this.at, most);
  }

  /** Decodes up to `most` whole rows, and the entry after them that shows where the last one ends. */
  async readyRows(most: number, limits: Limits, line: number): Promise<number> {
    let rows = -1;
    let size = 0;
    let rowStart = 0;
    for (let index = 0; index < this.slices.length || (await this.decode()); index++) {
      const { repetitions, starts, ends } = this.slices[index];
      for (let at = index === 0 ? this.at : 0; at < starts.length; at++) {
        if (this.node.repetition === 0 || repetitions[at] === 0) {
          if (++rows === most || size > GATHERED_BYTES) return rows;
          rowStart = size;
        } else if (rows < 0) throw new Error('a list has no start');
        size += ends[at] - starts[at] + 2;
      }
      if (size - rowStart > limits.maxRecordBytes + starts.length) throw rowTooLarge(limits, line + rows);
    }
    if (rows < 0) throw fewerRows();
    return rows + 1;
  }

  definition(): number {
    if (this.slices.length === 0) throw fewerRows();
    const { definitions } = this.slices[0];
    return definitions.length === 0 ? this.node.definition : definitions[this.at];
  }

  /** 0 at the end of the chunk, as at the start of a row. */
  repetition(): number {
    return this.slices.length === 0 || this.node.repetition === 0 ? 0 : this.slices[0].repetitions[this.at];
  }

  /** Within the current slice. */
  skip(count: number): void {
    if (this.slices.length === 0) throw fewerRows();
    this.at += count;
    if (this.at < this.slices[0].kinds.length) return;
    this.slices.shift();
    this.at = 0;
  }

  private async decode(): Promise<boolean> {
    if (this.left === 0) return false;
    while (!this.page?.left) await this.turnPage();
    const { page, node } = this;
    const count = Math.min(page.left, this.sliceSize);
    page.left -= count;
    this.left -= count;
    const isFull = page.definitions.skipRun(node.definition, count);
    const definitions = isFull ? NO_LEVELS : page.definitions.read(new Uint8Array(count));
    const repetitions = node.repetition === 0 ? NO_LEVELS : page.repetitions.read(new Uint8Array(count));
    const nulls = { count: countNulls(definitions, node.definition), definitions, defined: node.definition };
    const cells = nulls.count < count ? page.readSlice(count, nulls) : nullCells(count);
    this.slices.push({ ...cells, definitions, repetitions });
    return true;
  }

  private async turnPage(): Promise<void> {
    const { definition, repetition } = this.node;
    const page = await this.pages.next();
    if (page.isDictionary) return this.decoder.setDictionary(page);
    if (page.count > this.left) throw new Error('a column has more values than it declares');
    // A page that holds only nulls may have an empty values section.
    let readSlice: SliceReader | undefined;
    this.page = {
      left: page.count,
      definitions: new RunReader(page.definitions, 32 - Math.clz32(definition)),
      repetitions: new RunReader(page.repetitions, 32 - Math.clz32(repetition)),
      readSlice: (count, nulls) => (readSlice ??= this.decoder.open(page))(count, nulls),
    };
  }
}

/** Rows that share a long dictionary entry cost nothing here, but they do wherever they are copied. */
function countWithinSize({ starts, ends, longest }: SizedCells, from: number, most: number): number {
  const end = Math.min(starts.length, from + most);
  if ((end - from) * longest <= GATHERED_BYTES) return end - from;
  let at = from;
  for (let size = 0; at < end && size <= GATHERED_BYTES; at++) size += ends[at] - starts[at];
  return at - from;
}

function countNulls(definitions: Uint8Array, defined: number): number {
  let nulls = 0;
  let excess = 0;
  for (let index = 0; index < definitions.length; index++) {
    nulls -= nullMask(definitions[index], defined);
    excess |= defined - definitions[index];
  }
  if (excess < 0) throw new Error('a value has an impossible level');
  return nulls;
}

function nullCells(count: number): SizedCells {
  const cells = emptyCells(count);
  cells.kinds.fill(CellKind.Null);
  return cells;
}

function fewerRows(): Error {
  return new Error('a column has fewer rows than its row group');
}
