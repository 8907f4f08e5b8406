// The file of rejected rows is JSON Lines. A line of version 1 is a row. A line of version 2 is a packed block of rows,
// for a file with many: as lines of version 1, each bad cell would take some 200 bytes.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { MB } from '../../core/limits.js';
import type { ByteSink } from '../../core/ports/bytes.js';

const ROW_VERSION = 1;
export const BLOCK_VERSION = 2;

/** A record that lacks the table's shape has `fields` in place of `values`. */
export interface RejectedRow {
  line: number;
  member?: string;
  reasons: { code: string; column?: string; message: string }[];
  values?: Record<string, string | null>;
  fields?: string[];
}

export interface BlockLine {
  format_version: typeof BLOCK_VERSION;
  /** A `Block` as JSON, deflated, in base64. */
  block: string;
}

/** What rows have in common is said once, and they refer to it by its position. */
interface Block {
  shapes: Shape[];
  reasons: Reason[];
  rows: Row[];
}

/** Rows with `fields` have no names. */
interface Shape {
  member?: string;
  names?: string[];
}

/** A message is a quotation of the row's own, which may be empty, and then this text. */
type Reason = [code: string, column: string | null, text: string];
type Row = [linesOn: number, shape: number, cells: (string | null)[], reasons: number[], quotations: string[]];

/** Most files stay below this, and so can be read with any tool. */
const PLAIN_LENGTH = MB;
const CHUNK_LENGTH = MB / 4;
const MAX_SHARED_LENGTH = 4 * MB;

/** After a failure, call `abort`. */
export class RejectsWriter {
  private text = '';
  private plainLength = 0;
  private block = new BlockBuilder();

  constructor(
    private readonly sink: ByteSink,
    private readonly packs: boolean,
  ) {}

  async write(row: RejectedRow): Promise<void> {
    if (this.add(row)) await this.flush();
  }

  async close(): Promise<void> {
    await this.flush();
    await this.sink.close();
  }

  abort(): Promise<void> {
    return this.sink.abort();
  }

  /** Returns whether enough has gathered for a write. */
  private add(row: RejectedRow): boolean {
    if (this.packs && this.plainLength >= PLAIN_LENGTH) return this.block.add(row);
    const line = `${JSON.stringify({ format_version: ROW_VERSION, ...row })}\n`;
    this.text += line;
    this.plainLength += line.length;
    return this.text.length >= CHUNK_LENGTH;
  }

  private async flush(): Promise<void> {
    const text = this.text + this.block.toLine();
    this.text = '';
    this.block = new BlockBuilder();
    if (text !== '') await this.sink.write(Buffer.from(text));
  }
}

class BlockBuilder {
  /** By their JSON. */
  private readonly shapes = new Map<string, number>();
  private readonly reasons: Reason[] = [];
  /** By their text. */
  private readonly reasonNumbers = new Map<string, number[]>();
  private readonly rows: string[] = [];
  private rowsLength = 0;
  private sharedLength = 0;
  private line = 0;

  /** Returns whether the block is full. */
  add({ line, member, reasons, values, fields = [] }: RejectedRow): boolean {
    const quotations = reasons.map(({ message }) => message.slice(0, message.indexOf('" in ') + 1));
    const numbers = reasons.map(({ code, column = null, message }, at) =>
      this.numberOfReason([code, column, message.slice(quotations[at].length)]),
    );
    const shape = this.numberOfShape({ member, names: values && Object.keys(values) });
    const row: Row = [line - this.line, shape, values ? Object.values(values) : fields, numbers, quotations];
    const text = JSON.stringify(row);
    this.rows.push(text);
    this.rowsLength += text.length;
    this.line = line;
    return this.rowsLength >= 2 * CHUNK_LENGTH || this.sharedLength >= MAX_SHARED_LENGTH;
  }

  /** Empty if there are no rows. */
  toLine(): string {
    if (this.rows.length === 0) return '';
    const shared = `"shapes":[${[...this.shapes.keys()].join()}],"reasons":${JSON.stringify(this.reasons)}`;
    const block = deflateRawSync(`{${shared},"rows":[${this.rows.join()}]}`, { level: 3 }).toString('base64');
    return `${JSON.stringify({ format_version: BLOCK_VERSION, block } satisfies BlockLine)}\n`;
  }

  private numberOfShape(shape: Shape): number {
    const key = JSON.stringify(shape);
    const known = this.shapes.get(key);
    if (known !== undefined) return known;
    this.sharedLength += key.length;
    return this.shapes.set(key, this.shapes.size).size - 1;
  }

  private numberOfReason(reason: Reason): number {
    const [code, column, text] = reason;
    const alike = this.reasonNumbers.get(text) ?? [];
    const known = alike.find((number) => this.reasons[number][0] === code && this.reasons[number][1] === column);
    if (known !== undefined) return known;
    this.sharedLength += text.length;
    this.reasonNumbers.set(text, [...alike, this.reasons.length]);
    return this.reasons.push(reason) - 1;
  }
}

/** The rows are made one by one, since together they can be a hundred times the block's size. */
export function unpackBlock({ block }: BlockLine): { bytes: number; rows: Iterable<RejectedRow> } {
  const json = inflateRawSync(Buffer.from(block, 'base64'));
  return { bytes: json.length, rows: rowsOf(JSON.parse(json.toString()) as Block) };
}

function* rowsOf(block: Block): Iterable<RejectedRow> {
  let line = 0;
  for (const [linesOn, shape, cells, numbers, quotations] of block.rows) {
    const { member, names } = block.shapes[shape];
    const reasons = numbers.map((number, at) => {
      const [code, column, text] = block.reasons[number];
      return { code, column: column ?? undefined, message: quotations[at] + text };
    });
    const original = names
      ? { values: Object.fromEntries(names.map((name, at) => [name, cells[at]])) }
      : { fields: cells as string[] };
    yield { line: (line += linesOn), member, reasons, ...original };
  }
}
