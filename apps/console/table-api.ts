// The part of api.ts that is about tables, their contracts, and making a new one from a sample.
import * as z from 'zod';
import type { Note } from '../../shared/contract/finding.js';
import type { Cause } from '../../shared/core/cause.js';
import type { Report } from '../../shared/core/report.js';
import type { PrintedLeaf, PrintedValue } from '../../shared/core/value-text.js';
import type { ContractPlan } from '../../shared/operations/contracts/apply.js';
import type { ContractStep, ShownContract } from '../../shared/operations/contracts/history.js';
import type { Drop } from '../../shared/operations/deliveries/drop.js';
import type { RebuildOutcome, RebuildView } from '../../shared/operations/rebuild/rebuild.js';
import type { DayStatus } from '../../shared/operations/status/days.js';
import type { Sender } from '../../shared/operations/status/senders.js';
import { MAX_DAYS, type Tally } from '../../shared/operations/status/status.js';
import type { HistoryEntry, TableDescription, TableSummary } from '../../shared/table/read/describe.js';
import { byId, byName, count, nothing, reason, text } from './inputs.js';

const reviewed = byName.extend({ ifVersion: z.int().min(0).optional(), noDrop: z.boolean().optional() });
// An empty text is left to the contract's parser, which says what one needs.
const contractText = reviewed.extend({ text: z.string() });
const rowChoice = byName.extend({ snapshot: text.optional(), schema: count(0), where: text.optional() });
/** The time at which it began tells the rebuild that the operator saw from a later one. */
const seenRebuild = byName.extend({ startedAt: z.number() });

export const TABLE_INPUTS = {
  tables: nothing,
  table: byName,
  history: byName,
  versions: byName.extend({ before: count(1) }),
  rows: rowChoice.extend({
    offset: count(0),
    /** Field ids, with dots between them. */
    columns: text.optional(),
    /** Without `columns`: how many of the first ones. */
    width: count(1),
    lineage: z.literal('on').optional(),
  }),
  row: rowChoice.extend({ offset: count(0) }),
  rowCount: rowChoice,
  dates: byName.extend({ days: count(1, MAX_DAYS), to: z.iso.date().optional() }),
  contract: byName.extend({ version: count(1) }),
  contractHistory: byName,
  rebuild: byName,
  checkContract: byName.extend({ text: z.string() }),
  diffContract: contractText,
  applyContract: contractText,
  revertContract: reviewed.extend({ to: z.int().min(1), dryRun: z.boolean().optional() }),
  swapRebuild: seenRebuild.extend({ without: z.int().min(0), reason }),
  cancelRebuild: seenRebuild,
  sample: byName,
  inferSample: byId.extend({
    dateOrder: z.enum(['dmy', 'mdy']).optional(),
    decimal: z.enum(['.', ',']).optional(),
    header: z.enum(['yes', 'no']).optional(),
    nested: z.literal('yes').optional(),
    encoding: text.optional(),
    delimiter: text.optional(),
    sheet: text.optional(),
    rows: text.optional(),
  }),
  previewSample: byId.extend({ text: z.string(), key: text.optional() }),
  dropSample: byId.extend({ key: text }),
};

export type TableInput<Name extends keyof typeof TABLE_INPUTS> = z.infer<(typeof TABLE_INPUTS)[Name]>;

export interface TableReads {
  tables: TableSummary[];
  table: TableDescription;
  history: HistoryEntry[];
  /** `older` is the `before` of the next page. */
  versions: { versions: Version[]; older?: number };
  rows: RowPage;
  row: WholeRow;
  rowCount: Tally;
  /** `days` are those on show, and `overdue` are of any date. */
  dates: { days: DayStatus[]; overdue: DayStatus[]; senders: Sender[] };
  contract: ShownContract;
  contractHistory: ContractStep[];
  rebuild: { open?: RebuildView };
}

export interface TableChanges {
  checkContract: Notes;
  diffContract: ContractPlan;
  applyContract: ContractPlan & Saving;
  revertContract: ContractPlan & Saving;
  swapRebuild: RebuildOutcome & Saving;
  cancelRebuild: { cancelled: boolean };
  inferSample: { contract: string } | { refusal: Report };
  previewSample: Preview;
  dropSample: Drop;
}

/** Its cause names only the first few files, and has their number. */
export interface Version extends Omit<HistoryEntry, 'summary'> {
  cause: Cause;
  files: { loaded: number; removed: number };
}

export interface GridColumn {
  name: string;
  type: string;
}

export interface RowSource {
  delivery: string;
  key: string;
  line: number;
}

export interface RowPage {
  /** Given as `snapshot` and `schema`, these two keep later pages to the same version. */
  snapshotId?: number;
  schemaId: number;
  /** All that the version has. */
  fields: (GridColumn & { id: number })[];
  columns: (GridColumn & { id: number })[];
  /** A long value is cut, and a nested one is JSON. */
  rows: PrintedLeaf[][];
  /** One for each row. */
  sources: RowSource[];
  offset: number;
  /** The offsets of the neighbouring pages, where there are any. */
  previous?: number;
  next?: number;
  /** The filter ran out of time before it had filled the page. */
  isCut: boolean;
}

export interface WholeRow {
  cells: (GridColumn & { value: PrintedValue })[];
  source: RowSource;
}

export interface Notes {
  errors: Note[];
  warnings: Note[];
}

export interface Saving {
  /** The contract's file, where the console knows one. With `fault` it was left as it was. */
  file?: { path: string; fault?: string };
}

/** The answer to POST /api/sample?name, whose body is the file. */
export interface KeptSample {
  id: string;
}

export interface Preview extends Notes {
  /** Only when the contract has no errors. */
  outcome?: { dataset: string; key: string; report: Report; columns: GridColumn[]; rows: SampleRow[] };
}

export interface SampleRow {
  line: number;
  values: PrintedLeaf[];
}
