import { formatColumnType } from '../../../shared/core/column-type.js';
import { printValue, type PrintedValue } from '../../../shared/core/value-text.js';
import { valueAt } from '../../../shared/core/vectors.js';
import { clip } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import type { Input, RowPage } from '../api.js';

const PAGE_ROWS = 100;
const CELL_LENGTH = 500;

/** Reads no further than the row after the page. */
export async function readRowPage(ctx: Context, input: Input<'rows'>): Promise<RowPage> {
  const { name, snapshot, where, lineage, offset = 0 } = input;
  const { fields, batches } = await scanTable(ctx, name, { snapshot, where, lineage: lineage === 'on' });
  const page: RowPage = {
    columns: fields.map((field) => ({ name: field.name, type: formatColumnType(field.type) })),
    rows: [],
    offset,
    previous: offset > 0 ? Math.max(0, offset - PAGE_ROWS) : undefined,
  };
  let passed = 0;
  for await (const { rowCount, columns } of batches) {
    for (let row = Math.max(0, offset - passed); row < rowCount; row++) {
      if (page.rows.length === PAGE_ROWS) return { ...page, next: offset + PAGE_ROWS };
      page.rows.push(fields.map(({ type }, at) => shortened(printValue(type, valueAt(columns[at], row)))));
    }
    passed += rowCount;
  }
  return page;
}

function shortened(value: PrintedValue): PrintedValue {
  return typeof value === 'string' ? clip(value, CELL_LENGTH) : value;
}
