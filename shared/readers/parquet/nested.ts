// Puts structs, lists and maps back together from their leaves' levels, as JSON text. hyparquet's assembly makes
// JavaScript objects, in which a map's keys would be reordered and wide numbers rounded.
import { TextBuffer } from '../../core/text-buffer.js';
import { CellKind } from '../records.js';
import type { Leaf } from './leaf.js';
import type { SchemaNode } from './schema-tree.js';

/** Writes the value at the leaves' cursors, and moves them past it. */
type Writer = () => void;

export class NestedWriter {
  readonly out = new TextBuffer();
  /** Why the row that is being written cannot be JSON. */
  private fault: string | undefined;
  private readonly writeValue: Writer;

  /** `leaves` are those below `root`, in order. */
  constructor(
    private readonly root: SchemaNode,
    private readonly leaves: Leaf[],
  ) {
    this.writeValue = this.field(root);
  }

  /** Appends one row to `out`, and returns its CellKind. */
  writeRow(): number {
    const { root, leaves, out } = this;
    const start = out.length;
    const isNull = leaves[0].definition() < root.definition - Number(isRepeated(root));
    if (isNull) for (const leaf of leaves) leaf.skip(1);
    else this.writeValue();
    if (leaves.some((leaf) => leaf.repetition() !== 0)) throw disagreement();
    if (this.fault === undefined) return isNull ? CellKind.Null : CellKind.Nested;
    out.length = start;
    out.text(this.fault);
    this.fault = undefined;
    return CellKind.Error;
  }

  private field(node: SchemaNode): Writer {
    const body = this.body(node);
    return isRepeated(node) ? this.repeat(node, body, '[]') : this.unless(node, 'null', body);
  }

  private body(node: SchemaNode): Writer {
    if (node.children.length === 0) return this.scalar(node, false);
    const [entry] = node.children;
    const shape = shapeOf(node);
    if (shape === 'list')
      return this.repeat(entry, isElement(entry, node) ? this.body(entry) : this.field(entry.children[0]), '[]');
    if (shape === 'map') return this.repeat(entry, this.pair(entry), '{}');
    const struct = this.struct(node);
    if (shape === 'struct') return struct;
    return () => {
      struct();
      this.fault = 'a Parquet VARIANT, which is not supported';
    };
  }

  private struct({ children }: SchemaNode): Writer {
    const { out } = this;
    const fields = children.map((child, index) => ({
      lead: Buffer.from(`${index === 0 ? '{' : ','}${JSON.stringify(child.element.name)}:`),
      write: this.field(child),
    }));
    return () => {
      for (const { lead, write } of fields) {
        out.copy(lead, 0, lead.length);
        write();
      }
      out.byte(0x7d);
    };
  }

  private pair({ children: [key, value] }: SchemaNode): Writer {
    const [writeKey, writeValue] = [this.scalar(key, true), this.field(value)];
    return () => {
      writeKey();
      this.out.byte(0x3a);
      writeValue();
    };
  }

  private repeat(node: SchemaNode, writeEntry: Writer, brackets: string): Writer {
    const { out } = this;
    const [first] = this.leavesOf(node);
    return this.unless(node, brackets, () => {
      out.byte(brackets.charCodeAt(0));
      for (writeEntry(); first.repetition() === node.repetition; writeEntry()) out.byte(0x2c);
      out.byte(brackets.charCodeAt(1));
    });
  }

  /** An absent node takes one entry from every leaf below it. */
  private unless(node: SchemaNode, absent: string, writePresent: Writer): Writer {
    const leaves = this.leavesOf(node);
    const text = Buffer.from(absent);
    return () => {
      if (leaves[0].definition() >= node.definition) return writePresent();
      for (const leaf of leaves) {
        if (leaf.definition() >= node.definition) throw disagreement();
        leaf.skip(1);
      }
      this.out.copy(text, 0, text.length);
    };
  }

  private scalar(node: SchemaNode, isKey: boolean): Writer {
    const [leaf] = this.leavesOf(node);
    return () => {
      if (leaf.definition() !== node.definition) throw disagreement();
      const { bytes, starts, ends, kinds } = leaf.slices[0];
      const [start, end, kind] = [starts[leaf.at], ends[leaf.at], kinds[leaf.at]];
      // NaN and Infinity end in a letter, and JSON can hold them only as strings.
      const isBare = kind === CellKind.Boolean || (kind === CellKind.Number && bytes[end - 1] <= 0x39);
      if (kind === CellKind.Error) this.fault = Buffer.from(bytes.subarray(start, end)).toString();
      else if (isBare && !isKey) this.out.copy(bytes, start, end);
      else writeQuoted(this.out, bytes, start, end);
      leaf.skip(1);
    };
  }

  private leavesOf(node: SchemaNode): Leaf[] {
    return leafNodesOf(node).map(({ chunk }) => this.leaves[chunk - this.root.chunk]);
  }
}

export function leafNodesOf(node: SchemaNode): SchemaNode[] {
  return node.children.length === 0 ? [node] : node.children.flatMap(leafNodesOf);
}

/** A struct, a list or a map. */
export function isNested(node: SchemaNode): boolean {
  return node.children.length > 0 || isRepeated(node);
}

export function isRepeated({ element }: SchemaNode): boolean {
  return element.repetition_type === 'REPEATED';
}

/** Of a group. A map whose keys are not single values is left as a list of its entries. */
export function shapeOf({ element, children }: SchemaNode): 'struct' | 'list' | 'map' | 'variant' {
  const name = element.logical_type?.type ?? element.converted_type ?? '';
  if (name === 'VARIANT') return 'variant';
  if (children.length !== 1 || !isRepeated(children[0]) || (name !== 'LIST' && !name.startsWith('MAP')))
    return 'struct';
  const parts = children[0].children;
  return name !== 'LIST' && parts.length === 2 && parts[0].children.length === 0 ? 'map' : 'list';
}

/** Older writers left out the level between a list and its element. These are the specification's rules for telling. */
export function isElement({ children, element }: SchemaNode, list: SchemaNode): boolean {
  if (children.length !== 1 || isRepeated(children[0])) return true;
  return element.name === 'array' || element.name === `${list.element.name}_tuple`;
}

function writeQuoted(out: TextBuffer, bytes: Uint8Array, start: number, end: number): void {
  let at = start;
  while (at < end && bytes[at] >= 0x20 && bytes[at] !== 0x22 && bytes[at] !== 0x5c) at++;
  if (at < end) return out.text(JSON.stringify(Buffer.from(bytes.subarray(start, end)).toString()));
  out.byte(0x22);
  out.copy(bytes, start, end);
  out.byte(0x22);
}

function disagreement(): Error {
  return new Error('the parts of a nested column disagree');
}
