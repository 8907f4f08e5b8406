// The one transaction in which a table takes over its shadow's contract, files, table state and verdicts.
import { isDeepStrictEqual } from 'node:util';
import { removeRows } from '../../commit/modes/file-changes.js';
import { rowsOfEntries } from '../../commit/modes/remove-rows.js';
import { tombstonesKey } from '../../commit/upsert/tombstones.js';
import { deletesRefusal, type Contract } from '../../contract/model.js';
import type { Arrival } from '../../core/arrival.js';
import {
  arrivalOf,
  deliveryIdOf,
  findingsOf,
  isInFlight,
  judgementOf,
  OBJECT_GONE,
  type Delivery,
  type Judgement,
  type Operator,
} from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { currentSnapshot } from '../../iceberg/metadata.js';
import { withContractProperties } from '../../iceberg/properties.js';
import type { Context } from '../../ledger/context.js';
import { datesPartition, reopenedKey } from '../../ledger/dates/date-record.js';
import { bodyOf, queryItems, type LedgerKey } from '../../ledger/items.js';
import {
  batchKey,
  latestKey,
  loadedPartition,
  scopeKey,
  type FormedBatch,
  type ReplaceScope,
} from '../../ledger/loaded-deliveries.js';
import { isInRange, type DateRange } from '../../ledger/rebuild/records.js';
import { shadowPointerDelete } from '../../ledger/rebuild/shadow.js';
import { keyText } from '../../ledger/table-state.js';
import { readContractHistory, recorded } from '../../table/contract-history.js';
import { activate, contractHashOf } from '../../table/contract-versions.js';
import { fileIndexOf } from '../../table/read/version.js';
import { closeRebuild, supplantedOf } from '../../table/rebuilds.js';
import type { TableTransaction } from '../../table/transaction.js';
import { PATIENCE_MS } from '../sweep/nudges.js';
import type { Survey } from './survey.js';

export interface Swap {
  /** Of the contract that is then in force. */
  version: number;
  /** The parts of incomplete batches, which must be sent to the validators. */
  reopened: Arrival[];
}

/** The survey must have been read within the transaction, and have found the shadow current. */
export async function planSwap(tx: TableTransaction, survey: Survey, operator: Operator): Promise<Swap> {
  const { ctx } = tx;
  const { rebuild, real, shadow, history } = survey;
  const { range } = rebuild;
  const before = tx.metadata;
  const contracts = await readContractHistory(ctx, before);
  const version = contracts.length + 1;
  const built = shadow.table.metadata;
  const shaped = {
    ...before,
    schemas: built.schemas,
    'current-schema-id': built['current-schema-id'],
    'last-column-id': built['last-column-id'],
    'partition-specs': built['partition-specs'],
    'default-spec-id': built['default-spec-id'],
    'last-partition-id': built['last-partition-id'],
    properties: withContractProperties(before.properties, built.properties),
  };
  tx.activate(
    recorded(ctx, activate(ctx, shaped, shadow.version), contracts, { actor: operator.actor, rowsOf: version }),
  );

  const replaced = real.entries.filter(({ businessDate }) => !range || isInRange(range, businessDate));
  if (range) await removeRows(tx, shadow.version.contract, rowsOfEntries(replaced));
  else tx.draft.remove(await tx.draft.liveFiles());
  tx.draft.add(await fileIndexOf(shadow.ctx, built).liveFiles(currentSnapshot(built)));
  if (range) await assertNoneLeft(tx, shadow.version.contract);
  tx.makeSnapshot({ summary: { 'lakegate.rebuild': range ? `${range.from ?? ''}..${range.to ?? ''}` : 'all' } });

  const recordedDates = await adoptState(tx, shadow.ctx, range);
  const dates = [...recordedDates, ...replaced.flatMap(({ businessDate }) => businessDate ?? [])];
  tx.rewriteHistory({ cause: 'rebuild', dates, supplanted: supplantedOf(before, contracts.length) });
  const reopened = adoptVerdicts(tx, survey, operator);

  const isNewContract = contractHashOf(tx.metadata) !== rebuild.base;
  const swapped = isNewContract ? { base: rebuild.base, since: history.readAt - PATIENCE_MS } : undefined;
  closeRebuild(tx, rebuild, { swapped });
  tx.alongside(shadowPointerDelete(rebuild, shadow.table.version));
  return { version, reopened };
}

/** The contract in force may have written delete files for other dates since the rebuild was opened. */
async function assertNoneLeft({ draft }: TableTransaction, contract: Contract): Promise<void> {
  const refusal = deletesRefusal("The table's delete files", contract);
  if (refusal && (await draft.liveFiles()).some(({ deletes }) => deletes))
    throw new UsageError('unsafe_change', `${contract.dataset} cannot be swapped. Cancel the rebuild. ${refusal}`);
}

type Items = Map<string, { key: LedgerKey; value: unknown }>;

async function readTableState(ctx: Context, dataset: string): Promise<Items> {
  const [latest, tombstones] = [latestKey(dataset), tombstonesKey(dataset)];
  const queries = [
    ...[loadedPartition(dataset), datesPartition(dataset), scopeKey(dataset, 'table').pk, batchKey(dataset, '').pk].map(
      (hash) => ({ hash }),
    ),
    ...[latest, tombstones].map(({ pk, sk }) => ({ hash: pk, range: { prefix: sk } })),
  ];
  const items: Items = new Map();
  for (const query of queries) {
    for await (const item of queryItems(ctx, query)) {
      const key = { pk: String(item.pk), sk: String(item.sk) };
      if (keyText(key) !== keyText(reopenedKey(dataset))) items.set(keyText(key), { key, value: bodyOf(item) });
    }
  }
  return items;
}

