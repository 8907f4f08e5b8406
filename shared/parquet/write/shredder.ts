// Takes packed structs, lists and maps apart into their leaves, with Parquet's definition and repetition levels.
import { SLOT_BYTES, storageOf, type BytesVector } from '../../core/batch.js';
import { isNestedType, type Field } from '../../core/column-type.js';
import type { ColumnStats } from '../../core/data-file.js';
import { childFields } from '../../core/nested-type.js';
import { END, lengthAt, NULL } from '../../core/nested-value.js';
import { ByteBuffer } from '../byte-buffer.js';
import { REPEATED_GROUPS, type Levels } from '../schema.js';
import { MAX_SLICE_ROWS, type Slice } from '../slices.js';
import { columnOf, type Column } from './chunk.js';
import type { Keep } from './piece.js';

/** A piece ends with the row that takes it past this, so that every page starts a row and most fit a dictionary. */
const PIECE_ENTRIES = MAX_SLICE_ROWS / 2;
/** Below this, a loop beats the cost of a subarray. */
const SHORT_COPY = 48;

/** One class for every kind of field, so that the loop sees one shape of object. */
class Part {
  readonly children: Part[];
  readonly isRepeated: boolean;
  /** Of a leaf. */
  readonly column: Column | undefined;
  /** The bytes of a packed value, or 0 where it follows its length, and which of them the file holds. */
  readonly slotBytes: number = 0;
  readonly firstByte: number = 0;
  readonly definition: number;
  readonly repetition: number;
  readonly definitions = new ByteBuffer();
  readonly repetitions = new ByteBuffer();
  readonly plain = new ByteBuffer();
  /** For a leaf, in the open piece. Otherwise in the whole file. */
  entryCount = 0;
  valueCount = 0;

  constructor(
    readonly field: Field,
    parentPath: string[],
    parent: Levels,
  ) {
    const { name, type, required } = field;
    const group = type.kind === 'list' || type.kind === 'map' ? [REPEATED_GROUPS[type.kind]] : [];
    const path = [...parentPath, name, ...group];
    this.isRepeated = group.length > 0;
    this.definition = parent.definition + Number(!required);
    this.repetition = parent.repetition + group.length;
    const levels = { definition: this.definition + group.length, repetition: this.repetition };
    this.children = childFields(type).map((child) => new Part(child, path, levels));
    this.column = isNestedType(type) ? undefined : columnOf({ ...field, name: path.join('.') }, { path, levels });
    const storage = storageOf(type);
    if (!this.column || storage === 'bytes') return;
    this.slotBytes = SLOT_BYTES[storage];
    // A file can hold a decimal in fewer bytes than a batch does: its low ones, which come last only in an int128.
    this.firstByte = storage === 'int128' ? this.slotBytes - this.column.valueSize : 0;
  }
}

export class Shredder {
  /** The leaves, in the file's order. */
  readonly columns: Column[];
  private readonly root: Part;
  private readonly parts: Part[];
  private data: Uint8Array = new Uint8Array(0);
  private isFull = false;

  constructor(field: Field) {
    this.root = new Part(field, [], { definition: 0, repetition: 0 });
    const flatten = (part: Part): Part[] => [part, ...part.children.flatMap(flatten)];
    this.parts = flatten(this.root);
    this.columns = this.parts.flatMap(({ column }) => column ?? []);
  }

  /** Adds pieces to the columns. */
  append({ data, starts, valid }: BytesVector, { from, to }: Slice, keep: Keep): void {
    const { root } = this;
    this.data = new Uint8Array(data.buffer, data.byteOffset, data.length);
    for (let row = from; row < to; row++) {
      if (valid?.[row] !== 0) this.shred(root, starts[row], 0);
      else if (root.field.required) throw new Error(`Column ${root.field.name} is required, but got a null`);
      else this.addAbsent(root, 0, 0);
      if (this.isFull || row === to - 1) this.endPieces(keep);
    }
  }

  /** Parquet has no statistics for a struct, list or map. These tell how many are null without reading the file. */
  groupStats(rowCount: number): ColumnStats[] {
    return this.parts
      .filter(({ column }) => !column)
      .map(({ field, entryCount, valueCount }) => ({
        fieldId: field.id,
        bytes: 0,
        nullCount: entryCount - valueCount,
        ...(entryCount !== rowCount && { valueCount: entryCount }),
      }));
  }

  /** Returns where the packed value ends. */
  private shred(part: Part, start: number, repetition: number): number {
    const { data } = this;
    const { children } = part;
    let at = start + 1;
    if (data[start] === NULL) {
      this.addAbsent(part, part.definition - 1, repetition);
      return at;
    }
    part.valueCount++;
    if (part.column) return this.addValue(part, part.column.valueSize, at, repetition);
    part.entryCount++;
    if (!part.isRepeated) {
      for (let index = 0; index < children.length; index++) at = this.shred(children[index], at, repetition);
      return at;
    }
    if (data[at] === END) for (const child of children) this.addAbsent(child, part.definition, repetition);
    for (let level = repetition; data[at] < END; level = part.repetition) {
      for (let index = 0; index < children.length; index++) at = this.shred(children[index], at, level);
    }
    return at + 1;
  }

  private addValue(leaf: Part, valueSize: number, at: number, repetition: number): number {
    const { data } = this;
    const { plain, slotBytes } = leaf;
    this.addLevels(leaf, leaf.definition, repetition);
    const size = valueSize || 4 + lengthAt(data, at);
    const start = at + leaf.firstByte;
    plain.reserve(size);
    const { bytes, length } = plain;
    if (size > SHORT_COPY) bytes.set(data.subarray(start, start + size), length);
    else for (let offset = 0; offset < size; offset++) bytes[length + offset] = data[start + offset];
    plain.length += size;
    return at + (slotBytes || size);
  }

  private addAbsent(part: Part, definition: number, repetition: number): void {
    if (part.column) return this.addLevels(part, definition, repetition);
    part.entryCount++;
    for (const child of part.children) this.addAbsent(child, definition, repetition);
  }

  private addLevels(leaf: Part, definition: number, repetition: number): void {
    const { definitions, repetitions } = leaf;
    const entry = leaf.entryCount++;
    if (entry === definitions.bytes.length) {
      definitions.length = repetitions.length = entry;
      definitions.reserve(1);
      repetitions.reserve(1);
    }
    definitions.bytes[entry] = definition;
    repetitions.bytes[entry] = repetition;
    if (entry === PIECE_ENTRIES) this.isFull = true;
  }

  private endPieces(keep: Keep): void {
    this.isFull = false;
    for (const leaf of this.parts) {
      const { column, entryCount, valueCount, definitions, repetitions, plain } = leaf;
      if (!column) continue;
      column.pieces.push({
        rowCount: entryCount,
        valid: undefined,
        definitions: keep(definitions.bytes.subarray(0, entryCount)),
        repetitions: leaf.repetition > 0 ? keep(repetitions.bytes.subarray(0, entryCount)) : undefined,
        valueCount,
        plain: keep(plain.contents()),
        isConstant: false,
      });
      leaf.entryCount = leaf.valueCount = plain.length = 0;
    }
  }
}
