import type { Vector } from '../../core/batch.js';
import { compareText, type Field } from '../../core/column-type.js';
import { rowCountOf, type DataFile } from '../../core/data-file.js';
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
  deliveryOrder: Field;
}

export interface Upsert {
  tx: TableTransaction;
  fields: UpsertFields;
  incoming: DataFile[];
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
  const keys = shares > 1 ? keyRanges(upsert) : await keyValues(upsert);
  const rivals = await tx.draft.liveFiles(keys);
  const sources = [...incoming, ...rivals, ...tombstones.filter((file) => mayHold(upsert, file, keys))];
  const losers: Losers = new Map();
  const contest: ContestOptions = {
    incoming: contenders(upsert, sources, 0, incoming.length, () => true),
    standing: (wanted) => contenders(upsert, sources, incoming.length, sources.length, wanted),
    lose(source, row) {
      const { location, rowCount } = sources[source];
      const bits = losers.get(location) ?? new Uint8Array(Math.ceil(rowCount / 8));
      bits[Math.floor(row / 8)] |= 1 << (row % 8);
      losers.set(location, bits);
    },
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
    const { lower, upper, nanCount } = columns.find(({ fieldId }) => fieldId === id) ?? {};
    return lower === undefined || upper === undefined || nanCount ? ALWAYS : between(id, lower, upper);
  };
  return or(...incoming.map((file) => and(...fields.key.map((field) => range(file, field)))));
}

/** Among incoming rows the later line wins a tie. Against a standing row, the later delivery does. */
async function* contenders(
  { tx, fields, incoming, order }: Upsert,
  sources: DataFile[],
  from: number,
  to: number,
  wanted: (key: string) => boolean,
): AsyncIterable<Contender[]> {
  const isIncoming = from < incoming.length;
  const read = [
    isIncoming ? fields.line : fields.deliveryOrder,
    ...fields.key,
    ...(fields.orderBy ? [fields.orderBy] : []),
  ];
  const tiebreak = (vector: Vector, row: number): number => {
    if (isIncoming) return Number(valueAt(vector, row));
    return compareText(String(valueAt(vector, row)), order) > 0 ? Infinity : -Infinity;
  };
  for (let source = from; source < to; source++) {
    let first = 0;
    for await (const { rowCount, columns } of readFileBatches(tx.ctx, sources[source], read)) {
      await tx.heartbeat();
      const keyVectors = columns.slice(1, 1 + fields.key.length);
      const orderBy = columns.at(1 + fields.key.length);
      const found: Contender[] = [];
      for (let row = 0; row < rowCount; row++) {
        const key = keyText(keyVectors, row);
        if (wanted(key))
          found.push([key, orderBy ? valueAt(orderBy, row) : null, tiebreak(columns[0], row), source, first + row]);
      }
      first += rowCount;
      yield found;
    }
  }
}

function keyText(vectors: Vector[], row: number): string {
  if (vectors.length === 1) return String(valueAt(vectors[0], row));
  return JSON.stringify(vectors.map((vector) => String(valueAt(vector, row))));
}
