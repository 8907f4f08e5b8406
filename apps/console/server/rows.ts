import { formatColumnType, type ColumnType, type Field, type Value } from '../../../shared/core/column-type.js';
import { UsageError } from '../../../shared/core/errors.js';
import { DELIVERY_ID, isLineageColumn, SOURCE_LINE } from '../../../shared/core/lineage.js';
import { printValue, type PrintedLeaf } from '../../../shared/core/value-text.js';
import { clip, formatCount } from '../../../shared/core/wording.js';
import { NO_DEADLINE, type Context, type Deadline } from '../../../shared/ledger/context.js';
import { getDeliveries } from '../../../shared/ledger/deliveries.js';
import type { Tally } from '../../../shared/operations/status/status.js';
import { countRows, readPage, selectRows, type Page, type RowSelection } from '../../../shared/table/read/page.js';
import type { RowPage, RowSource, TableInput, WholeRow } from '../table-api.js';

const PAGE_ROWS = 100;
const CELL_LENGTH = 500;

/** How long a filter may search. Nobody waits for a count, and a local stack's functions share the process with it. */
const SEARCH_MS = { page: 30_000, count: 8000 };

export async function readRowPage(ctx: Context, input: TableInput<'rows'>): Promise<RowPage> {
  const { offset = 0 } = input;
  const deadline = { at: ctx.clock.now() + SEARCH_MS.page };
  const selection = await selectionOf(ctx, input);
  const fields = chosenFields(selection.fields, input);
  const { rows, sources, end } = await readWithSources(ctx, selection, { fields, offset, limit: PAGE_ROWS }, deadline);
  return {
    snapshotId: selection.snapshotId,
    schemaId: selection.schemaId,
    fields: selection.fields.map(columnOf),
    columns: fields.map(columnOf),
    rows: rows.map((row) => fields.map(({ type }, at) => cellOf(type, row[at]))),
    sources,
    offset,
    previous: offset > 0 ? Math.max(0, offset - PAGE_ROWS) : undefined,
    next: end === 'more' ? offset + PAGE_ROWS : undefined,
    isCut: end === 'cut',
  };
}

export async function readWholeRow(ctx: Context, input: TableInput<'row'>): Promise<WholeRow> {
  const { offset = 0 } = input;
  const selection = await selectionOf(ctx, input);
  const fields = selection.fields.filter(({ name }) => !isLineageColumn(name));
  const { rows, sources } = await readWithSources(ctx, selection, { fields, offset, limit: 1 }, NO_DEADLINE);
  if (rows.length === 0) throw new UsageError('not_found', `This version has no row ${formatCount(offset + 1)}.`);
  const cells = fields.map((field, at) => ({ ...columnOf(field), value: printValue(field.type, rows[0][at]) }));
  return { cells, source: sources[0] };
}

export async function readRowCount(ctx: Context, input: TableInput<'rowCount'>): Promise<Tally> {
  const deadline = { at: ctx.clock.now() + SEARCH_MS.count };
  return countRows(ctx, await selectionOf(ctx, input), deadline);
}

/** A value as a grid shows it. A struct, list or map is its JSON. */
export function cellOf(type: ColumnType, value: Value): PrintedLeaf {
  const printed = printValue(type, value);
  if (printed !== null && typeof printed === 'object') return clip(JSON.stringify(printed), CELL_LENGTH);
  return typeof printed === 'string' ? clip(printed, CELL_LENGTH) : printed;
}

function selectionOf(ctx: Context, { name, snapshot, schema, where }: TableInput<'rowCount'>): Promise<RowSelection> {
  return selectRows(ctx, name, { snapshot, schemaId: schema, where });
}

/** A link may outlive some of its columns, so an id that the version lacks is passed over. */
function chosenFields(fields: Field[], { columns = '', width, lineage }: TableInput<'rows'>): Field[] {
  const ids = new Set(columns.split('.').map(Number));
  const named = fields.filter(({ id }) => ids.has(id));
  const chosen = named.length > 0 ? named : fields.filter(({ name }) => !isLineageColumn(name)).slice(0, width);
  return [...new Set([...chosen, ...fields.filter(({ name }) => lineage && isLineageColumn(name))])];
}

function columnOf({ id, name, type }: Field): RowPage['columns'][number] {
  return { id, name, type: formatColumnType(type) };
}

/** A row may have more values than `fields`, after theirs. */
async function readWithSources(
  ctx: Context,
  selection: RowSelection,
  request: { fields: Field[]; offset: number; limit: number },
  deadline: Deadline,
): Promise<Page & { sources: RowSource[] }> {
  const lineage = selection.fields.filter(({ name }) => name === DELIVERY_ID || name === SOURCE_LINE);
  const fields = [...new Set([...request.fields, ...lineage])];
  const [idAt, lineAt] = [DELIVERY_ID, SOURCE_LINE].map((column) => fields.findIndex(({ name }) => name === column));
  const page = await readPage(ctx, selection, { ...request, fields }, deadline);
  const ids = page.rows.map((row) => String(row[idAt]));
  const deliveries = await getDeliveries(ctx, ids);
  const sources = ids.map((id, at) => ({
    delivery: id,
    key: deliveries.get(id)?.key ?? id,
    line: Number(page.rows[at][lineAt]),
  }));
  return { ...page, sources };
}
