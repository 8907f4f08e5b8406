import type { VNode } from 'preact';
import type { Stall } from '../../../../../shared/operations/sweep/stalled.js';
import { change } from '../../data/client.js';
import { formatAgo, formatTime } from '../../data/format.js';
import { deliveryLink, tableLink, withQuery } from '../../data/location.js';
import { ConfirmButton } from '../../parts/controls.js';
import { Card, Empty, Facts } from '../../parts/layout.js';
import { Command, Text } from '../../parts/text.js';
import { LongText } from '../../parts/values.js';
import type { TabProps } from './table.js';

const KINDS: Record<Stall['kind'], { title: string; effect: string }> = {
  staged: {
    title: 'A commit has stalled',
    effect: 'Later files wait behind this one. It is tried again by itself. If the file is the cause, quarantine it.',
  },
  validating: { title: 'Validation has stalled', effect: 'The file has no verdict, so its rows are not in the table.' },
  batch: { title: 'A batch has stalled', effect: 'Its parts keep waiting. It is tried again by itself.' },
  paused: { title: 'The table is paused', effect: 'It can be read, and takes no new file until this is mended.' },
  rebuild: { title: 'The rebuild has stalled', effect: 'The table keeps its rows, and takes new files as usual.' },
  erasure: { title: 'An erasure is unfinished', effect: 'Running its command again finishes it.' },
};

export function StallsTab({ table: { name }, work }: TabProps): VNode | null {
  if (!work) return null;
  return work.stalls.length === 0 ? (
    <Empty icon="check" title="Nothing has stalled">
      No work on {name} has stopped moving.
    </Empty>
  ) : (
    <>
      {work.stalls.map((stall) => (
        <StallCard key={stall.kind} name={name} stall={stall} />
      ))}
    </>
  );
}

function StallCard({ name, stall }: { name: string; stall: Stall }): VNode {
  const { kind, delivery, key, since, summary, lastError, command } = stall;
  const actions = (
    <div class="actions">
      {delivery && (
        <a class="button" href={deliveryLink({ id: delivery })}>
          See the file
        </a>
      )}
      {kind === 'staged' && (
        <a class="button" href={withQuery('/deliveries', { dataset: name, state: kind })}>
          See all that wait
        </a>
      )}
      {kind === 'staged' && delivery && (
        <ConfirmButton
          label="Quarantine"
          question="Quarantine this file?"
          isDestructive
          act={(reason) => change('holdDelivery', { id: delivery, reason })}
        >
          <strong>
            <Text>{key}</Text>
          </strong>{' '}
          will leave the line, so that the files behind it can load. It is not loaded until it is retried.
        </ConfirmButton>
      )}
      {(kind === 'batch' || kind === 'rebuild') && (
        <a class="button" href={tableLink(name, kind === 'batch' ? 'batches' : kind)}>
          See the {kind}
        </a>
      )}
    </div>
  );
  return (
    <Card title={KINDS[kind].title} aside={actions}>
      <Facts
        of={{
          What: <Text>{summary}</Text>,
          Since: `${formatTime(since)} (${formatAgo(since)})`,
          'Last error': lastError ? <LongText text={lastError} /> : 'None was recorded. See that the functions run.',
          Meanwhile: KINDS[kind].effect,
          Command: <Command words={command} />,
        }}
      />
    </Card>
  );
}
