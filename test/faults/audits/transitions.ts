// Every change to a delivery is a legal move, and every verdict has grounds in what the vendor sent.
import type { Contract } from '../../../shared/contract/model.js';
import type { DeliveryState } from '../../../shared/core/delivery.js';
import type { Layout } from '../../../shared/core/layout.js';
import type { TableMetadata } from '../../../shared/iceberg/metadata.js';
import type { World } from '../engine/world.js';
import { MANIFEST, MARKER } from '../feeds.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type Sighting, type Step } from './observer.js';
import { areRivals, hasBeen, isNewer, withRepeats } from './order.js';

type Moves = Partial<Record<DeliveryState, DeliveryState[]>>;

const BY_THE_PIPELINE: Moves = {
  validating: ['staged', 'quarantined', 'failed', 'ignored', 'superseded'],
  failed: ['validating', 'failed', 'staged', 'quarantined', 'superseded'],
  staged: ['loaded', 'duplicate', 'superseded', 'quarantined', 'validating', 'failed'],
  loaded: ['superseded'],
  quarantined: ['superseded'],
};

const BY_AN_OPERATOR: Moves = {
  validating: ['discarded'],
  failed: ['validating', 'discarded'],
  quarantined: ['validating', 'discarded'],
  discarded: ['validating'],
  duplicate: ['validating'],
  loaded: ['unloaded', 'rolled_back'],
  staged: ['quarantined'],
  waiting: ['quarantined'],
  superseded: ['loaded', 'validating', 'discarded'],
  unloaded: ['loaded'],
  rolled_back: ['loaded'],
};

/** A batch takes its parts from `waiting`, and has those that it left behind checked again when it changes. */
const IN_A_BATCH: Moves = {
  validating: ['waiting'],
  waiting: ['loaded', 'duplicate', 'superseded', 'ignored', 'quarantined', 'validating', 'failed'],
  failed: ['waiting', 'ignored'],
  quarantined: ['validating', 'superseded', 'ignored'],
  superseded: ['validating'],
  duplicate: ['validating'],
};

const IN_A_BATCH_BY_AN_OPERATOR: Moves = { waiting: ['loaded', 'duplicate', 'superseded', 'ignored', 'discarded'] };

const MIN_ROWS = 2;

export function transitions(): Audit {
  let unjudged: Step['moves'] = [];
  return {
    afterStep(seen, step, world) {
      for (const move of step.moves) {
        const { before, after } = move;
        checkMove(before, after);
        if (before?.state === after.state) continue;
        world.count(`state ${after.state}`);
        world.trace('ledger', () => describe(after));
        if (after.reason?.code === 'held') continue;
        if (after.reason?.code === 'corrected') checkCorrection(seen, after, world);
        else unjudged.push(move);
        const loads =
          before?.state === 'waiting'
            ? after.state === 'loaded'
            : before?.state === 'staged' && hasBeen(after, 'loaded');
        if (loads) checkEdition(seen, after, step);
      }
      // The grounds of a verdict in a large commit may be a delivery that a later step of it settles.
      const waits = ({ after }: Step['moves'][0]) => seen.isPaused(after.dataset!);
      for (const { before, after } of unjudged.filter((move) => !waits(move))) {
        if (after.upload.place) checkGroundsInFeed(seen, after, world);
        else checkGrounds(seen, before, after, world);
      }
      unjudged = unjudged.filter(waits);
    },
  };
}

function checkMove(before: Sighting | undefined, after: Sighting) {
  const earlier = before?.timeline ?? [{ ...after.timeline[0], state: 'validating' }];
  const kept = JSON.stringify(after.timeline.slice(0, earlier.length)) === JSON.stringify(earlier);
  const states = ({ timeline }: Sighting) => timeline.map(({ state }) => state).join(' > ');
  const detail = () => `${after.id} went from [${before ? states(before) : ''}] to [${states(after)}].`;
  demand(kept && after.timeline.at(-1)?.state === after.state, "a delivery's history only grows", detail);
  after.timeline.slice(earlier.length).forEach(({ state, actor }, index) => {
    const from = after.timeline[earlier.length + index - 1].state;
    const allows = (moves: Moves) => moves[from]?.includes(state);
    const isPart = (after.upload.place?.kind ?? 'file') !== 'file';
    // Taking a spent row off the list of waiting parts is noted as a move that changes nothing.
    const inBatch = isPart && (from === state || allows(actor ? IN_A_BATCH_BY_AN_OPERATOR : IN_A_BATCH));
    demand(inBatch || allows(actor ? BY_AN_OPERATOR : BY_THE_PIPELINE), 'moves are legal', detail);
  });
  const raised = after.generation - (before?.generation ?? 0);
  const byOperator = after.timeline.length > earlier.length && after.timeline.at(-1)?.actor !== undefined;
  demand(raised === 0 || (raised === 1 && byOperator), 'only an operator raises the generation', detail);
}

function checkCorrection(seen: Observer, old: Sighting, world: World) {
  const correction = seen.deliveries.get(old.reason!.delivery!)!;
  // Without versions, two uploads of the same bytes in one second cannot be told apart.
  const isLater = correction.upload.at >= old.upload.at || correction.etag === old.etag;
  const corrects = correction.key === old.key && hasBeen(correction, 'loaded') && isLater;
  const { resend } = world.scenario.datasets.find(({ name }) => name === correction.dataset)!;
  world.count('file corrected');
  demand(corrects && resend !== 'append', 'only its correction closes a quarantined file', () => describe(old));
}

