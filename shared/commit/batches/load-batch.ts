// Loads a whole batch in one transaction, in place of whatever an earlier form of it loaded.
import { findCount } from '../../contract/key-templates.js';
import { factsOf, keyProblem } from '../../contract/keys.js';
import type { Contract, Source, WriteRules } from '../../contract/model.js';
import { takesResend } from '../../contract/schema.js';
import type { Move, Delivery, KeyFacts } from '../../core/delivery.js';
import { digest } from '../../core/digest.js';
import { groupBy } from '../../core/group-by.js';
import type { Problem } from '../../core/report.js';
import type { ReadyBatch } from '../../ingest/batches/readiness.js';
import type { Staged } from '../../ledger/inbox.js';
import {
  batchKey,
  refOf,
  contentKey,
  deliveryIdsOf,
  type FormedBatch,
  type LoadedRef,
  type LoadedDelivery,
  type ReplaceScope,
} from '../../ledger/loaded-deliveries.js';
import { orderOf } from '../../ledger/order.js';
import type { TableTransaction } from '../../table/transaction.js';
import { fullLoadKeyOf } from '../modes/by-key.js';
import { partitionKeyOf } from '../modes/by-partition.js';
import { decide } from '../modes/decide.js';
import {
  undeclaredResend,
  supersededBy,
  scopeNameOf,
  duplicateOf,
  type Candidate,
  type Decision,
  type Load,
} from '../modes/decision.js';
import { FileChanges } from '../modes/file-changes.js';
import { rowsOfEntries, countRows } from '../modes/remove-rows.js';
import { checkRowCountChange } from '../modes/row-count-change.js';

export interface BatchLoad {
  name: string;
  contract: Contract;
  source: Source;
  batch: ReadyBatch;
  /** By delivery, for each waiting part. */
  staged: Map<string, Staged>;
  /** An operator waived its quality checks, and with `isReleased` the duplicate check too. */
  isWaived: boolean;
  isReleased: boolean;
}

/** What becomes of each waiting part, by its id. */
export type BatchResult = { problem: Problem } | { moves: Map<string, Move>; isReformed: boolean };

/** The parts that compete for one replace scope. */
interface Unit {
  parts: Delivery[];
  /** The business dates of its parts, in order. */
  dates: string[];
  candidate: Candidate;
}

/** Their references share one ledger item. */
const MAX_UNITS = 2000;

/** With a problem, the transaction is left as it was. */
export async function loadBatch(tx: TableTransaction, load: BatchLoad): Promise<BatchResult> {
  const { source, batch } = load;
  const markerKey = batch.marker?.key;
  const lacking = batch.parts.map(({ key }) => keyProblem(source, key)).find(Boolean);
  if (lacking && (markerKey === undefined || keyProblem(source, markerKey))) return { problem: lacking };
  const units = unitsOf(load);
  if (units.length > MAX_UNITS) {
    const message = `Its parts are of ${units.length} dates and scopes, and a batch may span ${MAX_UNITS}. Have it sent as several.`;
    return { problem: { code: 'too_many_parts', message } };
  }
  const mixed = mixedDatesProblem(load, units);
  if (mixed) return { problem: mixed };
  const key = batchKey(tx.table.name, seriesOf(load));
  const formerly = (await tx.state.get<FormedBatch>(key))?.entries ?? [];
  const earlier = await stillLoaded(tx, formerly.filter(isCorrectedBy(load, units)));
  const undo = tx.checkpoint();
  const decided: (Unit & { decision: Decision })[] = [];
  for (const unit of units) decided.push(await decideUnit(tx, unit, load, earlier));
  const remains = await stillLoaded(tx, earlier);
  const dropped = droppedEntries(remains, decided, load);
  const isUndeclared = dropped.length > 0 && takesResend(load.contract.write.mode) && resendOf(load) === undefined;
  const refusal = [
    ...decided.map(({ decision }) => decision),
    ...(isUndeclared ? [undeclaredResend(dropped[0], '')] : []),
  ].find(({ kind }) => kind === 'quarantine');
  if (refusal?.kind === 'quarantine') {
    undo();
    return { problem: refusal.problem };
  }

  const moves = new Map<string, Move>();
  const changes = new FileChanges(tx, load.contract);
  for (const { parts, candidate, decision } of decided) {
    if (decision.kind === 'load') changes.load(candidate, decision);
    const move =
      decision.kind === 'skip' ? decision.move : { state: 'loaded' as const, reason: (decision as Load).note };
    for (const { id, state } of parts) if (state === 'waiting') moves.set(id, move);
  }
  for (const entry of dropped) await tx.retire(entry, supersededBy({ id: load.batch.lead.id, key: load.name }));
  if (dropped.length > 0) changes.remove(rowsOfEntries(dropped));
  await changes.apply();
  const entries = await entriesAfter(tx, decided, remains, load);
  const formed: FormedBatch = { at: load.batch.lastModified, entries: entries.map(refOf) };
  await tx.state.set(key, formed);
  const changed = decided.filter(({ decision }) => decision.kind === 'load');
  return { moves, isReformed: changed.length > 0 && earlier.some(isCorrectedBy(load, changed)) };
}

