// Checks `unique` across a batch's parts. Each part has already been checked within itself.
import type { Contract } from '../../contract/model.js';
import { storedColumns } from '../../contract/protection.js';
import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { rowCountOf, type DataFile } from '../../core/data-file.js';
import type { Delivery } from '../../core/delivery.js';
import { DELIVERY_ID, SOURCE_LINE } from '../../core/lineage.js';
import type { Scratch } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { valueAt } from '../../core/vectors.js';
import { plural } from '../../core/wording.js';
import { layoutOf } from '../../iceberg/metadata.js';
import { isIn } from '../../iceberg/predicate.js';
import { fieldNamed } from '../../table/read/columns.js';
import { readFilesBatches } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { runSpilledContest, runContest, type Contender, type ContestOptions } from '../upsert/contest.js';
import { MEMORY_ROWS } from '../upsert/merge.js';

/** The Parquet of a batch's parts. */
export interface BatchRows {
  /** In key order. */
  parts: { id: string; key: string }[];
  fields: Field[];
  /** At least as many as the parts have. */
  rowCount: number;
  /** It may give other deliveries' rows too. */
  read: (fields: Field[]) => AsyncIterable<ColumnBatch>;
  scratch: Scratch;
}

/** `files` are the new parts'. The rows of those that are loaded already are read from the table. */
export async function uniqueProblem(
  tx: TableTransaction,
  contract: Contract,
  files: DataFile[],
  parts: Delivery[],
): Promise<Problem | undefined> {
  if (!contract.columns.some(({ unique }) => unique)) return undefined;
  const { fields } = layoutOf(tx.metadata);
  const kept = parts.filter(({ state }) => state === 'loaded').map(({ id }) => id);
  const all = [
    ...(kept.length === 0 ? [] : await tx.draft.liveFiles(isIn(fieldNamed(fields, DELIVERY_ID).id, kept))),
    ...files,
  ];
  async function* read(wanted: Field[]): AsyncIterable<ColumnBatch> {
    for await (const batch of readFilesBatches(tx.ctx, all, wanted)) {
      await tx.heartbeat();
      yield batch;
    }
  }
  return repeatProblem(contract, { parts, fields, rowCount: rowCountOf(all), read, scratch: tx.ctx.scratch });
}

export async function repeatProblem(contract: Contract, rows: BatchRows): Promise<Problem | undefined> {
  const columns = storedColumns(contract);
  for (const { name } of rows.parts.length > 1 ? columns.filter(({ unique }) => unique) : []) {
    let [count, place] = [0, ''];
    const contest: ContestOptions = {
      incoming: valuesOf(name, rows),
      standing: async function* () {},
      lose(part, line) {
        if (count++ === 0) place = `line ${line} of ${rows.parts[part].key}`;
      },
    };
    const shares = Math.ceil(rows.rowCount / MEMORY_ROWS);
    await (shares > 1 ? runSpilledContest(contest, rows.scratch, shares) : runContest(contest));
    if (count === 0) continue;
    const message =
      `${name} must be unique, and ${plural(count, 'row repeats', 'rows repeat')} a value that an earlier part has, as ` +
      `${place} does. Have the batch corrected, or remove unique from the contract.`;
    return { code: 'unique', column: name, message };
  }
  return undefined;
}

async function* valuesOf(column: string, { parts, fields, read }: BatchRows): AsyncIterable<Contender[]> {
  const indexOf = new Map(parts.map(({ id }, index) => [id, index]));
  const wanted = [column, DELIVERY_ID, SOURCE_LINE].map((name) => ({ ...fieldNamed(fields, name), required: false }));
  for await (const {
    rowCount,
    columns: [values, ids, lines],
  } of read(wanted)) {
    const found: Contender[] = [];
    for (let row = 0; row < rowCount; row++) {
      const [value, part] = [valueAt(values, row), indexOf.get(String(valueAt(ids, row)))];
      // The earlier part wins, so the row that loses is the repeat.
      if (value !== null && part !== undefined)
        found.push([String(value), null, -part, part, Number(valueAt(lines, row))]);
    }
    yield found;
  }
}
