// `unique` and the upsert key. One pass over the file logs the keys. Only if some repeat is the file read again, to
// reject the later rows in order.
import type { Contract } from '../../contract/model.js';
import { MB } from '../../core/limits.js';
import type { Scratch } from '../../core/ports/bytes.js';
import type { RecordBatch } from '../../readers/records.js';
import type { Rejections } from '../report/rejections.js';
import { Fault } from '../values/cells.js';
import { KeyLog, type Repeats } from './key-log.js';
import type { CheckedColumn } from '../values/column-parser.js';
import { textOf } from './row-rules.js';

const KEY_MEMORY_BYTES = 16 * MB;

interface UniqueKey {
  columns: number[];
  faultOf(firstPlace: string): Fault;
}

export interface KeyCheck {
  /** Call last for each batch: a row that is already rejected claims no key. */
  check(batch: RecordBatch, columns: CheckedColumn[], rejections: Rejections): Promise<void> | void;
  /** The repeats that this pass let through, by key; undefined when there were none. */
  findRepeats(signal?: AbortSignal): Promise<Repeats[] | undefined>;
  discard(): Promise<void>;
}

export function uniqueKeysOf({ columns, write }: Contract, waiveQuality: boolean): UniqueKey[] {
  const unique = waiveQuality ? [] : columns.flatMap((column, index) => (column.unique ? [index] : []));
  const keys = unique.map((index) => ({ columns: [index], faultOf: repeatedValue }));
  const upsertKey = write.key.map((name) => columns.findIndex((column) => column.name === name));
  const needsCheck = write.mode === 'upsert' && write.orderBy === undefined;
  // With a unique column in it, the key cannot repeat among the accepted rows.
  if (needsCheck && !upsertKey.some((index) => unique.includes(index))) {
    keys.push({ columns: upsertKey, faultOf: repeatedKey });
  }
  return keys;
}

function repeatedValue(firstPlace: string): Fault {
  return new Fault(`is already on ${firstPlace}, and the column must be unique. Remove or correct one row.`, 'unique');
}

function repeatedKey(firstPlace: string): Fault {
  const reason =
    `repeats the key of ${firstPlace}, and nothing says which row wins. ` +
    'Send each key once, or set write.order_by in the contract to the column that decides.';
  return new Fault(reason, 'repeated_key', true);
}

export function logKeys(keys: UniqueKey[], scratch: Scratch): KeyCheck {
  const logs = keys.map(() => new KeyLog(scratch, Math.max(MB, KEY_MEMORY_BYTES / keys.length)));
  let firstRow = 0;
  return {
    async check({ rowCount }, columns, { flags }) {
      for (const [index, key] of keys.entries()) {
        const vectors = key.columns.map((column) => columns[column].vector);
        await logs[index].add(vectors, flags, firstRow);
      }
      firstRow += rowCount;
    },
    async findRepeats(signal) {
      const repeats: Repeats[] = [];
      for (const log of logs) repeats.push(await log.findRepeats(signal));
      return repeats.some(({ groupCount }) => groupCount > 0) ? repeats : undefined;
    },
    async discard() {
      for (const log of logs) await log.discard();
    },
  };
}

/** Where each repeated key was first accepted. */
class Claims {
  private readonly lines: Float64Array;
  private readonly memberIndexes: Uint32Array;
  private readonly members: (string | undefined)[] = [undefined];

  constructor(private readonly repeats: Repeats) {
    this.lines = new Float64Array(repeats.groupCount + 1);
    this.memberIndexes = new Uint32Array(repeats.groupCount + 1);
  }

  placeOf(rowNumber: number): string | undefined {
    const group = this.repeats.groupOf(rowNumber);
    if (this.lines[group] === 0) return undefined;
    const member = this.members[this.memberIndexes[group]];
    return `line ${this.lines[group]}${member === undefined ? '' : ` of ${member}`}`;
  }

  claim(rowNumber: number, line: number, member: string | undefined): void {
    const group = this.repeats.groupOf(rowNumber);
    if (group === 0) return;
    this.lines[group] = line;
    if (member === undefined) return;
    if (this.members.at(-1) !== member) this.members.push(member);
    this.memberIndexes[group] = this.members.length - 1;
  }
}

export function rejectRepeats(keys: UniqueKey[], repeats: Repeats[]): KeyCheck {
  const claims = repeats.map((ofKey) => new Claims(ofKey));
  let rowNumber = 0;
  return {
    check({ rowCount, lines, member }, columns, rejections) {
      for (let row = 0; row < rowCount; row++, rowNumber++) {
        for (let index = 0; index < keys.length && rejections.flags[row] === 0; index++) {
          const place = claims[index].placeOf(rowNumber);
          if (place === undefined) continue;
          const parts = keys[index].columns.map((column) => columns[column]);
          const text = parts.map((part) => textOf(part, row)).join(', ');
          rejections.add(row, parts.map((part) => part.name).join(', '), text, keys[index].faultOf(place));
        }
        if (rejections.flags[row] === 0) for (const ofKey of claims) ofKey.claim(rowNumber, lines[row], member);
      }
    },
    findRepeats: () => Promise.resolve(undefined),
    discard: () => Promise.resolve(),
  };
}
