import type { Limits } from '../../core/limits.js';
import { PathPicker } from '../json/pick-paths.js';
import { routesOf, type Route } from '../json/routes.js';
import { bindNames } from '../names.js';
import { rowTooLarge, type BinaryForm, type CellColumn, type ReadOptions, type WantedColumn } from '../records.js';
import { binaryFormOf, BinaryDecoder } from './binary-form.js';
import { nestedTypeOf } from './declared-type.js';
import type { Cells, Decoder } from './decoder.js';
import { formatHex } from './formatters.js';
import { hexLeavesOf } from './hex-leaves.js';
import type { Leaf } from './leaf.js';
import { declaredTypeOf } from './meaning.js';
import { isNested, leafNodesOf, NestedWriter, isRepeated, shapeOf } from './nested.js';
import { PageRoom } from './pages.js';
import type { SchemaNode } from './schema-tree.js';
import { emptyCells, FormattingDecoder } from './text-values.js';

/** Gives the columns of one source, a row group after another. */
export class SourceReader {
  /** A nested column's rows run across pages, so it cannot let go of one before it reads the next. */
  readonly room: PageRoom | undefined;
  private leaves: Leaf[] = [];
  private nested: NestedWriter | undefined;
  private readonly picker: PathPicker | undefined;
  private readonly limits: Limits;
  private readonly binary: BinaryForm | undefined;
  private readonly isHex: boolean;
  private readonly decoders: Map<SchemaNode, Decoder>;

  constructor(
    private readonly source: Source,
    options: ReadOptions,
    sliceSize: number,
  ) {
    const { limits, types, format } = options;
    const { name, node, wanted, inside } = source;
    this.limits = limits;
    if (!isNested(node)) this.room = new PageRoom();
    if (inside.length > 0) this.picker = new PathPicker(name, inside, limits);
    const type = wanted.length === 1 && !isNested(node) && !this.picker ? types?.[wanted[0]] : undefined;
    const binary = (this.binary = type && binaryFormOf(node.element, type, format.timezone));
    const hexLeaves = hexLeavesOf(node, { wanted, below: inside }, options);
    this.isHex = hexLeaves.has(node) && !isNested(node);
    const decoderOf = (leaf: SchemaNode): Decoder =>
      binary
        ? new BinaryDecoder(leaf.element, binary, sliceSize)
        : new FormattingDecoder(leaf.element, hexLeaves.has(leaf) ? formatHex : undefined);
    this.decoders = new Map(leafNodesOf(node).map((leaf) => [leaf, decoderOf(leaf)]));
  }

  startGroup(openLeaf: (node: SchemaNode, decoder: Decoder) => Leaf): void {
    this.leaves = [...this.decoders].map(([node, decoder]) => openLeaf(node, decoder));
    if (isNested(this.source.node)) this.nested = new NestedWriter(this.source.node, this.leaves);
  }

  endGroup(): void {
    if (!this.leaves.every((leaf) => leaf.isSpent)) throw new Error('a column has more rows than its row group');
  }

  /** How many rows can now be taken, from 1 to `most`. */
  async ready(most: number, line: number): Promise<number> {
    if (!this.nested) return this.leaves[0].readySlice(most);
    let rows = most;
    for (const leaf of this.leaves) rows = await leaf.readyRows(rows, this.limits, line);
    return rows;
  }

  take(lines: Float64Array): CellColumn[] {
    const cells = this.nested ? this.assemble(this.nested, lines) : cut(this.leaves[0], lines.length);
    if (cells.bytes.length > this.limits.maxRecordBytes) this.checkSizes(cells, lines);
    const picked = this.picker?.pick({ ...cells, name: this.source.name, wanted: -1, firstLine: 1 }, lines) ?? [];
    const columns = columnsOf(this.source, cells, this.binary);
    if (this.isHex) for (const column of columns) column.declaredType = { kind: 'binary' };
    return [...columns, ...picked];
  }