function checkGrounds(seen: Observer, before: Sighting | undefined, delivery: Sighting, world: World) {
  const { state, reason, upload, rows } = delivery;
  const grounded = (holds: unknown) =>
    demand(holds, 'every verdict has grounds', () => `${describe(delivery)} has none.`);
  if (state === 'ignored') grounded(upload.key.endsWith('/_SUCCESS'));
  if (state === 'quarantined') grounded(!upload.dataset || isHeldAtCommit(seen, delivery) || isBad(seen, delivery));
  if (state === 'staged') {
    grounded(!isBad(seen, delivery) && delivery.businessDate === upload.businessDate);
    const { rows: good, badRows } = upload.file;
    const agree = rows?.accepted === good.size && rows.rejected === badRows && rows.read === good.size + badRows;
    demand(agree, 'rows read = rows loaded + rows rejected', () => `${describe(delivery)}: ${JSON.stringify(rows)}`);
  }
  if (state === 'duplicate') {
    const original = seen.deliveries.get(reason!.delivery!);
    const same = original?.etag === delivery.etag && original.upload.businessDate === upload.businessDate;
    grounded(same && hasBeen(original, 'loaded'));
  }
  if (state === 'superseded' && reason?.code === 'object_gone') {
    const overwritten = world.uploads.some(
      ({ key, at, etag }) => key === upload.key && at >= upload.at && etag !== upload.etag,
    );
    grounded(!world.scenario.versioned && overwritten);
  } else if (state === 'superseded') {
    const all = seen.deliveriesOf(upload.dataset!.name);
    const stood = (other: Sighting) => other.id !== delivery.id && hasBeen(other, 'loaded', 'duplicate');
    const beats = (other: Sighting) => stood(other) && areRivals(delivery, other) && !isNewer(world, delivery, other);
    // One that was loaded can only have been pushed out by one that was loaded too.
    const rivals = before?.state === 'loaded' ? all.filter((other) => hasBeen(other, 'loaded')) : all;
    const promise = 'only a newer delivery supersedes';
    demand(rivals.flatMap((other) => withRepeats(other, all)).some(beats), promise, () => describe(delivery));
  }
}

/** Which parts load, and which give way, is for the audit of batches to judge. */
function checkGroundsInFeed(seen: Observer, delivery: Sighting, { scenario }: World) {
  const { state, reason, upload, rows, key } = delivery;
  const { file, place } = upload;
  const grounded = (holds: unknown) =>
    demand(holds, 'every verdict has grounds', () => `${describe(delivery)} has none: ${reason?.message}`);
  const isMarker = key.endsWith(MARKER) || key.endsWith(MANIFEST);
  if (state === 'ignored') grounded(isMarker);
  if ((state === 'staged' || state === 'waiting') && !isMarker) {
    grounded(!file.unreadable && delivery.businessDate === upload.businessDate && rows?.accepted === file.rows.size);
  }
  if (state === 'duplicate') grounded(seen.deliveries.get(reason!.delivery!)?.upload.place === place);
  if (state !== 'quarantined') return;
  const { checksRowCount, resend, dated } = scenario.datasets.find(({ name }) => name === delivery.dataset)!;
  const ofBatch = {
    // By quiet time, a mended part looks like a new run until the version that it mends has been found bad.
    earlier_parts: place!.hasLeftovers || (place!.kind === 'quiet' && place!.forms.length > 1),
    undeclared_resend: resend === undefined && !dated,
    max_row_count_change: checksRowCount,
    // An operator took out the parts that have the rows.
    min_rows: seen.deliveriesOf(delivery.dataset!).some((other) => hasBeen(other, 'unloaded', 'rolled_back')),
  };
  grounded(file.unreadable || file.hasNewColumn || ofBatch[reason!.code]);
}

function editionOf(seen: Observer, delivery: Sighting) {
  const location = `s3://lake/_contracts/${delivery.contract}.json`;
  return seen.lake.json<{ contract: Contract; layout: Layout }>(location, describe(delivery));
}

function isBad(seen: Observer, delivery: Sighting) {
  const { rows, badRows, unreadable, hasNewColumn } = delivery.upload.file;
  const { contract, layout } = editionOf(seen, delivery);
  const takesColumn = contract.newColumns === 'add' || layout.fields.some(({ name }) => name === 'note');
  if (unreadable || (hasNewColumn && !takesColumn)) return true;
  const tooManyRejected = badRows / (rows.size + badRows) > contract.checks.maxRejectedShare;
  return tooManyRejected || (rows.size < MIN_ROWS && !delivery.released);
}

function isHeldAtCommit(seen: Observer, delivery: Sighting) {
  const { name, checksRowCount, resend, dated } = delivery.upload.dataset!;
  const others = seen.deliveriesOf(name).filter((other) => other.id !== delivery.id && hasBeen(other, 'loaded'));
  if (delivery.reason?.code === 'max_row_count_change') {
    const differs = ({ upload }: Sighting) => upload.file.rows.size !== delivery.upload.file.rows.size;
    return checksRowCount && !delivery.released && others.some(differs);
  }
  const undeclared = delivery.reason?.code === 'undeclared_resend' && resend === undefined && !dated;
  return undeclared && others.some(({ key }) => key === delivery.key);
}

/** A step of an undo log comes after its commit, which may have added the file's columns to the contract. */
function checkEdition(seen: Observer, delivery: Sighting, { swaps }: Step) {
  const judgedOn = swaps.at(0)?.after.metadata['metadata-log'].at(-1)?.['metadata-file'];
  const inForce = judgedOn && seen.lake.json<TableMetadata>(judgedOn, 'A table').properties['lakegate.contract'];
  demand(delivery.contract === inForce, 'a file loads under the contract that checked it', () => describe(delivery));
}
