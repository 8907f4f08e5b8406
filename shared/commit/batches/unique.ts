// Checks `unique` across a batch's parts. Each part has already been checked within itself.
import type { Contract } from '../../contract/model.js';
import type { Field } from '../../core/column-type.js';
import { rowCountOf, type DataFile } from '../../core/data-file.js';
import type { Delivery } from '../../core/delivery.js';
import { DELIVERY_ID, SOURCE_LINE } from '../../core/lineage.js';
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

/** `files` are the new parts'. The rows of the `kept` ones are read from the table. */
export async function uniqueProblem(
  tx: TableTransaction,
  contract: Contract,
  files: DataFile[],
  kept: Delivery[],
  parts: Delivery[],
): Promise<Problem | undefined> {
  const columns = parts.length > 1 ? contract.columns.filter(({ unique }) => unique) : [];
  if (columns.length === 0) return undefined;
  const { fields } = layoutOf(tx.metadata);
  const lineage = [DELIVERY_ID, SOURCE_LINE].map((name) => fieldNamed(fields, name));
  const indexOf = new Map(parts.map(({ id }, index) => [id, index]));
  const keptFiles =
    kept.length === 0
      ? []
      : await tx.draft.liveFiles(
          isIn(
            lineage[0].id,
            kept.map(({ id }) => id),
          ),
        );
  const all = [...keptFiles, ...files];

  async function* valuesOf(field: Field): AsyncIterable<Contender[]> {
    for await (const { rowCount, columns } of readFilesBatches(tx.ctx, all, [
      { ...field, required: false },
      ...lineage,
    ])) {
      await tx.heartbeat();
      const found: Contender[] = [];
      for (let row = 0; row < rowCount; row++) {
        const [value, part] = [valueAt(columns[0], row), indexOf.get(String(valueAt(columns[1], row)))];
        // The earlier part wins, so the row that loses is the repeat.
        if (value !== null && part !== undefined)
          found.push([String(value), null, -part, part, Number(valueAt(columns[2], row))]);
      }
      yield found;
    }
  }

  for (const { name } of columns) {
    let [count, place] = [0, ''];
    const contest: ContestOptions = {
      incoming: valuesOf(fieldNamed(fields, name)),
      standing: async function* () {},
      lose(part, line) {
        if (count++ === 0) place = `line ${line} of ${parts[part].key}`;
      },
    };
    const shares = Math.ceil(rowCountOf(all) / MEMORY_ROWS);
    await (shares > 1 ? runSpilledContest(contest, tx.ctx.scratch, shares) : runContest(contest));
    if (count === 0) continue;
    const message =
      `${name} must be unique, and ${plural(count, 'row repeats', 'rows repeat')} a value that an earlier part has, as ` +
      `${place} does. Have the batch corrected, or remove unique from the contract.`;
    return { code: 'unique', column: name, message };
  }
  return undefined;
}
