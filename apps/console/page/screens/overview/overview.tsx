import type { VNode } from 'preact';
import { messageCount } from '../../../../../shared/core/ports/queues.js';
import { plural } from '../../../../../shared/core/wording.js';
import type { Attention } from '../../../../../shared/operations/status/attention.js';
import type { WaitingBatch } from '../../../../../shared/operations/status/feed.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import { change } from '../../data/client.js';
import { formatClock, formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { deliveryLink, withQuery, type Place } from '../../data/location.js';
import type { Look } from '../../data/states.js';
import { ConfirmButton } from '../../parts/controls.js';
import { Icon } from '../../parts/icon.js';
import { Card, Heading, NoDatasets } from '../../parts/layout.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge, Command, Text } from '../../parts/text.js';
import { Calendar } from './calendar.js';

const LOOKS: Record<Attention['kind'], Look> = {
  quarantined: { label: 'Quarantined', tone: 'bad' },
  failed: { label: 'Failed', tone: 'bad' },
  dead_letters: { label: 'Dead letters', tone: 'bad' },
  stalled: { label: 'Stalled', tone: 'bad' },
  batch_overdue: { label: 'Batch overdue', tone: 'warn' },
  events: { label: 'Events stuck', tone: 'bad' },
  late: { label: 'Late', tone: 'warn' },
  missing: { label: 'Missing', tone: 'warn' },
  mirror_stopped: { label: 'Mirror stopped', tone: 'bad' },
  rebuild: { label: 'Rebuild', tone: 'warn' },
  mirror_behind: { label: 'Mirror behind', tone: 'warn' },
  alerts: { label: 'Alerts stuck', tone: 'warn' },
};

const LISTED_BATCHES = 50;

export function Overview({ query }: Pick<Place, 'query'>): VNode {
  const days = Number(query.days ?? (matchMedia('(width < 800px)').matches ? 7 : 14));
  const status = useRead('status', { days, to: query.to });
  return (
    <>
      <Heading title="Overview" about={status.data ? summaryOf(status.data) : 'Reading the ledger…'} />
      <Loaded reading={status}>
        {(found) => (
          <>
            {found.attention.length + found.datasets.length > 0 && <AttentionList items={found.attention} />}
            <WaitingBatches batches={found.datasets.flatMap(({ batches }) => batches)} />
            {found.datasets.length > 0 ? <Calendar status={found} isLatest={!query.to} /> : <NoDatasets />}
          </>
        )}
      </Loaded>
    </>
  );
}

function summaryOf({ at, datasets, queues: { ingest, wakeUp } }: Status): string {
  const waiting = `${messageCount(ingest)} to validate, ${messageCount(wakeUp)} to commit`;
  return `${plural(datasets.length, 'dataset')} · ${waiting} · as of ${formatClock(at)}`;
}

function AttentionList({ items }: { items: Attention[] }): VNode {
  if (items.length === 0) {
    return <Notice tone="good" title="Nothing needs you" message="No file is quarantined, stalled, late or missing." />;
  }
  return (
    <Card title="Needs attention" aside={<span class="count">{items.length}</span>}>
      <ul class="attention">
        {items.map((item) => (
          <Item key={`${item.dataset} ${item.delivery} ${item.summary}`} item={item} />
        ))}
      </ul>
    </Card>
  );
}

function Item({ item }: { item: Attention }): VNode {
  const step = nextStep(item);
  return (
    <li>
      <div>
        <Badge {...LOOKS[item.kind]} />
      </div>
      <div>
        {item.dataset && (
          <h3>
            {item.dataset} <span class="muted">{item.date}</span>
          </h3>
        )}
        <p>
          <Text>{item.summary}</Text>
        </p>
      </div>
      <div class="actions">
        <DismissButton item={item} />
        {step ? (
          <a class="button item-link" href={step.href}>
            {step.label}
            <Icon name="right" />
          </a>
        ) : (
          <Command words={item.command} />
        )}
      </div>
    </li>
  );
}

function DismissButton({ item: { kind, dataset, date } }: { item: Attention }): VNode | null {
  if ((kind !== 'late' && kind !== 'missing') || !dataset || !date) return null;
  return (
    <ConfirmButton
      label="Dismiss"
      question={`Dismiss ${date} of ${dataset}?`}
      isDestructive
      act={(reason) => change('dismissDate', { dataset, date, reason })}
    >
      It will no longer need a person. It does not become complete, and a file that still comes is loaded as usual.
    </ConfirmButton>
  );
}

/** Those that are overdue are also among what needs attention. */
function WaitingBatches({ batches }: { batches: WaitingBatch[] }): VNode | null {
  if (batches.length === 0) return null;
  return (
    <Card title="Batches waiting" aside={<span class="count">{batches.length}</span>}>
      <ul class="attention">
        {batches.slice(0, LISTED_BATCHES).map(({ id, dataset, businessDate, name, waiting, overdueAt, part }) => (
          <li key={id}>
            <div>
              <Badge label="Waiting" tone="busy" />
            </div>
            <div>
              <h3>
                {dataset} <span class="muted">{businessDate}</span>
              </h3>
              <p>
                <Text>{name}</Text>: {plural(waiting, 'file')} waiting, overdue at {formatTime(overdueAt)}
              </p>
            </div>
            <a class="button item-link" href={deliveryLink({ id: part })}>
              See the batch
              <Icon name="right" />
            </a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** Undefined when only the command line can fix it. */
function nextStep({ kind, dataset, delivery }: Attention): { href: string; label: string } | undefined {
  switch (kind) {
    case 'quarantined':
      return delivery === undefined
        ? { href: withQuery('/quarantine', { dataset }), label: 'See the files' }
        : { href: deliveryLink({ id: delivery, state: kind }), label: 'See the problems' };
    case 'stalled':
    case 'batch_overdue':
      if (delivery === undefined) return undefined;
      return {
        href: deliveryLink({ id: delivery }),
        label: kind === 'stalled' ? 'See the file' : 'See the batch',
      };
    case 'failed':
    case 'dead_letters':
      return { href: '/dead-letters', label: 'See dead letters' };
    case 'late':
    case 'missing':
      return { href: withQuery('/deliveries', { dataset }), label: 'See what came' };
    default:
      return undefined;
  }
}
