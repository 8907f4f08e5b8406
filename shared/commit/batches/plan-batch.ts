// One look at one batch, as a table transaction: it waits, is sent back to the validators, is quarantined or loads.
import { nameKey } from '../../contract/columns.js';
import { matchesSource, isMarkerKey } from '../../contract/keys.js';
import { mapConcurrent } from '../../core/concurrent.js';
import { moved, MAX_CRASHES, isInFlight, type Operator, type Delivery, type Move } from '../../core/delivery.js';
import { InfraError, UsageError } from '../../core/errors.js';
import { groupBy } from '../../core/group-by.js';
import type { NewColumn } from '../../core/layout.js';
import { quarantineReport, type Problem, type Report } from '../../core/report.js';
import { plural } from '../../core/wording.js';
import { addColumns } from '../../iceberg/evolution/evolve.js';
import { totalsProblem } from '../../ingest/batches/checks.js';
import { findMembers, type Members } from '../../ingest/batches/members.js';
import type { OpenBatch } from '../../ingest/batches/open-batches.js';
import { readinessOf, type Readiness, type ReadyBatch } from '../../ingest/batches/readiness.js';
import type { Member } from '../../ingest/batches/versions.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { getWaiting, readIntact, type Staged } from '../../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { noticePut } from '../../ledger/notices.js';
import { quarantineFile } from '../../ledger/quarantine.js';
import {
  contractHashOf,
  readContractVersion,
  contractInForce,
  activate,
  type ContractVersion,
} from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { REVALIDATE, crashedMove, RESTAGE, type ColumnCheck } from '../modes/decide.js';
import { loadBatch, factsOfPart } from './load-batch.js';
import { uniqueProblem } from './unique.js';

export interface BatchOptions {
  checkColumns: ColumnCheck;
  /** An operator loads it as it stands. */
  closedBy?: Operator;
  /** Called before the work that could crash a committer. It gives how often that has happened. */
  beginLoad?: () => Promise<number>;
  /** In a rebuild, the time in the table's history at which the look takes place. */
  asOf?: number;
}

export interface BatchStep {
  /** When an incomplete batch lacks only quiet time. */
  quietAt?: number;
  /** The deliveries that have moved, as they will stand. Those that are `validating` need their events again. */
  moved: Delivery[];
  /** How many object versions the look had to list. */
  listed?: number;
  readiness?: Readiness;
}

const REVIVE: Move = {
  state: 'validating',
  reason: { code: 'batch_changed', message: 'Its batch has changed, so it is checked again.' },
};

const EARLIER_RUN = 'earlier';

/** How many of the late parts an alert names. */
const NAMED_KEYS = 5;

/** The batch's members and what is next for them, under the contract with this hash. */
export async function inspectBatch(
  ctx: Context,
  batch: OpenBatch,
  contract: { hash: string; minRows: number },
  isClosing = false,
  asOf?: number,
): Promise<{ members?: Members; readiness: Readiness }> {
  const { source } = batch;
  if (!source?.batch) {
    const known = await getDeliveries(
      ctx,
      batch.rows.map((row) => row.delivery),
    );
    return {
      readiness: { kind: 'revalidate', deliveries: [...known.values()].filter(({ state }) => state === 'waiting') },
    };
  }
  // Taken before the listing: a pause after it must not count as quiet time, since more parts may have come in it.
  const now = asOf ?? ctx.clock.now();
  const members = await findMembers(ctx, batch, source, source.batch);
  const conditions = {
    now,
    contract: contract.hash,
    mayBeEmpty: contract.minRows === 0 || isClosing,
    isClosing,
  };
  const { marker, parts, quietAt } = members;
  // A marker that the source does not even match, with no parts of the source beside it, is some other job's.
  const isForeign = marker && batch.kind === 'marker' && parts.length === 0 && !matchesSource(source, marker.key);
  if (isForeign && now >= quietAt) {
    return { members: { ...members, others: [...members.others, marker] }, readiness: { kind: 'unchanged' } };
  }
  return { members, readiness: readinessOf(members, conditions) };
}

/** `hash` is that of the contract under which the batch was sorted out. Under another, nothing is done. */
export async function planBatch(
  tx: TableTransaction,
  batch: OpenBatch,
  hash: string,
  options: BatchOptions,
): Promise<BatchStep> {
  const { ctx } = tx;
  if (contractHashOf(tx.metadata) !== hash) return { moved: [], quietAt: ctx.clock.now() };
  const version = await readContractVersion(ctx, hash);
  const plan = new BatchPlan(tx, batch, options);
  const { members, readiness } = await inspectBatch(
    ctx,
    batch,
    { hash, minRows: version.contract.checks.minRows },
    options.closedBy !== undefined,
    options.asOf,
  );
  const others = members?.others ?? [];
  switch (readiness.kind) {
    case 'incomplete':
      break;
    case 'revalidate':
      for (const delivery of readiness.deliveries)
        plan.move(delivery, delivery.state === 'waiting' ? REVALIDATE : REVIVE);
      break;
    case 'unchanged':
      plan.closeOthers(others);
      break;
    case 'discarded':
      plan.discard(
        [members?.marker, ...(members?.parts ?? [])].flatMap((member) => member?.delivery ?? []),
        readiness.lead,
      );
      plan.closeOthers(others);
      break;
    case 'ready':
      if (await plan.load(version, readiness)) plan.closeOthers(others);
  }
  await plan.dropSpentRows();
  const listed = others.length + (members?.parts.length ?? 0);
  return {
    moved: plan.moved,
    listed,
    readiness,
    quietAt: readiness.kind === 'incomplete' ? readiness.quietAt : undefined,
  };
}

