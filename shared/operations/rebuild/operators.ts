// What operators have decided about a table's deliveries, read from the ledger, which outlasts the table's snapshots.
import { currentFacts, scopeNameOf } from '../../commit/modes/decision.js';
import { businessDateOf, sourceOfKey } from '../../contract/keys.js';
import type { Contract } from '../../contract/model.js';
import type { Delivery, Operator } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';

/**
 * The deliveries that stay out of a rebuilt table. They are those that an operator discarded, held, unloaded or rolled
 * back, and those that had given way to one that was taken out, and would again under this contract: leaving only that
 * one out would bring these back.
 */
export function leftOut(deliveries: Map<string, Delivery>, contract: Contract): Set<string> {
  const all = [...deliveries.values()];
  const byKey = groupBy(all, ({ key }) => key);
  const byMarker = groupBy(all, ({ id, batch }) => (batch?.marker === id ? undefined : batch?.marker));
  const verdicts = new Map<string, boolean>();
  const heirsOf = (delivery: Delivery): Delivery[] => {
    const { id, key, state, reason, eventTime } = delivery;
    if (state === 'ignored') return byMarker.get(id) ?? [];
    if (state !== 'superseded' && state !== 'duplicate') return [];
    if (reason?.delivery !== undefined) {
      const heir = deliveries.get(reason.delivery);
      return heir && (state === 'duplicate' || mayReplace(contract, heir, delivery)) ? [heir] : [];
    }
    // It came after a newer version of its key had been unloaded, which leaves no delivery to name.
    const isLate = reason?.code === 'superseded' && (delivery.batch !== undefined || !keepsResends(contract));
    return isLate ? byKey.get(key)!.filter((other) => other.eventTime > eventTime && other.state === 'unloaded') : [];
  };
  // A daily copy of a table makes a chain of thousands, so it is followed in a loop.
  const isTakenOut = (start: Delivery): boolean => {
    const chain = new Set<Delivery>();
    let verdict: boolean | undefined;
    for (let next = start; verdict === undefined;) {
      const heirs: Delivery[] = heirsOf(next);
      if (verdicts.has(next.id) || chain.has(next)) verdict = verdicts.get(next.id) ?? false;
      else if (heirs.length === 0) verdict = next.state === 'unloaded' || next.state === 'rolled_back';
      else if (heirs.length > 1) {
        verdicts.set(next.id, false);
        verdict = heirs.every(isTakenOut);
      }
      chain.add(next);
      next = heirs[0];
    }
    for (const { id } of chain) verdicts.set(id, verdict);
    return verdict;
  };
  return new Set(all.filter((delivery) => isClosed(delivery) || isTakenOut(delivery)).map(({ id }) => id));
}

/** Under a wrong write mode or scope, a file gives way to one that says nothing about its rows. */
function mayReplace(contract: Contract, newer: Delivery, older: Delivery): boolean {
  const isSame = (read: (delivery: Delivery) => string | undefined): boolean => read(newer) === read(older);
  if (older.batch && isSame(({ batch }) => batch?.name)) return true;
  if (newer.key === older.key) return !keepsResends(contract);
  if (!isSame((delivery) => scopeNameOf(contract, currentFacts(contract, delivery)))) return false;
  switch (contract.write.mode) {
    case 'append':
      return false;
    case 'replace_date':
      return isSame((delivery) => dateUnder(contract, delivery));
    case 'upsert':
      return sourceOfKey(contract, newer.key)?.full === true;
    default:
      return true;
  }
}

function keepsResends({ write }: Contract): boolean {
  return write.mode === 'append' && write.resend === 'append';
}

/** The business date that this contract gives a key, or else the one that it had. */
export function dateUnder(
  contract: Contract,
  { key, businessDate }: Pick<Delivery, 'key' | 'businessDate'>,
): string | undefined {
  const source = sourceOfKey(contract, key);
  return (source && businessDateOf(source, key)) ?? businessDate;
}

/** Whether an operator discarded or held it. A later version closes a held file, and it then still counts as held. */
export function isClosed({ state, timeline }: Delivery): boolean {
  const last = timeline.findLast((entry) => entry.state !== 'superseded' && entry.state !== 'ignored');
  return state === 'discarded' || last?.reason?.code === 'held';
}

/** Whether it was released for a fault of its whole batch, or as a duplicate. That waives the batch's checks. */
export function wasReleasedWithBatch({ released, timeline }: Delivery): boolean {
  const at = timeline.findLastIndex(({ reason, byRebuild }) => reason?.code === 'released' && !byRebuild);
  if (!released || at < 2) return false;
  const [earlier, last] = timeline.slice(at - 2, at);
  return earlier.state === 'waiting' && last.reason?.code !== 'held';
}

/** When an operator had its batch loaded as it stood, and who. */
export function closingOf({ timeline }: Delivery): { at: number; by: Operator } | undefined {
  const entry = timeline.findLast(
    ({ state, actor, byRebuild }, at) =>
      actor !== undefined &&
      !byRebuild &&
      timeline[at - 1]?.state === 'waiting' &&
      ['loaded', 'duplicate', 'superseded', 'ignored'].includes(state),
  );
  return entry && { at: entry.at, by: { actor: entry.actor!, note: entry.note } };
}
