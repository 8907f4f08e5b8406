import type { VNode } from 'preact';
import { stepOf } from '../../../../../shared/core/delivery-actions.js';
import type { Delivery, TimelineEntry } from '../../../../../shared/core/delivery.js';
import type { Report } from '../../../../../shared/core/report.js';
import { formatCount } from '../../../../../shared/core/wording.js';
import { formatSize, formatTime } from '../../data/format.js';
import { PAUSE_MS, useRead } from '../../data/hooks.js';
import { currentOrigin, tableLink, withQuery } from '../../data/location.js';
import { isBusy, lookOf, STEP_LOOKS } from '../../data/states.js';
import { Card, Facts, Heading } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Badge, Text } from '../../parts/text.js';
import { Batches } from '../batch/batch.js';
import { Evidence } from './evidence.js';
import { Outcome, Remedies } from './outcome.js';

export function DeliveryScreen({ id, section }: { id: string; section: string }): VNode {
  const reading = useRead(
    'delivery',
    { id },
    { pause: (found) => PAUSE_MS[isBusy(found?.delivery.state) ? 'busy' : 'idle'] },
  );
  const shown = reading.data?.delivery;
  return (
    <>
      <Heading
        title={shown?.key ?? 'Delivery'}
        badge={shown && <Badge {...lookOf(shown)} />}
        parent={
          currentOrigin() ?? { href: `/${section}`, label: section === 'quarantine' ? 'Quarantine' : 'Deliveries' }
        }
      />
      <Loaded reading={reading}>
        {({ delivery, report, correction }) => (
          <>
            <Outcome {...{ delivery, report, correction }} />
            {report && stillApplies(report, delivery) && <Evidence delivery={delivery} report={report} />}
            {delivery.state === 'quarantined' && <Remedies {...{ delivery, report, correction }} />}
            {delivery.state === 'waiting' && delivery.dataset && (
              <Batches dataset={delivery.dataset} part={delivery.id} />
            )}
            <div class="columns">
              <Card title="Timeline">
                <Timeline entries={delivery.timeline} />
              </Card>
              <Card
                title="File"
                aside={<a href={withQuery('/deliveries', { key: delivery.key })}>All with this name</a>}
              >
                <FileFacts delivery={delivery} />
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

/** A delivery keeps the report of its quarantine while it is retried. */
function stillApplies({ verdict }: Report, { state }: Delivery): boolean {
  return verdict === 'accepted' || state === 'quarantined' || state === 'discarded';
}

function FileFacts({ delivery }: { delivery: Delivery }): VNode {
  const { id, dataset, rows, snapshotId, sha256 } = delivery;
  return (
    <Facts
      of={{
        Dataset: dataset && <a href={tableLink(dataset)}>{dataset}</a>,
        'Business date': delivery.businessDate,
        Source: delivery.source && <Text>{delivery.source}</Text>,
        Fields: delivery.fields && (
          <Text>
            {Object.entries(delivery.fields)
              .map((field) => field.join('='))
              .join(', ')}
          </Text>
        ),
        Batch: delivery.batch && <Text>{delivery.batch.name}</Text>,
        Arrived: formatTime(delivery.eventTime),
        Size: formatSize(delivery.size),
        Rows:
          rows &&
          `${formatCount(rows.read)} read, ${formatCount(rows.accepted)} valid, ${formatCount(rows.rejected)} rejected` +
            (rows.erased ? `, ${formatCount(rows.erased)} erased` : '') +
            (rows.skipped ? `, ${formatCount(rows.skipped)} more skipped` : ''),
        Snapshot: dataset && snapshotId && (
          <a href={tableLink(dataset, 'rows', { snapshot: snapshotId })}>{snapshotId}</a>
        ),
        'Delivery id': <code>{id}</code>,
        'SHA-256': sha256 && <code>{sha256}</code>,
      }}
    />
  );
}

function Timeline({ entries }: { entries: TimelineEntry[] }): VNode {
  return (
    <ol class="timeline">
      {entries.map((entry, index) => (
        <Step key={index} entry={entry} />
      ))}
    </ol>
  );
}

function Step({ entry }: { entry: TimelineEntry }): VNode {
  const { at, reason, actor, note } = entry;
  const { label, tone } = STEP_LOOKS[stepOf(entry)];
  return (
    <li class={tone}>
      <div>
        <span>
          <strong>{label}</strong>{' '}
          {actor && (
            <span class="muted">
              by <Text>{actor}</Text>
            </span>
          )}
        </span>
        <time class="muted">{formatTime(at)}</time>
      </div>
      {reason && reason.message !== `${label} by ${actor}.` && (
        <p class="muted">
          <Text>{reason.message}</Text>
        </p>
      )}
      {note && (
        <q>
          <Text>{note}</Text>
        </q>
      )}
    </li>
  );
}
