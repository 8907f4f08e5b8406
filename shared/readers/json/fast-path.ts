import { loadDictionary, plainTexts } from '../../core/kernel-cells.js';
import { kernels, type Address } from '../../core/kernels.js';
import { MB, type Limits } from '../../core/limits.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { bytesAt, copyIn, copyOut, inWorkspace, reserve, reserveFilled } from '../../core/workspace.js';
import type { Cells, RecordParser } from './record-parser.js';

/** A place in the window. */
interface Position {
  at: number;
  line: number;
}

interface Table {
  starts: Address;
  ends: Address;
  kinds: Address;
  /** The cells in each column. */
  stride: number;
}

const MOST_BYTES = 2 * MB;
const MOST_CELLS = 128 * 1024;
/** On less text than this, setting the kernels up costs more than they save. */
const WORTHWHILE_BYTES = 32 * 1024;
const LONGEST_PAUSE = 16 * 1024;

/** Hands consecutive ordinary records to the kernels: valid objects with no path to follow and no new key. */
export class FastPath {
  /** How many records are left to the general parser before the next try. It doubles while the tries do not pay. */
  private pause = 0;
  private nextPause = 0;

  constructor(
    private readonly parser: RecordParser,
    private readonly text: TextBuffer,
    private readonly limits: Limits,
  ) {}

  /** Adds up to `room` rows to the parser's batch, from the text before `end`, and gives the place after them. */
  read(from: Position, end: number, room: number, isInArray: boolean): Position {
    if (this.pause-- > 0) return from;
    const keys = this.parser.plainKeys();
    const to = keys.length === 0 ? from : inWorkspace(() => this.scan(keys, from, end, room, isInArray));
    const paid = to.at - from.at >= WORTHWHILE_BYTES;
    this.pause = paid ? 0 : this.nextPause;
    this.nextPause = paid ? 0 : Math.min(2 * this.nextPause + 1, LONGEST_PAUSE);
    return to;
  }

  private scan(keys: [Uint8Array, Cells][], from: Position, end: number, room: number, isInArray: boolean): Position {
    const { parser, limits } = this;
    const columns = [...new Set(keys.map(([, cells]) => cells))];
    const numbers = new Map(columns.map((cells, index) => [cells, index]));
    loadDictionary(plainTexts(keys.map(([spelling]) => spelling)), keys.length);
    const origin = loadText(this.text.bytes.subarray(from.at, Math.min(end, from.at + MOST_BYTES))) - from.at;
    const keyColumns = copyIn(Int32Array.from(keys, ([, cells]) => numbers.get(cells) as number));
    kernels.setKeys(origin, keyColumns, reserveFilled(4 * keys.length + 4, 0));
    const mostRows = Math.min(room, Math.ceil(MOST_CELLS / columns.length));
    const table = reserveTable(columns.length, mostRows);
    const lines = reserve(8 * mostRows);
    kernels.runEnd.value = from.at;
    kernels.runLine.value = from.line;
    const count = kernels.scanObjects(lines, mostRows, isInArray, limits.maxRecordBytes, limits.maxJsonDepth);
    kernels.finishCells(columns.length * table.stride);
    const [first, last] = [parser.rowCount, parser.rowCount + count];
    copyOut(lines, parser.lines.subarray(first, last));
    columns.forEach(({ starts, ends, kinds }, column) => {
      copyOut(table.starts + 4 * column * table.stride, starts.subarray(first, last));
      copyOut(table.ends + 4 * column * table.stride, ends.subarray(first, last));
      copyOut(table.kinds + column * table.stride, kinds.subarray(first, last));
    });
    const at = kernels.runEnd.value;
    if (kernels.rewriteCount.value > 0) copyOut(origin + from.at, this.text.bytes.subarray(from.at, at));
    parser.rowCount = last;
    return { at, line: kernels.runLine.value };
  }
}

/** With the zero that stops the kernels. */
function loadText(text: Uint8Array): Address {
  const at = reserve(text.length + 1);
  const target = bytesAt(at, at + text.length + 1);
  target.set(text);
  target[text.length] = 0;
  return at;
}

function reserveTable(width: number, rows: number): Table {
  // An odd number of cache lines, or the columns of a row would share a few cache sets.
  const stride = ((rows + 15) & ~15) | 16;
  const size = width * stride;
  const [starts, ends, kinds] = [reserveFilled(4 * size, 0), reserveFilled(4 * size, 0), reserveFilled(size, 0)];
  kernels.setTable(starts, ends, kinds, stride, reserve(4 * size));
  return { starts, ends, kinds, stride };
}
