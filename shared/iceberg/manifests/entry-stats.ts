// The column statistics of a manifest entry, which are nearly all of its bytes. They are kept as Avro and read by hand:
// avsc makes an object for each count and bound of every column, where a commit or a scan wants those of one.
import { PackedStats, type ColumnStats } from '../../core/data-file.js';
import { typeOf, type ColumnTypes } from '../schema.js';
import { decodeValue } from '../single-value.js';

/** The fields of `data_file` that hold them, in the order of its schema. Each is an optional array of id and value. */
export const STATS_FIELDS = [
  'column_sizes',
  'value_counts',
  'null_value_counts',
  'nan_value_counts',
  'lower_bounds',
  'upper_bounds',
];
const COUNTS = ['bytes', 'valueCount', 'nullCount', 'nanCount'] as const;
const BOUNDS = ['lower', 'upper'] as const;

const [EVERY_COLUMN, NO_COLUMN] = [-1, -2];

/** `value` is a count, or the length of the bound that starts at `at`. */
type Visit = (map: number, fieldId: number, value: number, at: number) => void;

/** Reads the statistics that start at `start`, and gives the place after them. */
export function readEntryStats(
  data: Buffer,
  start: number,
  rowCount: number,
  types: ColumnTypes,
): { columns: PackedStats; end: number } {
  const end = walk(data, start, NO_COLUMN, () => {});
  // A copy, so that one file which is kept does not keep its whole block.
  return { columns: new EntryStats(Buffer.from(data.subarray(start, end)), rowCount, types), end };
}

/** Bounds come back in each column's latest type, whatever it was when they were written. */
class EntryStats extends PackedStats {
  constructor(
    private readonly data: Buffer,
    private readonly rowCount: number,
    private readonly types: ColumnTypes,
  ) {
    super();
  }

  get bytes(): number {
    return this.data.length;
  }

  [Symbol.iterator](): Iterator<ColumnStats> {
    return this.columns(EVERY_COLUMN).values();
  }

  protected decode(fieldId: number): ColumnStats | undefined {
    return this.columns(fieldId).get(fieldId);
  }

  private columns(wanted: number): Map<number, ColumnStats> {
    const { data, rowCount, types } = this;
    const columns = new Map<number, ColumnStats>();
    walk(data, 0, wanted, (map, fieldId, value, at) => {
      let stats = columns.get(fieldId);
      if (!stats) columns.set(fieldId, (stats = { fieldId, bytes: 0, nullCount: 0 }));
      if (map >= COUNTS.length) {
        stats[BOUNDS[map - COUNTS.length]] = decodeValue(typeOf(types, fieldId), data.subarray(at, at + value));
      } else if (COUNTS[map] !== 'valueCount' || value !== rowCount) stats[COUNTS[map]] = value;
    });
    return columns;
  }
}

function walk(data: Buffer, start: number, wanted: number, visit: Visit): number {
  const reader = new LongReader(data, start);
  for (let map = 0; map < STATS_FIELDS.length; map++) {
    const isNull = reader.next() === 0;
    for (let count = isNull ? 0 : reader.blockCount(); count > 0; count = count - 1 || reader.blockCount()) {
      const fieldId = reader.next();
      const value = reader.next();
      if (fieldId === wanted || wanted === EVERY_COLUMN) visit(map, fieldId, value, reader.at);
      if (map >= COUNTS.length) reader.skip(value);
    }
  }
  return reader.at;
}

/** Avro's zigzag integers, up to 2^52. */
class LongReader {
  constructor(
    private readonly data: Buffer,
    public at: number,
  ) {}

  next(): number {
    let zigzag = 0;
    for (let scale = 1; ; scale *= 128) {
      if (this.at >= this.data.length) throw new Error('the Avro data ends early');
      const byte = this.data[this.at++];
      zigzag += (byte & 127) * scale;
      if (byte < 128) return zigzag & 1 ? -(zigzag + 1) / 2 : zigzag / 2;
    }
  }

  /** The items in an array's next block. A negative count is followed by the block's size. */
  blockCount(): number {
    const count = this.next();
    if (count < 0) this.next();
    return Math.abs(count);
  }

  skip(length: number): void {
    if (length < 0) throw new Error('an Avro value has a negative length');
    this.at += length;
  }
}
