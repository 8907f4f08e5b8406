// What the server and the page agree on. A read is GET /api/NAME?input, and a change is POST /api/NAME with JSON.
// As a namespace, which a bundler can prune: the named z would put all of zod's locales into every command.
import * as z from 'zod';
import { DELIVERY_ACTIONS } from '../../shared/core/delivery-actions.js';
import { DELIVERY_STATES, type Delivery } from '../../shared/core/delivery.js';
import type { Report } from '../../shared/core/report.js';
import type { Correction } from '../../shared/ingest/corrections.js';
import { DELIVERY_ORDERS, MAX_PAGE_SIZE, type DeliveryPage } from '../../shared/ledger/delivery-lists.js';
import type { BatchDetail, BatchSummary } from '../../shared/operations/deliveries/batches.js';
import type { BulkResult } from '../../shared/operations/deliveries/bulk.js';
import type { DeadLetter, DeadLetterSurvey } from '../../shared/operations/deliveries/dead-letters.js';
import type { Drop } from '../../shared/operations/deliveries/drop.js';
import type { ActionResult, RuleTally } from '../../shared/operations/deliveries/quarantine.js';
import type { Excerpt } from '../../shared/operations/evidence/excerpt.js';
import { MAX_DAYS, type Status } from '../../shared/operations/status/status.js';
import { byId, count, nothing, reason, text } from './inputs.js';
import { TABLE_INPUTS, type TableChanges, type TableReads } from './table-api.js';

const resolution = { ids: z.array(text).min(1), reason };

const listed = z.object({
  dataset: text.optional(),
  date: z.iso.date().optional(),
  key: text.optional(),
  search: text.optional(),
  cursor: text.optional(),
});
/** With commas between them. */
const byIds = z.object({ ids: text });

export const INPUTS = {
  ...TABLE_INPUTS,
  session: nothing,
  status: z.object({ days: count(1, MAX_DAYS), to: z.iso.date().optional() }),
  deliveries: listed.extend({
    state: z.enum(DELIVERY_STATES).optional(),
    rule: text.optional(),
    order: z.enum(DELIVERY_ORDERS).optional(),
    limit: count(1, MAX_PAGE_SIZE),
  }),
  rules: listed,
  deliveriesById: byIds,
  corrections: byIds,
  delivery: byId,
  batches: z.object({ dataset: text, part: text }),
  excerpts: byId.extend({ lines: count(1, 100) }),
  deadLetters: nothing,
  export: byId,
  resolveQuarantined: z.object({ action: z.enum(['retry', 'release', 'discard']), ...resolution }),
  holdDelivery: byId.extend({ reason }),
  resolveDeadLetters: z.object({ action: z.enum(['replay', 'discard']), ...resolution }),
  actOnDeliveries: z.object({
    action: z.enum(DELIVERY_ACTIONS),
    seen: z.array(byId.extend({ stamp: text })).min(1),
    reason,
  }),
  actOnDeadLetters: z.object({ action: z.enum(['replay', 'discard']), ...resolution }),
  resolveBatch: byId.extend({ action: z.enum(['close', 'discard']), stamp: text.optional(), reason }),
  dismissDate: z.object({ dataset: text, date: z.iso.date(), reason }),
  drop: z.object({ dataset: text, name: text }),
};

export type Input<Name extends keyof typeof INPUTS> = z.infer<(typeof INPUTS)[Name]>;

export interface Reads extends TableReads {
  session: Session;
  status: Status;
  deliveries: DeliveryPage;
  rules: RuleTally;
  deliveriesById: Delivery[];
  /** Of those deliveries that a later file may have corrected. */
  corrections: { id: string; warning: string }[];
  delivery: { delivery: Delivery; report?: Report; correction?: Correction };
  /** Those that one part waits in. Two manifests may list it. */
  batches: BatchDetail[];
  excerpts: Excerpt[];
  deadLetters: DeadLetterSurvey;
}

export interface Changes extends TableChanges {
  /** These two skip what has changed since it was seen. The `resolve` pair, kept for scripts, refuses it all. */
  actOnDeliveries: BulkResult;
  actOnDeadLetters: BulkResult;
  resolveQuarantined: ActionResult[];
  holdDelivery: ActionResult;
  resolveDeadLetters: DeadLetter[];
  resolveBatch: BatchSummary;
  dismissDate: string[];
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
  /** The folder, or the one file, that a local stack was given its contracts in. */
  contracts?: string;
}

/** The body of every answer that is not a success. */
export interface Refusal {
  error: { code: string; message: string };
}
