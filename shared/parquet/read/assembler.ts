// Puts the leaves of a struct, list or map together as packed rows, in the type that the table has today.
import type { Vector } from '../../core/batch.js';
import { isNestedType, type ColumnType, type Field } from '../../core/column-type.js';
import { childFields } from '../../core/nested-type.js';
import { END, LeafValues, NULL, PRESENT } from '../../core/nested-value.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { checkReadable } from './plain.js';
import type { Rows } from './rows.js';
import type { StoredField } from './stored-schema.js';

const NO_LEVELS = new Uint8Array(0);

/** A cursor over the entries of one chunk. */
class LeafCursor {
  at = 0;
  values: LeafValues | undefined;
  private pages: Iterator<Rows, void> | undefined;
  private count = 0;
  private definitions: Uint8Array = NO_LEVELS;
  private repetitions: Uint8Array = NO_LEVELS;

  /** With no type, only its levels are wanted. */
  constructor(
    readonly stored: StoredField,
    readonly type: ColumnType | undefined,
  ) {}

  open(pages: Iterator<Rows, void>): void {
    this.pages = pages;
    this.at = this.count = 0;
  }

  /** Every page starts a row, so this is the only place where one is turned. */
  startRow(): void {
    if (this.at < this.count) return;
    const next = this.pages?.next();
    if (!next || next.done) throw new Error('The data file has a column with fewer rows than its row group');
    const { vector, count, definitions, repetitions = NO_LEVELS } = next.value;
    [this.at, this.count, this.values] = [0, count, new LeafValues(vector)];
    this.definitions = definitions ?? new Uint8Array(count);
    this.repetitions = repetitions;
  }

  definition(): number {
    return this.definitions[this.at];
  }

  /** 0 at the end of a page, as at the start of a row. */
  repetition(): number {
    return this.at < this.repetitions.length ? this.repetitions[this.at] : 0;
  }
}

interface Part {
  kind: 'leaf' | 'struct' | 'repeated';
  stored: StoredField;
  /** Undefined for a field that the file lacks. */
  children: (Part | undefined)[];
  leaves: LeafCursor[];
  /** Where the file has none of a struct's fields, a leaf that was dropped still shows whether the struct is null. */
  witness: LeafCursor | undefined;
}

export class Assembler {
  readonly leaves: LeafCursor[];
  private readonly root: Part;

  constructor(field: Field, stored: StoredField) {
    this.root = partOf(field, stored);
    this.leaves = this.root.leaves;
  }

  take(count: number): Vector {
    const out = new TextBuffer();
    const offsets = new Int32Array(count + 1);
    const valid = new Uint8Array(count);
    for (let row = 0; row < count; row++) {
      for (const leaf of this.leaves) leaf.startRow();
      assemble(this.root, out);
      valid[row] = out.bytes[offsets[row]];
      offsets[row + 1] = out.length;
    }
    return {
      storage: 'bytes',
      isBinary: true,
      valid: valid.includes(NULL) ? valid : undefined,
      data: out.bytes.subarray(0, out.length),
      starts: offsets.subarray(0, count),
      ends: offsets.subarray(1),
    };
  }
}

function partOf(field: Field, stored: StoredField): Part {
  const { type } = field;
  checkReadable(stored.element, field);
  if (!isNestedType(type)) {
    return { kind: 'leaf', stored, children: [], leaves: [new LeafCursor(stored, type)], witness: undefined };
  }
  const children = childFields(type).map((child) => {
    const storedChild = stored.children.find(({ element }) => element.field_id === child.id);
    if (!storedChild && type.kind !== 'struct')
      throw new Error(`The data file lacks the ${child.name} of ${field.name}`);
    return storedChild && partOf(child, storedChild);
  });
  const leaves = children.flatMap((child) => child?.leaves ?? []);
  const witness = leaves.length === 0 ? new LeafCursor(firstLeafOf(stored), undefined) : undefined;
  const kind = type.kind === 'struct' ? 'struct' : 'repeated';
  return { kind, stored, children, leaves: witness ? [witness] : leaves, witness };
}

function firstLeafOf(stored: StoredField): StoredField {
  return stored.children.length === 0 ? stored : firstLeafOf(stored.children[0]);
}

/** Packs the value at the cursors, and moves them past it. A null or an empty list has one entry in each of its leaves. */
function assemble({ kind, stored, children, leaves, witness }: Part, out: TextBuffer): void {
  const first = leaves[0];
  if (kind === 'leaf') return first.values?.pack(out, first.at++);
  const definition = first.definition();
  const isNull = definition < stored.definition;
  out.byte(isNull ? NULL : PRESENT);
  if (isNull || (kind === 'repeated' && definition === stored.definition)) {
    for (const leaf of leaves) leaf.at++;
  } else {
    do {
      for (const child of children) {
        if (child) assemble(child, out);
        else out.byte(NULL);
      }
    } while (kind === 'repeated' && first.repetition() > stored.repetition);
    if (witness) for (witness.at++; witness.repetition() > stored.repetition;) witness.at++;
  }
  if (kind === 'repeated' && !isNull) out.byte(END);
}
