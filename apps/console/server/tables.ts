import { parseContract } from '../../../shared/contract/parse.js';
import { UsageError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { readOpenRebuild } from '../../../shared/ledger/rebuild/records.js';
import {
  applyContract,
  diffContract,
  revertContract,
  type ContractFile,
} from '../../../shared/operations/contracts/apply.js';
import { contractHistory, showContract } from '../../../shared/operations/contracts/history.js';
import { contractNotes } from '../../../shared/operations/contracts/notes.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import { rebuildTable, showRebuild } from '../../../shared/operations/rebuild/rebuild.js';
import { readSenders } from '../../../shared/operations/status/senders.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { withCauses } from '../../../shared/table/read/causes.js';
import { describeTable, listTables, tableHistory } from '../../../shared/table/read/describe.js';
import type { Session } from '../api.js';
import type { TableChanges, TableInput, TableReads } from '../table-api.js';
import { saveContract } from './contract-files.js';
import { readRowCount, readRowPage, readWholeRow } from './rows.js';
import { dropSample, inferSample, previewSample } from './samples.js';

type Answers = TableReads & TableChanges;

type Handlers<Names extends keyof Answers> = {
  [Name in Names]: (ctx: Context, input: TableInput<Name>, session: Session) => Promise<Answers[Name]>;
};

const PAGE_VERSIONS = 50;
const NAMED_FILES = 50;

export const TABLE_READS: Handlers<keyof TableReads> = {
  tables: (ctx) => listTables(ctx),
  table: (ctx, { name }) => describeTable(ctx, name),
  history: (ctx, { name }) => tableHistory(ctx, name),
  versions: readVersions,
  rows: readRowPage,
  row: readWholeRow,
  rowCount: readRowCount,
  dates: async (ctx, { name, ...range }) => {
    const [{ days, gaps }] = (await readStatus(ctx, { dataset: name, ...range })).datasets;
    return { days, overdue: gaps.days, senders: await readSenders(ctx, name, days) };
  },
  contract: (ctx, { name, version }) => showContract(ctx, name, version),
  contractHistory: (ctx, { name }) => contractHistory(ctx, name),
  rebuild: async (ctx, { name }) => ({ open: await showRebuild(ctx, name) }),
};

export const TABLE_CHANGES: Handlers<keyof TableChanges> = {
  checkContract: async (_ctx, { name, text }) => {
    const { errors, warnings } = await contractNotes(text, (dataset) => otherDataset(name, dataset));
    return { errors, warnings };
  },
  diffContract: (ctx, input) => diffContract(ctx, contractFileOf(input), input),
  applyContract: async (ctx, input, session) => {
    const plan = await applyContract(ctx, contractFileOf(input), { ...input, actor: session.actor });
    return { ...plan, ...(await saveContract(ctx, input.name, session)) };
  },
  revertContract: async (ctx, { name, ...options }, session) => {
    const plan = await revertContract(ctx, name, { ...options, actor: session.actor });
    return options.dryRun ? plan : { ...plan, ...(await saveContract(ctx, name, session)) };
  },
  swapRebuild,
  cancelRebuild: async (ctx, input) => {
    await assertSeen(ctx, input);
    return { cancelled: await cancelRebuild(ctx, input.name) };
  },
  inferSample,
  previewSample,
  dropSample,
};

async function readVersions(
  ctx: Context,
  { name, before = Infinity }: TableInput<'versions'>,
): Promise<TableReads['versions']> {
  const history = await tableHistory(ctx, name);
  const rest = history.filter(({ sequenceNumber }) => sequenceNumber < before);
  const entries = await withCauses(ctx, name, rest.slice(0, PAGE_VERSIONS), history);
  const versions = entries.map(({ cause: { loaded, removed, ...cause }, ...entry }) => ({
    ...entry,
    cause: { ...cause, loaded: loaded.slice(0, NAMED_FILES), removed: removed.slice(0, NAMED_FILES) },
    files: { loaded: loaded.length, removed: removed.length },
  }));
  return { versions, older: rest.length > PAGE_VERSIONS ? rest[PAGE_VERSIONS - 1].sequenceNumber : undefined };
}

/** A slip in the `dataset` line would otherwise create a table, or overwrite another table's contract. */
function otherDataset(name: string, dataset: string): string | undefined {
  if (dataset === name) return undefined;
  return `This is the contract of ${name}, but its text says "dataset: ${dataset}". For another, use: lakegate contract apply`;
}

function contractFileOf({ name, text }: TableInput<'applyContract'>): ContractFile {
  const file = { name: `${name}.yaml`, text };
  const fault = otherDataset(name, parseContract(text, file.name).dataset);
  if (fault) throw new UsageError('other_dataset', fault);
  return file;
}

/** `without` is how many files the operator agreed to lose. If more have joined them since, nothing is swapped. */
async function swapRebuild(
  ctx: Context,
  input: TableInput<'swapRebuild'>,
  session: Session,
): Promise<TableChanges['swapRebuild']> {
  const { name, without, reason } = input;
  await assertSeen(ctx, input);
  const outcome = await rebuildTable(ctx, name, {
    actor: session.actor,
    note: reason || undefined,
    allowQuarantined: without > 0,
    allowGone: without > 0,
    async confirm({ quarantined, gone }) {
      await assertSeen(ctx, input);
      if (quarantined.length + gone.length > without) throw moreFilesLost();
    },
  });
  if (outcome.outcome !== 'swapped') throw moreFilesLost();
  return outcome.differences.changes.length > 0 ? { ...outcome, ...(await saveContract(ctx, name, session)) } : outcome;
}

function moreFilesLost(): UsageError {
  return new UsageError('wrong_state', 'Nothing was swapped: more files would not load than you saw. Look again.');
}

async function assertSeen(ctx: Context, { name, startedAt }: TableInput<'cancelRebuild'>): Promise<void> {
  if ((await readOpenRebuild(ctx, name))?.startedAt === startedAt) return;
  throw new UsageError('wrong_state', 'Nothing was changed: someone has ended or replaced that rebuild meanwhile.');
}
