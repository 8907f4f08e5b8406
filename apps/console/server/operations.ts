import { parseContract } from '../../../shared/contract/parse.js';
import { formatColumnType } from '../../../shared/core/column-type.js';
import type { Operator } from '../../../shared/core/delivery.js';
import { UsageError } from '../../../shared/core/errors.js';
import { printValue, type PrintedLeaf, type PrintedValue } from '../../../shared/core/value-text.js';
import { valueAt } from '../../../shared/core/vectors.js';
import { clip } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { DEFAULT_PAGE_SIZE, pageDeliveries } from '../../../shared/ledger/delivery-lists.js';
import {
  applyContract,
  diffContract,
  revertContract,
  type ContractFile,
} from '../../../shared/operations/contracts/apply.js';
import { contractHistory, showContract } from '../../../shared/operations/contracts/history.js';
import { listBatches, closeBatch, discardBatch } from '../../../shared/operations/deliveries/batches.js';
import {
  discardDeadLetters,
  replayDeadLetters,
  sampleDeadLetters,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import {
  resolveQuarantined,
  showDelivery,
  type ActionResult,
} from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { dismissDates } from '../../../shared/operations/status/dismiss.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { describeTable, listTables, tableHistory } from '../../../shared/table/read/describe.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import type { Changes, Input, Reads, RowPage, Session } from '../api.js';

type Readers = { [Name in keyof Reads]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Reads[Name]> };

export const READS: Readers = {
  session: (_ctx, _input, session) => Promise.resolve(session),
  status: (ctx, input) => readStatus(ctx, input),
  deliveries: (ctx, { state, date, cursor, ...filter }) =>
    pageDeliveries(ctx, { ...filter, states: state && [state], businessDate: date }, cursor),
  delivery: (ctx, { id }) => showDelivery(ctx, id),
  batches: (ctx, { dataset, part }) => listBatches(ctx, dataset, part),
  excerpts: async (ctx, { id, lines }) => readExcerpts(ctx, await showDelivery(ctx, id), { lines }),
  deadLetters: (ctx) => inTurn(() => sampleDeadLetters(ctx, DEFAULT_PAGE_SIZE)),
  tables: (ctx) => listTables(ctx),
  table: (ctx, { name }) => describeTable(ctx, name),
  history: (ctx, { name }) => tableHistory(ctx, name),
  contract: (ctx, { name }) => showContract(ctx, name),
  contractHistory: (ctx, { name }) => contractHistory(ctx, name),
  rows: readRowPage,
};

type Changers = {
  [Name in keyof Changes]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Changes[Name]>;
};

export const CHANGES: Changers = {
  resolveQuarantined: async (ctx, input, session) => {
    const { action, ids } = input;
    const operator = operatorFor(input, session);
    // A dry run finds a file that someone else has dealt with, before anything has been changed.
    for (const id of ids) await resolveQuarantined(ctx, action, id, { ...operator, dryRun: true });
    const results: ActionResult[] = [];
    for (const id of ids) results.push(await resolveQuarantined(ctx, action, id, operator));
    return results;
  },
  holdDelivery: (ctx, { id, reason }, session) =>
    holdDelivery(ctx, id, operatorFor({ action: 'hold', reason }, session)),
  resolveDeadLetters: (ctx, input, session) => {
    const resolve = input.action === 'replay' ? replayDeadLetters : discardDeadLetters;
    const operator = operatorFor(input, session);
    return inTurn(() => resolve(ctx, input.ids, operator));
  },
  resolveBatch: async (ctx, input, session) =>
    (await (input.action === 'close' ? closeBatch : discardBatch)(ctx, input.id, operatorFor(input, session))).batch,
  dismissDate: (ctx, { dataset, date, reason }, { actor }) =>
    dismissDates(ctx, dataset, { date }, { actor, note: reason }),
  diffContract: (ctx, input) => diffContract(ctx, contractFileOf(input), input),
  applyContract: (ctx, input, { actor }) => applyContract(ctx, contractFileOf(input), { ...input, actor }),
  revertContract: (ctx, { name, ...options }, { actor }) => revertContract(ctx, name, { ...options, actor }),
};

const PAGE_ROWS = 100;
const CELL_LENGTH = 500;

function operatorFor({ action, reason }: { action: string; reason?: string }, { actor }: Session): Operator {
  if (!reason && ['discard', 'release', 'hold', 'close'].includes(action)) {
    throw new UsageError('reason_needed', `Give a reason to ${action} it. The delivery's timeline keeps it.`);
  }
  return { actor, note: reason || undefined };
}

/** A slip in the `dataset` line would otherwise create a table, or overwrite another table's contract. */
function contractFileOf({ name, text }: Input<'applyContract'>): ContractFile {
  const file = { name: `${name}.yaml`, text };
  const { dataset } = parseContract(text, file.name);
  if (dataset === name) return file;
  throw new UsageError(
    'other_dataset',
    `This is the contract of ${name}, but its text says "dataset: ${dataset}". For another, use: lakegate contract apply`,
  );
}

/** Reads no further than the row after the page. */
async function readRowPage(ctx: Context, input: Input<'rows'>): Promise<RowPage> {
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

/** A struct, list or map is shown as its JSON. */
function shortened(value: PrintedValue): PrintedLeaf {
  if (value !== null && typeof value === 'object') return clip(JSON.stringify(value), CELL_LENGTH);
  return typeof value === 'string' ? clip(value, CELL_LENGTH) : value;
}

let last: Promise<unknown> = Promise.resolve();

/** Looking at dead letters hides them for a moment, so two requests at once would each find only some. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = last.then(work);
  last = result.catch(() => undefined);
  return result;
}
