import type { VNode } from 'preact';
import { describeLack } from '../../../../../shared/core/lack.js';
import { plural, formatCount } from '../../../../../shared/core/wording.js';
import type { BatchDetail } from '../../../../../shared/operations/deliveries/batches.js';
import { change } from '../../data/client.js';
import { formatTime } from '../../data/format.js';
import { PAUSE_MS, useRead } from '../../data/hooks.js';
import { deliveryLink } from '../../data/location.js';
import { ConfirmButton } from '../../parts/controls.js';
import { Card, Facts } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';

const SHOWN_LACKS = 10;

/** What a waiting part's batch lacks, and the two ways to stop waiting. */
export function Batches({ dataset, part }: { dataset: string; part: string }): VNode {
  const reading = useRead('batches', { dataset, part }, { pause: () => PAUSE_MS.idle });
  return (
    <Loaded reading={reading}>
      {(batches) => (
        <>
          {batches.map((batch) => (
            <Batch key={batch.id} batch={batch} />
          ))}
        </>
      )}
    </Loaded>
  );
}

function Batch({ batch: { id, name, waiting, since, overdueAt, lacks, quietAt } }: { batch: BatchDetail }): VNode {
  const named = (
    <strong>
      <Text>{name}</Text>
    </strong>
  );
  const actions = (
    <div class="actions">
      <ConfirmButton
        label="Load as it stands"
        question="Load this batch as it stands?"
        isDestructive
        act={(reason) => change('resolveBatch', { action: 'close', id, reason })}
      >
        {named} will be loaded without what it lacks, and everyone who reads the table will see its rows.
      </ConfirmButton>
      <ConfirmButton
        label="Discard batch"
        question="Discard this batch?"
        isDestructive
        act={(reason) => change('resolveBatch', { action: 'discard', id, reason })}
      >
        The waiting parts of {named} will be closed without being loaded. The table keeps what it has.
      </ConfirmButton>
    </div>
  );
  return (
    <Card title="Its batch" aside={actions}>
      <Facts
        of={{
          Batch: <Text>{name}</Text>,
          Waiting: `${plural(waiting, 'file')}, since ${formatTime(since)}`,
          'Overdue at': formatTime(overdueAt),
          'Loads at': quietAt && `${formatTime(quietAt)}, if no more comes`,
          Lacks: lacks.length > 0 && (
            <>
              {lacks.slice(0, SHOWN_LACKS).map((lack) => (
                <div key={lack.key}>
                  {lack.delivery ? (
                    <a href={deliveryLink({ id: lack.delivery })}>
                      <Text>{describeLack(lack)}</Text>
                    </a>
                  ) : (
                    <Text>{describeLack(lack)}</Text>
                  )}
                </div>
              ))}
              {lacks.length > SHOWN_LACKS && (
                <div class="muted">and {formatCount(lacks.length - SHOWN_LACKS)} more</div>
              )}
            </>
          ),
        }}
      />
    </Card>
  );
}