  private assemble(nested: NestedWriter, lines: Float64Array): Cells {
    const cells = emptyCells(lines.length);
    const { out } = nested;
    out.length = 0;
    for (let row = 0; row < lines.length; row++) {
      cells.starts[row] = out.length;
      cells.kinds[row] = nested.writeRow();
      cells.ends[row] = out.length;
    }
    return { ...cells, bytes: out.bytes };
  }

  private checkSizes({ starts, ends }: Cells, lines: Float64Array): void {
    const row = starts.findIndex((start, index) => ends[index] - start > this.limits.maxRecordBytes);
    if (row >= 0) throw rowTooLarge(this.limits, lines[row]);
  }
}

export function columnsOf(
  { name, node, wanted }: Source,
  { bytes, starts, ends, kinds }: Cells,
  binary?: BinaryForm,
): CellColumn[] {
  const declaredType = isNested(node) ? nestedTypeOf(node) : declaredTypeOf(node);
  return wanted.map((index) => ({
    name,
    wanted: index,
    firstLine: 1,
    declaredType,
    isBytes: !isNested(node) && nestedTypeOf(node).kind === 'binary',
    bytes,
    starts,
    ends,
    kinds,
    errorCause: 'no_text',
    binary,
  }));
}

function cut(leaf: Leaf, count: number): Cells {
  const { bytes, starts, ends, kinds } = leaf.slices[0];
  const [from, to] = [leaf.at, leaf.at + count];
  leaf.skip(count);
  return { bytes, starts: starts.subarray(from, to), ends: ends.subarray(from, to), kinds: kinds.subarray(from, to) };
}

/** A node of the schema that is read, and the columns that it feeds. */
export interface Source {
  name: string;
  node: SchemaNode;
  /** The columns that take its whole value; -1 for one that the contract does not name. */
  wanted: number[];
  /** Paths that go on inside its values, where the schema has no names for them. */
  inside: Route[];
}

/** A path through structs leads straight to its own chunks, and the struct's other fields are never fetched. */
export function planSources(columns: SchemaNode[], options: ReadOptions): Source[] {
  const { wanted } = options;
  const names = namesOf(columns);
  const routes = routesOf(wanted.map((column) => (startsIn(column, names) ? column : { names: column.names })));
  const sources = bindNames(names, routes).flatMap((index, position): Source[] => {
    const [name, node] = [names[position], columns[position]];
    return index < 0 ? [{ name, node, wanted: [-1], inside: [] }] : sourcesOf(name, node, routes[index]);
  });
  // Bytes that one column takes in hex may be another's text, so each column then reads them for itself.
  return sources.flatMap((source) => {
    const route = { names: [source.name], wanted: source.wanted, below: source.inside };
    if (hexLeavesOf(source.node, route, options).size === 0) return source;
    return oneForEachColumn(route).map(({ wanted, below }) => ({ ...source, wanted, inside: below }));
  });
}

function oneForEachColumn({ names, wanted, below }: Route): Route[] {
  return [
    ...wanted.map((index) => ({ names, wanted: [index], below: [] })),
    ...below.flatMap(oneForEachColumn).map((route) => ({ names, wanted: [], below: [route] })),
  ];
}

/** A file that lacks the path's first key is flat, and may have the column by name as a CSV would. */
function startsIn({ path }: WantedColumn, names: string[]): boolean {
  return path !== undefined && bindNames(names, [{ names: path.slice(0, 1) }]).includes(0);
}

function sourcesOf(name: string, node: SchemaNode, { wanted, below }: Route): Source[] {
  const isStruct = node.children.length > 0 && !isRepeated(node) && shapeOf(node) === 'struct';
  if (!isStruct) return [{ name, node, wanted, inside: below }];
  const names = namesOf(node.children);
  const fields = bindNames(names, below).flatMap((index, position) =>
    index < 0 ? [] : sourcesOf(`${name}.${names[position]}`, node.children[position], below[index]),
  );
  return wanted.length > 0 ? [{ name, node, wanted, inside: [] }, ...fields] : fields;
}

function namesOf(nodes: SchemaNode[]): string[] {
  return nodes.map(({ element }) => element.name);
}
