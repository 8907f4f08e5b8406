// What the write modes share: the file being judged, the possible verdicts, and the reasons given for them.
import { sourceOfKey, factsOf, areSiblingParts } from '../../contract/keys.js';
import { sourcesOf, type Contract } from '../../contract/model.js';
import { rowCountOf, type DataFile } from '../../core/data-file.js';
import type { Reason, Move, Delivery, KeyFacts } from '../../core/delivery.js';
import type { Problem } from '../../core/report.js';
import type { Staged } from '../../ledger/inbox.js';
import type { LedgerKey } from '../../ledger/items.js';
import { originOf, refOf, type LoadedDelivery, type ReplaceScope } from '../../ledger/loaded-deliveries.js';
import { orderOf, isBelow, type Order } from '../../ledger/order.js';
import type { TableTransaction } from '../../table/transaction.js';
import type { Unmatched } from '../upsert/find-losers.js';
import type { RowSet } from './remove-rows.js';

/** A staged file, or a batch, which counts as one file. */
export interface Candidate extends Omit<LoadedDelivery, 'liveRows'> {
  contract: Contract;
  /** The data files of each part that is not yet in the table. A lone file is one part. */
  files: DataFile[][];
  /** The parts that an earlier form of the batch has loaded. Their rows stay where they are. */
  kept?: { ids: string[]; rows: number; byPartition: Map<string, number>; isLastFull?: boolean };
  /** An operator waived its quality checks and the duplicate check. */
  released?: boolean;
  /** In an upsert table, it is the whole table. */
  isFull?: boolean;
}

export interface Load {
  kind: 'load';
  order: Order;
  files: DataFile[][];
  /** Deliveries whose remaining rows all go. */
  replaces: LoadedDelivery[];
  /** Rows that go from some partitions only. */
  clears?: RowSet;
  /** In an upsert table: what becomes of keys that only one side has. */
  unmatched?: Unmatched;
  note?: Reason;
}

export type Decision = Load | { kind: 'skip'; move: Move } | { kind: 'quarantine'; problem: Problem };

export function candidateOf(contract: Contract, delivery: Delivery & { sha256: string }, staged: Staged): Candidate {
  const { id, key, sha256, businessDate, source, fields, released } = delivery;
  return {
    ...{ id, key, sha256, businessDate, source, fields, released, contract },
    apart: originOf(delivery) === '' ? undefined : true,
    order: orderOf(delivery),
    rows: staged.report.rows_accepted,
    files: [staged.files],
    isFull: sourceOfKey(contract, key)?.full,
  };
}

export function loadedDeliveryOf(candidate: Candidate, order: Order, files = candidate.files.flat()): LoadedDelivery {
  const { source, fields, key, parts, rows, kept } = candidate;
  return {
    ...refOf(candidate),
    source,
    fields,
    key,
    parts,
    order,
    rows,
    liveRows: rowCountOf(files) + (kept?.rows ?? 0),
  };
}

/** What a loaded file's key says under today's contract, which may name fields that it did not when the file came. */
export function currentFacts(contract: Contract, entry: KeyFacts & { key: string }): KeyFacts {
  const source = sourceOfKey(contract, entry.key) ?? sourcesOf(contract).find(({ name }) => name === entry.source);
  const found = source && factsOf(source, entry.key);
  return { source: entry.source ?? found?.source, fields: { ...found?.fields, ...entry.fields } };
}

/** The values of `write.scope`, as text. Empty when the contract has none. */
export function scopeNameOf({ write: { scope = [] } }: Contract, { source, fields }: KeyFacts): string {
  return scope.length === 0 ? '' : JSON.stringify(scope.map((name) => (name === 'source' ? source : fields?.[name])));
}

export function isInScopeOf(candidate: Candidate, entry: LoadedDelivery): boolean {
  const { contract } = candidate;
  return (
    !contract.write.scope?.length ||
    scopeNameOf(contract, currentFacts(contract, entry)) === scopeNameOf(contract, candidate)
  );
}

/** Two stores that sold the same items have not sent the same file. */
export function isSameOrigin(candidate: Candidate, entry: LoadedDelivery): boolean {
  const { source, fields } = currentFacts(candidate.contract, entry);
  const shared = Object.entries(candidate.fields ?? {}).every(([name, value]) => fields?.[name] === value);
  return shared && (candidate.source === undefined || candidate.source === source);
}

export function duplicateOf(original: LoadedDelivery): Decision {
  const message = `The same bytes were already loaded from ${original.key}.`;
  return { kind: 'skip', move: { state: 'duplicate', reason: { code: 'duplicate', message, delivery: original.id } } };
}

export function supersededBy(newer: { id: string; key: string } | undefined): Move {
  const message = newer
    ? `The newer delivery of ${newer.key} takes its place.`
    : 'A newer delivery has taken its place.';
  return { state: 'superseded', reason: { code: 'superseded', message, delivery: newer?.id } };
}

export function undeclaredResend(earlier: LoadedDelivery, consequence: string): Decision {
  const message =
    `Different bytes were already loaded under this key (delivery ${earlier.id})${consequence}, and the contract does ` +
    'not say what a re-send means. Set write.resend to replace if this is a correction, or to append if the vendor ' +
    'reuses one name for new rows. Then retry.';
  return { kind: 'quarantine', problem: { code: 'undeclared_resend', message } };
}

/** Parts of one export that replaced each other would leave the table with only the last of them. */
export function undeclaredBatch(
  { key, parts, released }: Candidate,
  rivals: (LoadedDelivery | undefined)[],
): Decision | undefined {
  const sibling = parts || released ? undefined : rivals.find((rival) => rival && areSiblingParts(key, rival.key));
  if (!sibling) return undefined;
  const message =
    `It looks like another part of the export that ${sibling.key} belongs to, and here one would replace the other. ` +
    'Set source.batch so that the parts load together, then retry. If it is a whole file, release it.';
  return { kind: 'quarantine', problem: { code: 'undeclared_batch', message } };
}

/** Makes `live` the scope's occupant, or without it only raises the scope's order. An older delivery does neither. */
export async function claimScope(
  tx: TableTransaction,
  key: LedgerKey,
  order: Order,
  live?: ReplaceScope['live'],
): Promise<void> {
  const scope = await tx.state.get<ReplaceScope>(key);
  if (isBelow(order, scope?.order)) return;
  await tx.state.set(key, {
    order,
    live: live ? { ...refOf(live), rows: live.rows } : scope?.live,
  } satisfies ReplaceScope);
}
