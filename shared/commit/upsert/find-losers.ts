import type { Vector } from '../../core/batch.js';
import { compareText, type Field, type Value } from '../../core/column-type.js';
import { rowCountOf, statsFor, type DataFile } from '../../core/data-file.js';
import { valueAt } from '../../core/vectors.js';
import { and, between, isIn, or, ALWAYS, type Literal, type Predicate } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typesOf } from '../../iceberg/schema.js';
import { readFileBatches, readFilesBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { runContest, runSpilledContest, type Contender, type ContestOptions } from './contest.js';

/** The columns that decide an upsert. */
interface UpsertFields {
  key: Field[];
  orderBy: Field | undefined;
  line: Field;
  deliveryId: Field;
  deliveryOrder: Field;
}

/**
 * Keys that only one side has. A full load drops the `older` rows and tombstones whose keys it lacks, apart from those
 * of other scopes and of its own earlier parts. A delivery that is older than a full load drops its `incoming` ones.
 */
export type Unmatched = { drop: 'incoming' } | { drop: 'older'; spared: { ids: Set<string>; orders: Set<string> } };

/** More lines than any part has. */
const PART_STRIDE = 2 ** 36;

export interface Upsert {
  tx: TableTransaction;
  fields: UpsertFields;
  incoming: DataFile[];
  /** By each incoming file, the place of its part in the batch. */
  partOf: Map<DataFile, number>;
  unmatched?: Unmatched;
  /** The incoming delivery's order. */
  order: string;
  /** The most incoming keys to hold in memory. */
  memoryRows: number;
}

/** By location, one bit for each row that another version of its key has beaten. Files with none are left out. */
export type Losers = Map<string, Uint8Array>;

export function hasLost(bits: Uint8Array | undefined, row: number): boolean {
  return bits !== undefined && (bits[Math.floor(row / 8)] & (1 << (row % 8))) !== 0;
}

/** Reads only the deciding columns, and only of the files whose bounds admit an incoming key. */
export async function findLosers(
  upsert: Upsert,
  tombstones: DataFile[],
): Promise<{ losers: Losers; rivals: DataFile[] }> {
  const { tx, incoming, memoryRows } = upsert;
  const shares = Math.ceil(rowCountOf(incoming) / memoryRows);
  const keys = upsert.unmatched?.drop === 'older' ? ALWAYS : shares > 1 ? keyRanges(upsert) : await keyValues(upsert);
  const rivals = await tx.draft.liveFiles(keys);
  const sources = [...incoming, ...rivals, ...tombstones.filter((file) => mayHold(upsert, file, keys))];
  const losers: Losers = new Map();
  const lose = (source: number, row: number): void => {
    const { location, rowCount } = sources[source];
    const bits = losers.get(location) ?? new Uint8Array(Math.ceil(rowCount / 8));
    bits[Math.floor(row / 8)] |= 1 << (row % 8);
    losers.set(location, bits);
  };
  const contest: ContestOptions = {
    incoming: incomingRows(upsert),
    standing: (wanted) => standingRows(upsert, sources, wanted, lose),
    lose,
  };
  await (shares > 1 ? runSpilledContest(contest, tx.ctx.scratch, shares) : runContest(contest));
  return { losers, rivals };
}

function mayHold({ fields }: Upsert, file: DataFile, keys: Predicate): boolean {
  return mightMatchStats(keys, typesOf(fields.key), file.columns, file.rowCount);
}

async function keyValues({ tx, fields, incoming }: Upsert): Promise<Predicate> {
  const values = fields.key.map(() => new Set<Literal>());
  for await (const { rowCount, columns } of readFilesBatches(tx.ctx, incoming, fields.key)) {
    columns.forEach((vector, index) => {
      for (let row = 0; row < rowCount; row++) values[index].add(valueAt(vector, row) as Literal);
    });
  }
  return and(...fields.key.map((field, index) => isIn(field.id, values[index])));
}

/** Too many keys to list, so each incoming file's bounds stand for them. They say nothing of NaN. */
function keyRanges({ fields, incoming }: Upsert): Predicate {
  const range = ({ columns }: DataFile, { id }: Field): Predicate => {
    const { lower, upper, nanCount } = statsFor(columns, id) ?? {};
    return lower === undefined || upper === undefined || nanCount ? ALWAYS : between(id, lower, upper);
  };
  return or(...incoming.map((file) => and(...fields.key.map((field) => range(file, field)))));
}

/** A batch of one file's rows: their keys and `order_by` values, and the further columns that were asked for. */
interface KeyedRows {
  first: number;
  rowCount: number;
  keyAt: (row: number) => string;
  orderByAt: (row: number) => Value;
  extra: Vector[];
}

async function* keyedRows({ tx, fields }: Upsert, file: DataFile, extra: Field[]): AsyncIterable<KeyedRows> {
  const read = [...extra, ...fields.key, ...(fields.orderBy ? [fields.orderBy] : [])];
  let first = 0;
  for await (const { rowCount, columns } of readFileBatches(tx.ctx, file, read)) {
    await tx.heartbeat();
    const keys = columns.slice(extra.length, extra.length + fields.key.length);
    const orderBy = columns.at(extra.length + fields.key.length);
    const orderByAt = (row: number): Value => (orderBy ? valueAt(orderBy, row) : null);
    yield { first, rowCount, keyAt: (row) => keyOfRow(keys, row), orderByAt, extra: columns };
    first += rowCount;
  }
}

/** Among incoming rows, the later part and then the later line wins a tie. */
async function* incomingRows(upsert: Upsert): AsyncIterable<Contender[]> {
  const needsRival = upsert.unmatched?.drop === 'incoming';
  for (const [source, file] of upsert.incoming.entries()) {
    const start = (upsert.partOf.get(file) ?? 0) * PART_STRIDE;
    for await (const { first, rowCount, keyAt, orderByAt, extra } of keyedRows(upsert, file, [upsert.fields.line])) {
      const found: Contender[] = [];
      for (let row = 0; row < rowCount; row++) {
        found.push([
          keyAt(row),
          orderByAt(row),
          start + Number(valueAt(extra[0], row)),
          source,
          first + row,
          needsRival,
        ]);
      }
      yield found;
    }
  }
}

/** Against a standing row, the later delivery wins a tie. */
async function* standingRows(
  upsert: Upsert,
  sources: DataFile[],
  wanted: (key: string) => boolean,
  lose: ContestOptions['lose'],
): AsyncIterable<Contender[]> {
  const { fields, order, unmatched } = upsert;
  const spared = unmatched?.drop === 'older' ? unmatched.spared : undefined;
  const read = spared ? [fields.deliveryOrder, fields.deliveryId] : [fields.deliveryOrder];
  for (let source = upsert.incoming.length; source < sources.length; source++) {
    for await (const { first, rowCount, keyAt, orderByAt, extra } of keyedRows(upsert, sources[source], read)) {
      const found: Contender[] = [];
      for (let row = 0; row < rowCount; row++) {
        const key = keyAt(row);
        const isWanted = wanted(key);
        if (!isWanted && !spared) continue;
        const rowOrder = String(valueAt(extra[0], row));
        const isNewer = compareText(rowOrder, order) > 0;
        const needsRival =
          spared && !isNewer && !spared.orders.has(rowOrder) && !spared.ids.has(String(valueAt(extra[1], row)));
        if (isWanted)
          found.push([key, orderByAt(row), isNewer ? Infinity : -Infinity, source, first + row, needsRival]);
        else if (needsRival) lose(source, first + row);
      }
      yield found;
    }
  }
}

function keyOfRow(vectors: Vector[], row: number): string {
  if (vectors.length === 1) return String(valueAt(vectors[0], row));
  return JSON.stringify(vectors.map((vector) => String(valueAt(vector, row))));
}