/**
 * Whether these units take the place of what an earlier form loaded. A folder or a manifest may have the same name
 * every day, so unless the batch is the whole table, it leaves alone the dates that it has no part for.
 */
function isCorrectedBy(load: BatchLoad, units: Unit[]): (entry: LoadedRef) => boolean {
  const dates = new Set(units.flatMap((unit) => unit.dates));
  return ({ businessDate }) => isWholeTable(load) || businessDate === undefined || dates.has(businessDate);
}

function isWholeTable({ contract, source }: BatchLoad): boolean {
  return contract.write.mode === 'replace_table' || source.full === true;
}

/** With nothing to mark where a run ends, each day's copy of the table would be added to those of the days before. */
function mixedDatesProblem(load: BatchLoad, units: Unit[]): Problem | undefined {
  const { count, earlierParts } = load.source.batch ?? {};
  const dates = units.find((unit) => unit.dates.length > 1)?.dates;
  const isDeclared = load.batch.marker !== undefined || count !== undefined || earlierParts !== undefined;
  if (!dates || !isWholeTable(load) || isDeclared || load.isWaived) return undefined;
  const message =
    `Its folder has parts for ${dates[0]} and for ${dates.at(-1)}, which would all go into the table. Set ` +
    'batch.earlier_parts to drop if each date is a whole copy, or to keep if the dates add up. Then retry.';
  return { code: 'mixed_dates', message };
}

/** A restatement in two parts corrects one that had three, so the total is no part of what is replaced. */
function seriesOf({ name, source, batch }: BatchLoad): string {
  const { count } = source.batch ?? {};
  return count === undefined ? name : (findCount(count, batch.lead.key)?.series ?? name);
}

/** To drop the earlier parts is to say that a new run corrects the last. */
function resendOf({ contract: { write }, source }: BatchLoad): WriteRules['resend'] {
  return write.resend ?? (takesResend(write.mode) && source.batch?.earlierParts === 'drop' ? 'replace' : undefined);
}

async function stillLoaded({ loaded, state, table }: TableTransaction, refs: LoadedRef[]): Promise<LoadedDelivery[]> {
  await state.fetch(refs.map((ref) => contentKey(table.name, ref)));
  return (await Promise.all(refs.map((ref) => loaded.find(ref)))).filter((entry) => entry !== undefined);
}

function unitNameOf(contract: Contract, facts: KeyFacts): string {
  const isByDate = contract.write.mode === 'replace_date' || contract.write.mode === 'append';
  return (isByDate ? (facts.businessDate ?? '') : '') + scopeNameOf(contract, facts);
}

