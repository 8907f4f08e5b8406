// Decides what is next for a batch, from its members' states. It does no I/O.
import { isInFlight, type DeliveryState, type Delivery } from '../../core/delivery.js';
import { digest } from '../../core/digest.js';
import type { Lack } from '../../core/lack.js';
import type { Problem } from '../../core/report.js';
import { MAX_PARTS, tooManyParts } from './manifest.js';
import type { Members } from './members.js';
import type { Member } from './versions.js';

export interface ReadyBatch {
  marker?: Delivery;
  /** Each is `waiting`, or `loaded` by an earlier form of the batch. */
  parts: Delivery[];
  /** The delivery that is quarantined for a fault of the whole batch: the marker if it waits, or the newest part. */
  lead: Delivery;
  /** Names this set of parts. */
  digest: string;
  lastModified: number;
  problem?: Problem;
}

export type Readiness =
  | { kind: 'incomplete'; lacks: Lack[]; quietAt?: number }
  /** These must be validated again first: their files are gone, or the contract has changed. */
  | { kind: 'revalidate'; deliveries: Delivery[] }
  /** Nothing new is in it. Only `others` are left to close. */
  | { kind: 'unchanged' }
  /** An operator has discarded its lead, and so the whole batch. */
  | { kind: 'discarded'; lead: Delivery }
  | ({ kind: 'ready' } & ReadyBatch);

interface Conditions {
  now: number;
  /** The hash of the contract in force. */
  contract: string;
  /** Whether a batch with no parts can load. */
  mayBeEmpty: boolean;
  /** An operator loads it as it stands, without whatever it lacks. */
  isClosing?: boolean;
}

/** States that a part can come back from without an operator. */
const REVIVABLE: DeliveryState[] = ['superseded', 'duplicate', 'ignored'];

export function readinessOf(members: Members, { now, contract, mayBeEmpty, isClosing }: Conditions): Readiness {
  const { marker, others, quietAt } = members;
  const all = [...(marker ? [marker] : []), ...members.parts];
  const absent = isClosing ? [] : members.absent.map((key): Lack => ({ key, state: 'absent' }));
  const setDigest = digest(...all.map(({ key, delivery }) => delivery?.id ?? key));
  const known = all.flatMap(({ delivery }) => delivery ?? []);
  const judged = known.filter(({ state, batch }) => state !== 'waiting' && batch?.judged !== undefined);
  const discarded = judged.find(({ state, batch }) => state === 'discarded' && batch?.judged === setDigest);
  if (discarded) return { kind: 'discarded', lead: discarded };
  // A verdict on other parts than the batch now has no longer holds, and nor does one on runs that can now be told apart.
  const isLifted = ({ batch, reason }: Delivery): boolean =>
    batch?.judged !== setDigest || (reason?.code === 'earlier_parts' && !members.problem);
  const outdated = judged.filter((delivery) => delivery.state === 'quarantined' && isLifted(delivery));
  const isUsable = (member: Member): boolean => {
    const { delivery } = member;
    if (!delivery) return false;
    return ['waiting', 'loaded', ...REVIVABLE].includes(delivery.state) || outdated.includes(delivery);
  };
  const isPending = ({ delivery }: Member): boolean => (delivery ? isInFlight(delivery.state) : !isClosing);
  // An object that is still on its way would be taken for a late part if the batch were settled without it.
  const pending = [
    ...all.filter(isPending),
    ...others.filter((other) => (other.delivery ?? other.isCurrent) && isPending(other)),
  ];
  const blocked = isClosing ? [] : all.filter((member) => !isUsable(member) && !isPending(member));
  const lacks = [...absent, ...[...blocked, ...pending].map(lackOf)];
  const waiting = known.filter(({ state }) => state === 'waiting');
  if (absent.length + pending.length > 0) return { kind: 'incomplete', lacks };
  if (waiting.length + judged.length === 0 && (!marker || isUsable(marker))) return { kind: 'unchanged' };
  if (blocked.length > 0) return { kind: 'incomplete', lacks };
  if (now < quietAt && !isClosing) return { kind: 'incomplete', lacks, quietAt };

  const parts = members.parts.filter(isUsable).flatMap(({ delivery }) => delivery ?? []);
  if (parts.length === 0 && !mayBeEmpty) return { kind: 'incomplete', lacks: [{ key: 'any part', state: 'absent' }] };
  const stale = waiting.filter((delivery) => delivery.contract !== contract);
  const revived = members.problem ? [] : parts.filter(({ state }) => REVIVABLE.includes(state));
  const again = [...outdated, ...stale, ...revived];
  if (again.length > 0) return { kind: 'revalidate', deliveries: again };
  const lead =
    waiting.find((delivery) => delivery === marker?.delivery) ??
    waiting.sort((a, b) => a.eventTime - b.eventTime).at(-1);
  if (!lead) return { kind: 'incomplete', lacks: all.filter((member) => !isUsable(member)).map(lackOf) };
  const lastModified = marker?.lastModified ?? all.reduce((latest, member) => Math.max(latest, member.lastModified), 0);
  const problem = members.problem ?? countProblem(parts, members);
  return { kind: 'ready', marker: marker?.delivery, parts, lead, digest: setDigest, lastModified, problem };
}

function lackOf({ key, delivery }: Member): Lack {
  return { key, state: delivery?.state ?? 'unseen', delivery: delivery?.id };
}

function countProblem(parts: Delivery[], { statedRows }: Members): Problem | undefined {
  if (parts.length > MAX_PARTS) return { code: 'too_many_parts', message: tooManyParts(parts.length) };
  // Redshift's count includes a header line.
  const short = parts.find(
    ({ key, rows }) => rows && ![0, 1].includes((statedRows?.get(key) ?? rows.read) - rows.read),
  );
  if (!short) return undefined;
  const message =
    `The manifest says that ${short.key} has ${statedRows?.get(short.key)} rows, and ${short.rows?.read} were read. ` +
    "Check the contract's format against the file, or have the batch sent again.";
  return { code: 'manifest_row_count', message };
}