class BatchPlan {
  readonly moved: Delivery[] = [];

  constructor(
    private readonly tx: TableTransaction,
    private readonly batch: OpenBatch,
    private readonly options: BatchOptions,
  ) {}

  move(delivery: Delivery, move: Move, set?: Partial<Delivery>, endsWait = true): void {
    this.tx.move(delivery.id, {
      ...move,
      from: delivery.state,
      set,
      endsWait: endsWait ? this.batch.dataset : undefined,
    });
    this.moved.push(moved({ ...delivery, ...set }, move, this.tx.ctx.clock.now()));
  }

  /** Overwritten, deleted and dropped versions, and with them a bad part that has been mended. */
  closeOthers(others: Member[]): void {
    const { name, source } = this.batch;
    for (const { delivery, isCurrent } of others) {
      if (!delivery || !['waiting', 'quarantined', 'failed'].includes(delivery.state)) continue;
      const message = `It is no part of the batch ${name}: it was overwritten, deleted or left out by a later run.`;
      const isMarker = source && isMarkerKey(source, delivery.key);
      const reason = isMarker
        ? { code: 'batch_marker', message: 'No batch is completed by this version of it.' }
        : { code: 'not_in_batch', message };
      // One that is still in the folder must be known for an earlier run's at the next look.
      const batch = isCurrent && !isMarker ? { name, marker: EARLIER_RUN } : undefined;
      this.move(delivery, { state: isMarker ? 'ignored' : 'superseded', reason }, { batch });
    }
  }

  discard(members: Delivery[], lead: Delivery): void {
    const { actor, note } = lead.timeline.at(-1) ?? {};
    const reason = { code: 'discarded', message: `Discarded with its batch by ${actor}.` };
    const set = { batch: { name: this.batch.name, marker: members[0].id } };
    for (const delivery of members.filter((each) => each === lead || each.state === 'waiting')) {
      this.move(delivery, { state: 'discarded', reason, actor, note }, set);
    }
  }

  /** Says whether the batch was settled. */
  async load(version: ContractVersion, ready: ReadyBatch): Promise<boolean> {
    const { tx, options } = this;
    const { parts, marker, lead } = ready;
    const contract = contractInForce(version);
    const crashes = (await options.beginLoad?.()) ?? 0;
    if (crashes >= MAX_CRASHES) {
      this.move(lead, crashedMove(lead, crashes), { crashes }, false);
      return false;
    }
    const fresh = parts.filter(({ state }) => state === 'waiting');
    const staged = await this.readStaged(fresh);
    const lost = fresh.filter(({ id }) => !staged.has(id));
    for (const part of lost) this.move(part, RESTAGE);
    if (lost.length > 0) return false;
    const added = newColumnsOf([...staged.values()]);
    const columnProblem = ready.problem ?? (await options.checkColumns(tx, contract, added));
    if (!columnProblem && added.length > 0) {
      // Parts that were validated side by side may have given the same field id to different columns.
      tx.activate(activate(tx.ctx, addColumns(tx.metadata, added), version));
      for (const delivery of new Set([lead, ...fresh])) this.move(delivery, REVALIDATE);
      return false;
    }
    const isReleased = [lead, ...fresh].some(isReleasedWithBatch);
    const isWaived = isReleased || options.closedBy !== undefined;
    const files = fresh.map(({ id }) => staged.get(id)?.files ?? []);
    const totals = { rows: parts.flatMap(({ rows }) => rows ?? []), files };
    const kept = parts.filter(({ state }) => state === 'loaded');
    const problem =
      columnProblem ??
      totalsProblem(contract, version.layout.fields, totals, isWaived) ??
      (isWaived ? undefined : await uniqueProblem(tx, contract, files.flat(), parts));
    const name = this.nameOf(kept);
    const load = { name, contract, source: this.batch.source!, batch: ready, staged, isWaived, isReleased };
    const result = problem ? { problem } : await loadBatch(tx, load);
    if ('problem' in result) {
      await this.quarantine(ready, result.problem, staged.get(lead.id)?.report);
      return false;
    }
    const hasOldParts = parts.some(({ state, batch }) => state === 'loaded' || (batch && !batch.judged));
    const followsOthers = marker ? marker !== lead : hasOldParts && !load.source.batch?.earlierParts;
    const isLate = result.isReformed && followsOthers && !options.closedBy;
    const run = marker?.id ?? (this.batch.kind === 'quiet' ? lead.id : undefined);
    for (const part of fresh) {
      // An operator may close a batch just as the next run begins, so what follows the marker is not known to be of its run.
      const late =
        followsOthers || (options.closedBy !== undefined && part.eventTime > (marker?.eventTime ?? Infinity));
      const set = { ...factsOfPart(load, part), batch: { name, marker: run, late: late || undefined } };
      this.move(part, { ...result.moves.get(part.id)!, ...options.closedBy }, set);
    }
    if (marker === lead) {
      const reason = {
        code: 'batch_marker',
        message: `It completed the batch ${name}, of ${plural(parts.length, 'part')}.`,
      };
      this.move(lead, { state: 'ignored', reason, ...options.closedBy }, { batch: { name, marker: run } });
    }
    if (isLate) {
      const keys = fresh.slice(0, NAMED_KEYS).map(({ key }) => key);
      tx.alongside(
        noticePut({ kind: 'late_part', id: lead.id, dataset: tx.table.name, batch: name, keys, count: fresh.length }),
      );
    }
    return true;
  }