/** A job that partitions its output by date or store puts several scopes under one marker. Each is judged as one file. */
function unitsOf(load: BatchLoad): Unit[] {
  const { source, batch, staged } = load;
  const contract = { ...load.contract, write: { ...load.contract.write, resend: resendOf(load) } };
  const described = batch.parts.map((part) => ({ part, ...factsOfPart(load, part) }));
  const groups = [...groupBy(described, (facts) => unitNameOf(contract, facts)).values()];
  // With no parts, the marker's key must say what it is that has no rows.
  if (groups.length === 0 && !keyProblem(source, batch.lead.key)) groups.push([]);
  return groups.map((group) => {
    const parts = group.map(({ part }) => part);
    const fresh = parts.filter(({ state }) => state === 'waiting');
    const allFacts = group.length > 0 ? group : [factsOf(source, batch.lead.key)];
    const facts = sharedFacts(allFacts);
    const dates = [...new Set(allFacts.flatMap(({ businessDate }) => businessDate ?? []))].sort();
    const { id } = fresh.at(0) ?? batch.lead;
    const key = seriesOf(load);
    const contents = group.map((each) => JSON.stringify([each.part.sha256, each.businessDate, each.fields])).sort();
    const candidate: Candidate = {
      ...{ id, key, contract, ...facts },
      sha256: parts.length === 1 ? (parts[0].sha256 ?? '') : digest(contents.join()),
      apart: true,
      parts: parts.map((part) => part.id),
      order: orderOf({ ...batch.lead, ...facts, key, lastModified: batch.lastModified }),
      rows: acceptedRows(parts),
      files: fresh.map((part) => staged.get(part.id)?.files ?? []),
      released: load.isReleased,
      isFull: source.full,
    };
    return { parts, dates, candidate };
  });
}

/** What a part's key says or, if it lacks a date or a field, what its manifest's does. */
export function factsOfPart({ source, batch }: BatchLoad, { key }: Delivery): KeyFacts {
  return factsOf(source, batch.marker && keyProblem(source, key) ? batch.marker.key : key);
}

/** The latest date, and the fields that all agree on. */
function sharedFacts(all: KeyFacts[]): KeyFacts {
  const [{ source, fields }] = all;
  const agreed = Object.entries(fields ?? {}).filter(([name, value]) =>
    all.every((facts) => facts.fields?.[name] === value),
  );
  const businessDate = all
    .map((facts) => facts.businessDate)
    .sort()
    .at(-1);
  return { source, businessDate, fields: fields && Object.fromEntries(agreed) };
}

function acceptedRows(parts: Delivery[]): number {
  return parts.reduce((sum, { rows }) => sum + (rows?.accepted ?? 0), 0);
}

/** Parts that are loaded already keep their rows, and pass from the entry that has them to the new one. */
async function decideUnit(
  tx: TableTransaction,
  unit: Unit,
  load: BatchLoad,
  earlier: LoadedDelivery[],
): Promise<Unit & { decision: Decision }> {
  const { parts } = unit;
  const kept = parts.filter(({ state }) => state === 'loaded');
  const ids = new Set(kept.map(({ id }) => id));
  const own = earlier.filter((entry) => deliveryIdsOf(entry).some((id) => ids.has(id)));
  const ownIds = new Set(own.flatMap(deliveryIdsOf));
  const holders = [...own, ...(await tx.loaded.holding(kept.filter(({ id }) => !ownIds.has(id))))];
  if (holders.length === 1 && kept.length === parts.length && deliveryIdsOf(holders[0]).length === parts.length) {
    return { ...unit, decision: duplicateOf(holders[0]) };
  }
  // The baseline is taken first, since loading may retire it.
  const objection = load.isWaived ? {} : await checkRowCountChange(tx.loaded, unit.candidate);
  const undo = tx.checkpoint();
  const candidate = kept.length > 0 ? await takeOver(tx, unit.candidate, kept, holders) : unit.candidate;
  const decision = await decide(tx, candidate, objection);
  if (decision.kind !== 'load' && kept.length > 0) undo();
  return { ...unit, candidate, decision };
}