/** Makes the table state the shadow's, or with a range only for those dates. Gives the dates that have records. */
async function adoptState(
  { ctx, table, state, heartbeat }: TableTransaction,
  shadow: Context,
  range: DateRange | undefined,
): Promise<string[]> {
  const dataset = table.name;
  const [own, built] = [await readTableState(ctx, dataset), await readTableState(shadow, dataset)];
  await heartbeat();
  const keys = [...new Map([...own, ...built]).values()].map(({ key }) => key);
  await state.fetch(keys);
  const dates: string[] = [];
  for (const key of keys) {
    const [was, now] = [own, built].map((items) => items.get(keyText(key))?.value);
    const value = range ? merged(dataset, range, key, was, now) : now;
    await state.set(key, value);
    if (key.pk === datesPartition(dataset) && (!range || isInRange(range, key.sk))) dates.push(key.sk);
  }
  return dates;
}

/** In a rebuild of some dates, an item stays the table's unless it is about one of them. */
function merged(dataset: string, range: DateRange, { pk, sk }: LedgerKey, was: unknown, now: unknown): unknown {
  const isOfRange = (text: string | undefined): boolean => isInRange(range, text?.slice(0, 10));
  if (pk === loadedPartition(dataset) || pk === datesPartition(dataset)) return isOfRange(sk) ? now : was;
  if (pk === scopeKey(dataset, 'table').pk)
    return now ?? (isOfRange((was as ReplaceScope).order.base) ? undefined : was);
  if (pk !== batchKey(dataset, '').pk) return was;
  const [old, next] = [was, now] as (FormedBatch | undefined)[];
  const entries = [
    ...(old?.entries.filter(({ businessDate }) => !isOfRange(businessDate)) ?? []),
    ...(next?.entries ?? []),
  ];
  return { at: Math.max(old?.at ?? 0, next?.at ?? 0), entries };
}

const UNHEARD: Judgement = {
  state: 'ignored',
  reason: { code: 'ignored', message: 'No source of the contract takes this key.' },
};

/** Gives the deliveries that go back to the validators. */
function adoptVerdicts(tx: TableTransaction, { script, real, shadow, history }: Survey, operator: Operator): Arrival[] {
  const reopened: Arrival[] = [];
  const adopt = (arrival: Arrival, verdict: Judgement): void => {
    const id = deliveryIdOf(arrival);
    const current = real.deliveries.get(id);
    if (current && isSame(current, verdict)) return;
    const { state, reason } = judgementOf(verdict);
    const set = { ...findingsOf(verdict), snapshotId: undefined, copy: verdict.copy ?? current?.copy };
    const was = { ...judgementOf(current ?? UNHEARD), arrival: arrivalOf(arrival) };
    tx.move(id, { state, reason, ...operator, byRebuild: true, set, was });
    if (state === 'validating') reopened.push(arrival);
  };
  for (const version of script.versions) {
    const [built, current] = [shadow.deliveries.get(version.id), real.deliveries.get(version.id)];
    if (!built || version.role === 'left_out' || version.role === 'pending') continue;
    if (built.reason?.code === OBJECT_GONE) {
      if (!current || (current.state !== 'loaded' && current.reason?.code !== 'ignored')) continue;
      const reason = {
        code: OBJECT_GONE,
        message: 'The table was rebuilt without it, since the raw zone no longer has it.',
      };
      adopt(version, { ...judgementOf(current), state: 'superseded', reason });
    } else if (built.state === 'waiting' || (built.state === 'quarantined' && built.batch?.judged)) {
      // Its place among the waiting parts is the shadow's, so it takes a new one in the table.
      const reason = {
        code: 'contract_changed',
        message: 'The table was rebuilt while its batch was open, so it is checked again.',
      };
      adopt(version, {
        ...judgementOf(built),
        state: 'validating',
        reason,
        batch: built.state === 'waiting' ? built.batch : undefined,
      });
    } else if (built.state === 'loaded' || !current || !isInFlight(current.state)) {
      adopt(version, judgementOf(built));
    }
  }
  for (const delivery of history.dropped) {
    const reason = {
      code: 'ignored',
      message: 'The table was rebuilt under a contract whose sources do not take this key.',
    };
    adopt(delivery, { ...judgementOf(delivery), state: 'ignored', reason, batch: undefined });
  }
  return reopened;
}

/** A delivery that has no rows in the table, and the same verdict as before, needs no new entry in its timeline. */
function isSame(current: Delivery, verdict: Judgement): boolean {
  const gist = ({ state, reason, dataset, source, businessDate, fields, batch, rows }: Judgement): unknown =>
    JSON.parse(
      JSON.stringify([state, reason?.code, reason?.delivery, dataset, source, businessDate, fields, batch, rows]),
    );
  return (
    ['superseded', 'duplicate', 'ignored'].includes(verdict.state) && isDeepStrictEqual(gist(current), gist(verdict))
  );
}
