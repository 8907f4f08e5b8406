import type { Field, Value } from '../../core/column-type.js';
import type { Delivery } from '../../core/delivery.js';
import { DELIVERY_ID, SOURCE_LINE } from '../../core/lineage.js';
import { rowsOf } from '../../core/vectors.js';
import type { VersionSelector } from '../../iceberg/resolve-snapshot.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { scanTable } from '../../table/read/scan.js';

interface TracedRow {
  /** In the order of `Trace.fields`. */
  values: Value[];
  /** The line of the decoded file at which the row starts. */
  line: number;
  delivery: Delivery;
}

interface Trace {
  /** The table's columns, lineage included. */
  fields: Field[];
  rows: TracedRow[];
  /** More rows matched than `limit`. */
  truncated: boolean;
  warning?: string;
}

/** Finds rows, and for each the object version and line that it was read from. */
export async function traceRows(
  ctx: Context,
  name: string,
  { limit, ...selection }: VersionSelector & { where: string; limit: number },
): Promise<Trace> {
  const { fields, batches, warning } = await scanTable(ctx, name, { ...selection, lineage: true });
  const [idAt, lineAt] = [DELIVERY_ID, SOURCE_LINE].map((column) => fields.findIndex((field) => field.name === column));
  const found: Value[][] = [];
  for await (const batch of batches) {
    found.push(...rowsOf({ ...batch, rowCount: Math.min(batch.rowCount, limit + 1 - found.length) }));
    if (found.length > limit) break;
  }
  const ids = found.map((values) => String(values[idAt]));
  const deliveries = await getDeliveries(ctx, ids);
  const rows = found.slice(0, limit).map((values, index) => {
    const delivery = deliveries.get(ids[index]);
    if (!delivery) throw new Error(`The ledger has no delivery ${ids[index]}, although ${name} has its rows`);
    return { values, line: Number(values[lineAt]), delivery };
  });
  return { fields, rows, truncated: found.length > limit, warning };
}