async function takeOver(
  tx: TableTransaction,
  candidate: Candidate,
  kept: Delivery[],
  holders: LoadedDelivery[],
): Promise<Candidate> {
  const byId = new Map(kept.map((part) => [part.id, part]));
  const byPartition = new Map<string, number>();
  const { mode, resend } = candidate.contract.write;
  let [rows, order] = [0, candidate.order];
  const lastFull = candidate.isFull ? (await tx.state.get<ReplaceScope>(fullLoadKeyOf(candidate)))?.live : undefined;
  const isLastFull = holders.some(({ id }) => id === lastFull?.id);
  for (const holder of holders) {
    const taken = deliveryIdsOf(holder).flatMap((id) => byId.get(id) ?? []);
    const isPartial = holder.liveRows < holder.rows;
    const counts =
      mode === 'replace_partitions' || isPartial
        ? await countRows(
            tx,
            taken.map(({ id }) => id),
          )
        : undefined;
    const live = counts ? [...counts.values()].reduce((sum, count) => sum + count, 0) : acceptedRows(taken);
    for (const [partition, count] of mode === 'replace_partitions' && counts ? counts : []) {
      byPartition.set(partition, (byPartition.get(partition) ?? 0) + count);
      const key = partitionKeyOf(candidate, partition);
      const scope = await tx.state.get<ReplaceScope>(key);
      if (scope?.live) await tx.state.set(key, { ...scope, live: { ...scope.live, rows: scope.live.rows - count } });
    }
    // These parts have lost rows to a newer delivery, so the batch must not win those partitions back without them.
    if (mode === 'replace_partitions' && live < acceptedRows(taken)) order = holder.order;
    // Nor may it win the table back from a newer full load.
    if (lastFull && !isLastFull) order = holder.order;
    // A corrected part's earlier rows stay, and only the order that they share has them unloaded with the batch.
    if (mode === 'append' && resend === 'append') order = holder.order;
    const parts = deliveryIdsOf(holder).filter((id) => !byId.has(id));
    if (parts.length === 0) await tx.loaded.remove(holder);
    else
      await tx.loaded.update({
        ...holder,
        parts,
        rows: holder.rows - acceptedRows(taken),
        liveRows: holder.liveRows - live,
      });
    rows += live;
  }
  if (holders.flatMap(deliveryIdsOf).filter((id) => byId.has(id)).length !== kept.length) {
    throw new Error(`The ledger says that parts of ${candidate.key} are loaded, and the table state does not`);
  }
  return { ...candidate, order, kept: { ids: [...byId.keys()], rows, byPartition, isLastFull } };
}

/** What an earlier form loaded, and no unit of this one has replaced or stands for: a store that is gone. */
function droppedEntries(
  remains: LoadedDelivery[],
  decided: (Unit & { decision: Decision })[],
  load: BatchLoad,
): LoadedDelivery[] {
  const { contract } = load;
  if (contract.write.mode === 'upsert' || resendOf(load) === 'append') return [];
  // In replace_partitions, what its own decision left of its predecessor was left on purpose.
  const standing = decided.filter(
    ({ decision }) => decision.kind !== 'load' || contract.write.mode === 'replace_partitions',
  );
  const names = new Set(standing.map(({ candidate }) => unitNameOf(contract, candidate)));
  const added = new Set(decided.map(({ candidate }) => `${candidate.sha256} ${candidate.id}`));
  return remains.filter(
    (entry) => !names.has(unitNameOf(contract, entry)) && !added.has(`${entry.sha256} ${entry.id}`),
  );
}

/** The entries that the next form of the batch corrects. A second manifest of the same parts shares the first one's. */
async function entriesAfter(
  tx: TableTransaction,
  decided: (Unit & { decision: Decision })[],
  remains: LoadedDelivery[],
  load: BatchLoad,
): Promise<LoadedDelivery[]> {
  const refs: LoadedRef[] = [];
  const replaced = new Set<string>();
  for (const { parts, candidate, decision } of decided) {
    if (decision.kind === 'load') replaced.add(unitNameOf(load.contract, candidate));
    if (decision.kind === 'load') refs.push(candidate);
    else if (!remains.some((entry) => entry.parts?.includes(parts[0]?.id))) {
      refs.push(...(await tx.loaded.holding(parts.filter(({ state }) => state === 'loaded'))));
    }
  }
  return stillLoaded(tx, [...refs, ...remains.filter((entry) => !replaced.has(unitNameOf(load.contract, entry)))]);
}
