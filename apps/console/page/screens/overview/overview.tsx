import type { VNode } from 'preact';
import { messageCount } from '../../../../../shared/core/ports/queues.js';
import { plural } from '../../../../../shared/core/wording.js';
import type { Attention } from '../../../../../shared/operations/status/attention.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import { formatClock } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { deliveryLink, tableLink, withQuery, type Place, type Query } from '../../data/location.js';
import type { Look } from '../../data/states.js';
import { Icon } from '../../parts/icon.js';
import { Card, Heading, NoDatasets } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge, Command, Text } from '../../parts/text.js';
import { DismissButton } from '../table/dismiss.js';
import { Calendar } from './calendar.js';
import { UnderWay } from './under-way.js';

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
            <UnderWay status={found} />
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
  const { shown, more } = useFirst(items, 8);
  if (items.length === 0) {
    return <Notice tone="good" title="Nothing needs you" message="No file is quarantined, stalled, late or missing." />;
  }
  return (
    <Card title="Needs attention" aside={<span class="count">{items.length}</span>}>
      <ul class="entries labelled">
        {shown.map((item) => (
          <Item key={`${item.dataset} ${item.delivery} ${item.summary}`} item={item} />
        ))}
      </ul>
      {more}
    </Card>
  );
}

function Item({ item }: { item: Attention }): VNode {
  const { kind, dataset, date } = item;
  const step = nextStep(item);
  return (
    <li>
      <div>
        <Badge {...LOOKS[kind]} />
      </div>
      <div>
        {dataset && (
          <h3>
            {dataset} <span class="muted">{date}</span>
          </h3>
        )}
        <p>
          <Text>{item.summary}</Text>
        </p>
      </div>
      <div class="actions">
        {(kind === 'late' || kind === 'missing') && dataset && date && <DismissButton dataset={dataset} date={date} />}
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

/** Undefined when only the command line can fix it. */
function nextStep(item: Attention): { href: string; label: string } | undefined {
  const { kind, dataset, date, delivery, batch, absent } = item;
  const tab = (path: string, label: string, query?: Query): ReturnType<typeof nextStep> =>
    dataset === undefined ? undefined : { href: tableLink(dataset, path, query), label };
  switch (kind) {
    case 'quarantined':
      return delivery === undefined
        ? { href: withQuery('/quarantine', { dataset }), label: 'See the files' }
        : { href: deliveryLink({ id: delivery, state: kind }), label: 'See the problems' };
    case 'stalled':
      if (dataset === undefined && delivery) return { href: deliveryLink({ id: delivery }), label: 'See the file' };
      return tab('stalled', 'See why');
    case 'batch_overdue':
      return tab('batches', batch ? 'See the batch' : 'See the batches', { batch });
    case 'rebuild':
      return tab('rebuild', 'See the differences');
    case 'failed':
    case 'dead_letters':
      return { href: '/dead-letters', label: 'See dead letters' };
    case 'late':
    case 'missing':
      if (absent?.each) return tab('dates', 'See who is absent', { to: date });
      return { href: withQuery('/deliveries', { dataset }), label: 'See what came' };
    default:
      return undefined;
  }
}