  /** A row outlives its delivery's wait when an operator discards a lead, or a rollback loads a part again. */
  async dropSpentRows(): Promise<void> {
    const { ctx, table } = this.tx;
    const ids = new Set(this.moved.map(({ id }) => id));
    const rest = await getDeliveries(
      ctx,
      this.batch.rows.map((row) => row.delivery).filter((id) => !ids.has(id)),
    );
    const spent = [...rest.values()].filter(({ id, state, dataset, batch }) => {
      const mayReturn =
        isInFlight(state) || (dataset === table.name && ['waiting', 'quarantined', 'failed'].includes(state));
      // A discarded lead is needed until its batch has been discarded with it.
      return !mayReturn && !(state === 'discarded' && batch?.judged && rest.size > 1) && !this.tx.hasMoved(id);
    });
    // The rows were read before the pointer, so another commit may have taken them since.
    const rows = await getWaiting(
      ctx,
      table.name,
      spent.map(({ id }) => id),
    );
    for (const { id, state, reason } of spent) {
      if (rows.has(id)) this.tx.move(id, { state, reason, from: state, endsWait: table.name });
    }
  }

  /** Parts that no manifest lists join the batch that their folder's loaded parts are of. */
  private nameOf(kept: Delivery[]): string {
    const names = new Set(kept.map(({ batch }) => batch?.name));
    return (this.batch.kind === 'unlisted' && names.size === 1 && [...names][0]) || this.batch.name;
  }

  /** Without the parts whose files have gone missing. */
  private async readStaged(parts: Delivery[]): Promise<Map<string, Staged>> {
    const { ctx, table, heartbeat } = this.tx;
    const rows = await getWaiting(
      ctx,
      table.name,
      parts.map(({ id }) => id),
    );
    const entries = await mapConcurrent(parts, REQUEST_CONCURRENCY, async ({ id, key, generation }) => {
      const row = rows.get(id);
      if (!row || (row.generation ?? generation) !== generation)
        throw new InfraError('contention', `${key} is waiting, and its row cannot be seen yet.`);
      await heartbeat();
      const staged = await readIntact(ctx, row);
      return staged ? [[id, staged] as const] : [];
    });
    return new Map(entries.flat());
  }

  /** One delivery stands for the batch in the quarantine, and the other parts wait for what is done with it. */
  private async quarantine(
    { lead, parts, digest }: ReadyBatch,
    problem: Problem,
    earlier: Report | undefined,
  ): Promise<void> {
    const { name } = this.batch;
    const message = `The batch ${name} (${plural(parts.length, 'part')}) cannot be loaded. ${problem.message}`;
    if (this.options.closedBy) throw new UsageError(problem.code, message);
    const { evidence, move } = await quarantineFile(
      this.tx.ctx,
      lead,
      quarantineReport(lead.key, { ...problem, message }, earlier),
    );
    this.move(lead, move, { ...evidence, batch: { ...lead.batch, name, judged: digest } }, false);
  }
}

/** A part that was released for a fault of its own waives nothing for the others. */
function isReleasedWithBatch({ released, batch, timeline }: Delivery): boolean {
  const before = timeline.findLast(({ state }) => state !== 'waiting' && state !== 'validating');
  return released === true && (batch?.judged !== undefined || before?.state === 'duplicate');
}

/** The first part that has a column gives its type. */
function newColumnsOf(staged: Staged[]): NewColumn[] {
  const byName = groupBy(
    staged.flatMap(({ newColumns }) => newColumns),
    ({ name, parent = [] }) => JSON.stringify([...parent, nameKey(name)]),
  );
  return [...byName.values()].map(([first]) => first);
}
