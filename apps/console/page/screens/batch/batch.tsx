import type { VNode } from 'preact';
import { batchStampOf } from '../../../../../shared/core/delivery-actions.js';
import type { Lack } from '../../../../../shared/core/lack.js';
import { harmless, plural } from '../../../../../shared/core/wording.js';
import type { BatchDetail } from '../../../../../shared/operations/deliveries/batches.js';
import { change, read } from '../../data/client.js';
import { formatTime } from '../../data/format.js';
import { useLive } from '../../data/hooks.js';
import { deliveryLink } from '../../data/location.js';
import { STATE_LOOKS, type Look } from '../../data/states.js';
import { ConfirmButton } from '../../parts/controls.js';
import { useFirst } from '../../parts/more.js';
import { Loaded } from '../../parts/notice.js';
import { Badge, LinkedText, Text } from '../../parts/text.js';

const LOOKS: Record<Lack['state'], Look> = {
  ...STATE_LOOKS,
  absent: { label: 'Not sent', tone: 'warn' },
  unseen: { label: 'Queued', tone: 'busy' },
};

/** Each look lists the batch's folder in the raw zone. */
const PAUSE_MS = 10_000;

/** The batches that a part waits in, or only the one with this id: what they lack, and the two ways to stop waiting. */
export function Batches({ dataset, part, id }: { dataset: string; part: string; id?: string }): VNode {
  // The part that stands for a batch changes as others come, and that must not close a question that is open.
  const reading = useLive(id ?? part, (signal) => read('batches', { dataset, part }, signal), {
    version: part,
    pause: () => PAUSE_MS,
  });
  return (
    <Loaded reading={reading}>
      {(batches) => batches.map((batch) => (id ?? batch.id) === batch.id && <Batch key={batch.id} batch={batch} />)}
    </Loaded>
  );
}

function Batch({ batch }: { batch: BatchDetail }): VNode {
  const { name, waiting, since, overdueAt, lacks, quietAt, members } = batch;
  const isOverdue = overdueAt <= Date.now();
  const lacking = new Set(lacks.map(({ key }) => key));
  const ready = members.filter(({ key }) => !lacking.has(key));
  return (
    <section class="card batch" aria-label={`Batch ${harmless(name)}`}>
      <header>
        <div class="actions">
          <h2>
            <Text>{name}</Text>
          </h2>
          {isOverdue ? <Badge label="Overdue" tone="warn" /> : <Badge label="Waiting" tone="busy" />}
        </div>
        <Actions batch={batch} />
      </header>
      <p class="muted summary">
        {plural(waiting, 'file')} waiting since {formatTime(since)}.{' '}
        {quietAt
          ? `It loads at ${formatTime(quietAt)}, if no more comes.`
          : `It ${isOverdue ? 'became' : 'becomes'} overdue at ${formatTime(overdueAt)}.`}
      </p>
      <div class="halves">
        <Members title="Lacks" members={lacks} none={quietAt ? 'Only quiet time.' : 'Nothing. It is about to load.'} />
        <Members title="Has" members={ready} none="No part is ready." />
      </div>
    </section>
  );
}

function Members({ title, members, none }: { title: string; members: BatchDetail['members']; none: string }): VNode {
  const { shown, more } = useFirst(members, 5);
  return (
    <div>
      <h3>
        {title} <span class="muted">{members.length > 0 && plural(members.length, 'file')}</span>
      </h3>
      {members.length === 0 && <p class="muted">{none}</p>}
      <ul aria-label={title}>
        {shown.map(({ key, state, delivery, rows }) => (
          <li key={key}>
            <span>
              <LinkedText href={delivery && deliveryLink({ id: delivery })}>{key}</LinkedText>
            </span>
            {state === 'waiting' ? (
              <span class="muted">{rows ? plural(rows, 'row') : ''}</span>
            ) : (
              <Badge {...LOOKS[state]} />
            )}
          </li>
        ))}
      </ul>
      {more}
    </div>
  );
}

function Actions({ batch }: { batch: BatchDetail }): VNode {
  const { id, name, lacks } = batch;
  const stamp = batchStampOf(batch);
  const named = (
    <strong>
      <Text>{name}</Text>
    </strong>
  );
  return (
    <div class="actions">
      <ConfirmButton
        label="Load as it stands"
        question="Load this batch as it stands?"
        isDestructive
        act={(reason) => change('resolveBatch', { action: 'close', id, stamp, reason })}
      >
        {named} will be loaded {lacks.length > 0 ? `without the ${plural(lacks.length, 'file')} that it lacks` : 'now'},
        and everyone who reads the table will see its rows.
      </ConfirmButton>
      <ConfirmButton
        label="Discard batch"
        question="Discard this batch?"
        isDestructive
        act={(reason) => change('resolveBatch', { action: 'discard', id, stamp, reason })}
      >
        The waiting parts of {named} will be closed without being loaded. The table keeps what it has.
      </ConfirmButton>
    </div>
  );
}
