// What the server and the page agree on. A read is GET /api/NAME?input, and a change is POST /api/NAME with JSON.
// As a namespace, which a bundler can prune: the named z would put all of zod's locales into every command.
import * as z from 'zod';
import { DELIVERY_STATES, type Delivery } from '../../shared/core/delivery.js';
import type { Report } from '../../shared/core/report.js';
import type { PrintedLeaf } from '../../shared/core/value-text.js';
import type { Correction } from '../../shared/ingest/corrections.js';
import type { DeliveryPage } from '../../shared/ledger/delivery-lists.js';
import type { ContractPlan } from '../../shared/operations/contracts/apply.js';
import type { ContractStep, ShownContract } from '../../shared/operations/contracts/history.js';
import type { BatchDetail, BatchSummary } from '../../shared/operations/deliveries/batches.js';
import type { DeadLetter } from '../../shared/operations/deliveries/dead-letters.js';
import type { Drop } from '../../shared/operations/deliveries/drop.js';
import type { ActionResult } from '../../shared/operations/deliveries/quarantine.js';
import type { Excerpt } from '../../shared/operations/evidence/excerpt.js';
import { MAX_DAYS, type Status } from '../../shared/operations/status/status.js';
import type { HistoryEntry, TableDescription, TableSummary } from '../../shared/table/read/describe.js';

/** Limited, because showing a page means reading all the rows before it. */
const MAX_ROW_OFFSET = 100_000;

const text = z.string().min(1);
const count = (least: number, most: number): z.ZodOptional<z.ZodType<number>> =>
  z.coerce.number().int().min(least).max(most).optional();
const nothing = z.object({});
const byId = z.object({ id: text });
const byName = z.object({ name: text });
const resolution = { ids: z.array(text).min(1), reason: z.string().trim().max(500).optional() };
const reviewed = byName.extend({ ifVersion: z.int().min(0).optional(), noDrop: z.boolean().optional() });
const contractText = reviewed.extend({ text });

export const INPUTS = {
  session: nothing,
  status: z.object({ days: count(1, MAX_DAYS), to: z.iso.date().optional() }),
  deliveries: z.object({
    dataset: text.optional(),
    state: z.enum(DELIVERY_STATES).optional(),
    date: z.iso.date().optional(),
    rule: text.optional(),
    key: text.optional(),
    cursor: text.optional(),
  }),
  delivery: byId,
  batches: z.object({ dataset: text, part: text }),
  excerpts: byId.extend({ lines: count(1, 100) }),
  deadLetters: nothing,
  tables: nothing,
  table: byName,
  history: byName,
  contract: byName,
  contractHistory: byName,
  rows: byName.extend({
    snapshot: text.optional(),
    where: text.optional(),
    lineage: z.literal('on').optional(),
    offset: count(0, MAX_ROW_OFFSET),
  }),
  export: byId,
  resolveQuarantined: z.object({ action: z.enum(['retry', 'release', 'discard']), ...resolution }),
  holdDelivery: byId.extend({ reason: resolution.reason }),
  resolveDeadLetters: z.object({ action: z.enum(['replay', 'discard']), ...resolution }),
  resolveBatch: byId.extend({ action: z.enum(['close', 'discard']), reason: resolution.reason }),
  dismissDate: z.object({ dataset: text, date: z.iso.date(), reason: resolution.reason }),
  diffContract: contractText,
  applyContract: contractText,
  revertContract: reviewed.extend({ to: z.int().min(1), dryRun: z.boolean().optional() }),
  drop: z.object({ dataset: text, name: text }),
};

export type Input<Name extends keyof typeof INPUTS> = z.infer<(typeof INPUTS)[Name]>;

export interface Reads {
  session: Session;
  status: Status;
  deliveries: DeliveryPage;
  delivery: { delivery: Delivery; report?: Report; correction?: Correction };
  /** Those that one part waits in. Two manifests may list it. */
  batches: BatchDetail[];
  excerpts: Excerpt[];
  deadLetters: { letters: DeadLetter[]; more: boolean };
  tables: TableSummary[];
  table: TableDescription;
  history: HistoryEntry[];
  contract: ShownContract;
  contractHistory: ContractStep[];
  rows: RowPage;
}

export interface Changes {
  resolveQuarantined: ActionResult[];
  holdDelivery: ActionResult;
  resolveDeadLetters: DeadLetter[];
  resolveBatch: BatchSummary;
  dismissDate: string[];
  diffContract: ContractPlan;
  applyContract: ContractPlan;
  revertContract: ContractPlan;
}

/** The answer to POST /api/drop?input, whose body is the file. */
export type Dropped = Drop;

export interface Session {
  /** Every POST sends it as x-lakegate-token. It is new at each start. */
  token: string;
  /** Undefined for a local stack. */
  stage?: string;
  /** The name under which changes are recorded. */
  actor: string;
}

export interface RowPage {
  columns: { name: string; type: string }[];
  rows: PrintedLeaf[][];
  offset: number;
  /** The offsets of the neighbouring pages, where there are any. */
  previous?: number;
  next?: number;
}

/** The body of every answer that is not a success. */
export interface Refusal {
  error: { code: string; message: string };
}
