import { TIMES } from '../../contract/spelling.js';
import type { Vector } from '../../core/batch.js';
import type { ColumnType, NestedField } from '../../core/column-type.js';
import type { Limits } from '../../core/limits.js';
import { normalizeName } from '../../core/names.js';
import { childrenOf } from '../../core/nested-type.js';
import { END, LeafValues, NULL, PRESENT } from '../../core/nested-value.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { CellKind, type CellColumn } from '../../readers/records.js';
import { Fault, FlatFault } from './cells.js';
import { NestedCells, REPEATED_KEY, Shape, type Part, type UnknownKey } from './nested-cells.js';

interface Parsed {
  vector: Vector;
  faults: Map<number, Fault>;
}

interface LeafParser {
  parse(cells: CellColumn, rowCount: number): Parsed;
}

interface NestedOptions {
  /** The parser that a flat column of this type would have. */
  parserOf(type: ColumnType): LeafParser;
  /** The words for a struct, list or map that is null. */
  nulls: string[];
  limits: Limits;
}

/** A part, with its values in this batch. */
interface Source {
  part: Part;
  children: Source[];
  values: LeafValues | undefined;
}

const NULL_KEY = new Fault('is a key that means null, which no map can have. Correct it, or make the keys strings.');
/** Up to this many keys, comparing each pair costs less than a set of strings. */
const FEW_KEYS = 16;

/** Turns a nested column's cells of JSON into packed rows, batch after batch. A vector is valid until the next call. */
export class NestedParser {
  private readonly cells: NestedCells;
  private readonly parsers = new Map<Part, LeafParser>();
  private readonly out = new TextBuffer();

  constructor(column: NestedField, options: NestedOptions) {
    this.cells = new NestedCells(column, options.nulls, options.limits);
    for (const part of this.cells.parts) {
      const { type } = part.field;
      // Any text is a key, the empty one and the words for null too.
      const isTextKey = isKey(part) && type.kind === 'string';
      if (part.shape === Shape.Leaf && !isTextKey) this.parsers.set(part, options.parserOf(type));
    }
  }

  parse(column: CellColumn, rowCount: number, lines?: Float64Array): Parsed & { unknownKeys: UnknownKey[] } {
    const { cells, out } = this;
    cells.split(column, rowCount, lines);
    const declared = column.kinds?.includes(CellKind.Nested) ? column.declaredType : undefined;
    // A new view, since the kernels keep their copy of a text for as long as it is the same object.
    const root = this.sourceOf(cells.root, cells.text.bytes.subarray(0, cells.text.length), declared);
    const { faults, unknownKeys } = cells;
    const offsets = new Int32Array(rowCount + 1);
    const valid = new Uint8Array(rowCount);
    out.length = 0;
    for (let row = 0; row < rowCount; row++) {
      if (cells.root.kinds[row] !== CellKind.Null && (faults.size === 0 || !faults.has(row))) {
        pack(root, row, out);
        valid[row] = 1;
      }
      offsets[row + 1] = out.length;
    }
    const vector: Vector = {
      storage: 'bytes',
      isBinary: true,
      valid: valid.includes(0) ? valid : undefined,
      data: out.bytes.subarray(0, out.length),
      starts: offsets.subarray(0, rowCount),
      ends: offsets.subarray(1),
    };
    return { vector, faults, unknownKeys };
  }

  /** `declared` is the part's type in a typed file, and json where its reader does not say more. */
  private sourceOf(part: Part, text: Uint8Array, declared: ColumnType | undefined): Source {
    const children = part.children.map((child) => this.sourceOf(child, text, declaredOf(child, declared)));
    const isTyped = declared !== undefined && declared.kind !== 'string';
    const hasValues = part.shape === Shape.Leaf && part.frame.count > 0;
    const values = hasValues ? new LeafValues(this.parseLeaf(part, text, isTyped)) : undefined;
    if (values && isKey(part)) this.checkKeys(part, values);
    return { part, children, values };
  }

  private parseLeaf(part: Part, bytes: Uint8Array, isTyped: boolean): Vector {
    const { count } = part.frame;
    const [starts, ends, kinds] = [
      part.starts.subarray(0, count),
      part.ends.subarray(0, count),
      part.kinds.subarray(0, count),
    ];
    const parser = this.parsers.get(part);
    if (!parser) return { storage: 'bytes', valid: undefined, data: bytes, starts, ends };
    if (isTyped) this.restoreKinds(part);
    const declaredType = isTyped ? part.field.type : undefined;
    const cells = { name: part.field.name, wanted: -1, firstLine: 0, bytes, starts, ends, kinds, declaredType };
    const { vector, faults } = parser.parse(cells, count);
    for (const [entry, fault] of faults)
      this.cells.refuse(part, entry, fault instanceof FlatFault ? fault.inLeaf : fault);
    return vector;
  }

  /** JSON has only strings for a typed file's times and keys, which must not be read in the contract's dialect. */
  private restoreKinds(part: Part): void {
    const { kind } = part.field.type;
    const isTime = TIMES.includes(kind);
    if (!isTime && (!isKey(part) || kind === 'binary')) return;
    const canonical = isTime ? /^[+-]?\d{4,}-\d\d-\d\d(T|$)/ : /^-?\d+(\.\d+)?$/;
    for (let entry = 0; entry < part.frame.count; entry++) {
      if (part.kinds[entry] !== CellKind.Text || !canonical.test(this.cells.textOf(part, entry))) continue;
      part.kinds[entry] = isTime ? CellKind.Temporal : CellKind.Number;
    }
  }

  /** Keys are compared as values, so "1" and "01" are one key where they are numbers. */
  private checkKeys(part: Part, keys: LeafValues): void {
    const { count, owners } = part.frame;
    const seen = new Set<string>();
    for (let entry = 0, first = 0; entry < count; entry++) {
      if (owners[entry] !== owners[first]) first = entry;
      if (keys.valid?.[entry] === 0) {
        this.cells.refuse(part, entry, NULL_KEY);
        continue;
      }
      let isRepeat = false;
      if (owners[first + FEW_KEYS] !== owners[first] || first + FEW_KEYS >= count) {
        for (let other = first; other < entry && !isRepeat; other++) isRepeat = keys.areEqual(other, entry);
      } else {
        if (entry === first) seen.clear();
        isRepeat = seen.size === seen.add(keys.hexAt(entry)).size;
      }
      if (isRepeat) this.cells.refuse(part, entry, REPEATED_KEY);
    }
  }
}

function declaredOf({ field }: Part, parent: ColumnType | undefined): ColumnType | undefined {
  if (!parent || parent.kind === 'json') return parent;
  const names = [field.name, field.renamedFrom ?? field.name].map(normalizeName);
  return childrenOf(parent).find(({ name }) => names.includes(normalizeName(name)))?.type;
}

function isKey(part: Part): boolean {
  return part.parent?.shape === Shape.Map && part.parent.children[0] === part;
}

function pack({ part, children, values }: Source, entry: number, out: TextBuffer): void {
  if (values) return values.pack(out, entry);
  if (part.kinds[entry] === CellKind.Null) return out.byte(NULL);
  out.byte(PRESENT);
  if (part.shape === Shape.Struct) {
    for (let index = 0; index < children.length; index++) pack(children[index], entry, out);
    return;
  }
  for (let item = part.starts[entry], end = part.ends[entry]; item < end; item++) {
    for (let index = 0; index < children.length; index++) pack(children[index], item, out);
  }
  out.byte(END);
}
