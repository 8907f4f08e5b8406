import type { Context } from '../../../shared/ledger/context.js';
import { DEFAULT_PAGE_SIZE, pageDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { sampleDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { editionHashOf, readEdition } from '../../../shared/table/contract-versions.js';
import { describeTable, listTables, tableHistory } from '../../../shared/table/read/describe.js';
import type { Input, Reads, Session } from '../api.js';
import { inTurn } from './dead-letter-turns.js';
import { readRowPage } from './row-page.js';

type Readers = { [Name in keyof Reads]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Reads[Name]> };

export const READS: Readers = {
  session: (_ctx, _input, session) => Promise.resolve(session),
  status: (ctx, input) => readStatus(ctx, input),
  deliveries: (ctx, { state, date, cursor, ...filter }) =>
    pageDeliveries(ctx, { ...filter, states: state && [state], businessDate: date }, cursor),
  delivery: (ctx, { id }) => showDelivery(ctx, id),
  excerpts: async (ctx, { id, lines }) => readExcerpts(ctx, await showDelivery(ctx, id), { lines }),
  deadLetters: (ctx) => inTurn(() => sampleDeadLetters(ctx, DEFAULT_PAGE_SIZE)),
  tables: (ctx) => listTables(ctx),
  table: (ctx, { name }) => describeTable(ctx, name),
  history: (ctx, { name }) => tableHistory(ctx, name),
  contract: async (ctx, { name }) => {
    const { metadata } = await loadTable(ctx, name);
    return { text: (await readEdition(ctx, editionHashOf(metadata))).text };
  },
  rows: readRowPage,
};
