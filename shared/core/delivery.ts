import type { Arrival } from './arrival.js';
import { digest } from './digest.js';
import { ruleTitle } from './rule-titles.js';
import { clip } from './wording.js';

export const DELIVERY_STATES = [
  'validating',
  'staged',
  'waiting',
  'loaded',
  'duplicate',
  'superseded',
  'quarantined',
  'discarded',
  'failed',
  'unloaded',
  'rolled_back',
  'ignored',
] as const;

export type DeliveryState = (typeof DELIVERY_STATES)[number];

/** Why a delivery is in its state. */
export interface Reason {
  code: string;
  message: string;
  /** The other delivery concerned: the original of a duplicate, or the one that superseded this. */
  delivery?: string;
}

/** Who acted, and why. */
export interface Operator {
  actor: string;
  note?: string;
}

export interface Move extends Partial<Operator> {
  state: DeliveryState;
  reason?: Reason;
  /** A rebuild made the move, or the rollback of one did. */
  byRebuild?: true;
}

export interface TimelineEntry extends Move {
  at: number;
}

/** What a key says of its file, under the source that takes it. */
export interface KeyFacts {
  /** The name of that source, if it has one. */
  source?: string;
  businessDate?: string;
  fields?: Record<string, string>;
}

/** The batch that a part or a marker was last judged with. */
export interface BatchRef {
  /** The folder, the manifest's key, or the parts' key with `{n}` for their number. */
  name: string;
  /** Names the run: the delivery of its marker or manifest or, by quiet time, of its last part. */
  marker?: string;
  /** It came after the batch had loaded. */
  late?: boolean;
  /** Set when this delivery was quarantined for a fault of the whole batch: a digest of the parts that it then had. */
  judged?: string;
}

/** The ledger's record of one object version. Times are epoch milliseconds. */
export interface Delivery extends Arrival, KeyFacts {
  id: string;
  /** Rises with every write, and is that write's condition: a stricter guard than (state, generation). */
  revision: number;
  state: DeliveryState;
  /** Rises when an operator reopens the delivery, which disowns every earlier attempt. */
  generation: number;
  reason?: Reason;
  /** Every rule that the file broke when it was last quarantined. */
  rules?: string[];
  dataset?: string;
  batch?: BatchRef;
  lastModified?: number;
  sha256?: string;
  rows?: {
    read: number;
    accepted: number;
    rejected: number;
    /** The records that a rule of `format` left out, if any. They are not among those read. */
    skipped?: number;
    /** Among those read, and neither accepted nor rejected. */
    erased?: number;
    /** Those of the erased rows that had loaded, and that the counts of its date still include. */
    erasedLater?: number;
  };
  /** The hash of the contract version that judged it. */
  contract?: string;
  /** The snapshot that loaded it. */
  snapshotId?: number;
  /** An operator waived its quality checks and the duplicate check. */
  released?: boolean;
  attempts: number;
  /** The latest attempt, until it ends. One still here after `until` has crashed. */
  attempt?: { id: string; until: number };
  crashes: number;
  /** How many commits have failed since it was staged. */
  commitFailures?: number;
  lastError?: string;
  /** Set when that error was a service's. The text of any other may quote the file. */
  lastErrorCode?: string;
  /** Locations in the quarantine bucket. */
  report?: string;
  rejectedRows?: string;
  copy?: string;
  timeline: TimelineEntry[];
}

/** All that a contract decides about a delivery, apart from its state. */
const FINDINGS = [
  'dataset',
  'source',
  'businessDate',
  'fields',
  'batch',
  'lastModified',
  'sha256',
  'rows',
  'contract',
  'snapshotId',
  'rules',
  'report',
  'rejectedRows',
  'copy',
] as const;

export type Findings = Pick<Delivery, (typeof FINDINGS)[number]>;

export interface Judgement extends Findings, Pick<Delivery, 'state' | 'reason'> {}

/** It has every key, so that laying it over a delivery also clears what it lacks. */
export function findingsOf(delivery: Findings = {}): Findings {
  return Object.fromEntries(FINDINGS.map((name) => [name, delivery[name]]));
}

/** For an undo log. No erasure searches those, so a message that may quote the file is left to its report. */
export function judgementOf(delivery: Judgement): Judgement {
  const { state, reason, report } = delivery;
  const mayQuote = state === 'quarantined' && reason && report !== undefined;
  const brief = mayQuote && { code: reason.code, message: `${ruleTitle(reason.code)}. Its report has the details.` };
  return { ...findingsOf(delivery), state, reason: brief || reason };
}

/** The reason of a delivery whose object could no longer be read. */
export const OBJECT_GONE = 'object_gone';

/** After this many crashes on its own, a delivery waits for an operator. */
export const MAX_CRASHES = 3;

const MAX_TIMELINE_ENTRIES = 50;

/** One transaction may rewrite 98 deliveries, and DynamoDB allows it 4 MB: so each must stay under 40 KB. */
const MAX_TIMELINE_BYTES = 16_000;
const MAX_TEXT_BYTES = 4000;

export function deliveryIdOf({ bucket, key, versionId, etag, eventTime, sharedWith }: Arrival): string {
  const id = versionId === undefined ? digest(bucket, key, etag, eventTime) : digest(bucket, key, versionId);
  return sharedWith === undefined ? id : digest(id, sharedWith);
}

export function arrivalOf({ bucket, key, versionId, etag, size, eventTime, sharedWith }: Arrival): Arrival {
  return { bucket, key, versionId, etag, size, eventTime, sharedWith };
}

export function newDelivery(arrival: Arrival, now: number): Delivery {
  const start = { revision: 0, generation: 0, attempts: 0, crashes: 0 };
  const state = 'validating';
  return { id: deliveryIdOf(arrival), ...arrival, ...start, state, timeline: [{ at: now, state }] };
}

/** The delivery in another state. A very long text loses its end, and a very long timeline its middle. */
export function moved(delivery: Delivery, move: Move, now: number): Delivery {
  const entry = { at: now, ...move };
  if (move.reason) entry.reason = { ...move.reason, message: shortened(move.reason.message) };
  if (move.actor) entry.actor = shortened(move.actor);
  if (move.note) entry.note = shortened(move.note);
  const [first, ...rest] = [...delivery.timeline, entry];
  const timeline = [first, ...rest.slice(1 - MAX_TIMELINE_ENTRIES)];
  while (timeline.length > 2 && storedBytes(timeline) > MAX_TIMELINE_BYTES) timeline.splice(1, 1);
  const mended = delivery.commitFailures && {
    commitFailures: undefined,
    lastError: undefined,
    lastErrorCode: undefined,
  };
  return { ...delivery, ...(mended || {}), state: move.state, reason: entry.reason, attempt: undefined, timeline };
}

function shortened(text: string, length = MAX_TEXT_BYTES): string {
  const kept = clip(text, length);
  return storedBytes(kept) <= MAX_TEXT_BYTES ? kept : shortened(kept, Math.floor(length * 0.9));
}

function storedBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Whether the pipeline is at work on it. A `waiting` part is not: it waits for the vendor. */
export function isInFlight(state: DeliveryState): boolean {
  return state === 'validating' || state === 'staged';
}
