// The data of the drill: one day's sales, and the vendor's correction of them.
import type { ColumnBatch } from '../../../shared/core/batch.js';
import { formatDecimal } from '../../../shared/core/value-text.js';
import { valueAt } from '../../../shared/core/vectors.js';

export const DAY = '2026-10-07';
export const REGIONS = ['east', 'north', 'south', 'west'];

export interface SalesFile {
  name: string;
  content: Uint8Array;
  rows: number;
  /** In cents, summed as the file is made, so that the expected total does not depend on any reader. */
  total: bigint;
}

export const ORIGINAL = salesFile(`sales_${DAY}.csv`, 2000);
export const CORRECTION = salesFile(`sales_${DAY}_corrected.csv`, 2200);

export function salesContract(dataset: string): string {
  return `dataset: ${dataset}
columns:
  - { name: order_id, type: long, required: true, unique: true }
  - { name: order_date, type: date, required: true }
  - { name: region, type: string, required: true }
  - { name: amount, type: "decimal(12,2)", required: true }
write: { mode: replace_partitions, partition_by: [order_date, region] }
`;
}

/** Sums batches whose first column is the amount. */
export async function totalOf(batches: AsyncIterable<ColumnBatch>): Promise<bigint> {
  let total = 0n;
  for await (const { rowCount, columns } of batches) {
    for (let row = 0; row < rowCount; row++) total += valueAt(columns[0], row) as bigint;
  }
  return total;
}

/** The same orders, in parts of about equal size. */
export function partsOf({ rows }: SalesFile, count: number): SalesFile[] {
  const startOf = (part: number): number => Math.floor((part * rows) / count);
  return Array.from({ length: count }, (_, part) =>
    salesFile(`part-0000${part}.csv`, startOf(part + 1) - startOf(part), startOf(part)),
  );
}

function salesFile(name: string, rows: number, first = 0): SalesFile {
  const orders = Array.from({ length: rows }, (_, index) => first + index).map((row) => ({
    row,
    cents: BigInt(500 + ((row * 7919) % 9001)),
  }));
  const lines = orders.map(
    ({ row, cents }) => `${row + 1},${DAY},${REGIONS[row % REGIONS.length]},${formatDecimal(cents, 2)}\n`,
  );
  const content = Buffer.from(`order_id,order_date,region,amount\n${lines.join('')}`);
  return { name, content, rows, total: orders.reduce((sum, { cents }) => sum + cents, 0n) };
}
