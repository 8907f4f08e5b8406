import type { ComponentChildren, VNode } from 'preact';
import { absentText } from '../../../../../shared/core/absent.js';
import { plural } from '../../../../../shared/core/wording.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import { formatTime } from '../../data/format.js';
import { tableLink } from '../../data/location.js';
import type { Look } from '../../data/states.js';
import { Icon } from '../../parts/icon.js';
import { Card } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Badge, Text } from '../../parts/text.js';
import { REBUILD_LOOKS, Steps } from '../table/rebuild.js';

interface Entry {
  look: Look;
  dataset: string;
  date?: string;
  about: ComponentChildren;
  href: string;
  label: string;
}

/** What is incomplete, and needs nobody yet. */
export function UnderWay({ status }: { status: Status }): VNode | null {
  const entries = [...rebuildsOf(status), ...partialDaysOf(status), ...batchesOf(status)];
  const { shown, more } = useFirst(entries, 5);
  if (entries.length === 0) return null;
  return (
    <Card title="Under way" aside={<span class="tag">{entries.length}</span>}>
      <ul class="entries labelled">
        {shown.map(({ look, dataset, date, about, href, label }) => (
          <li key={href}>
            <div>
              <Badge {...look} />
            </div>
            <div>
              <h3>
                {dataset} <span class="muted">{date}</span>
              </h3>
              {about}
            </div>
            <a class="button item-link" href={href}>
              {label}
              <Icon name="right" />
            </a>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

function sentence(text: string): VNode {
  return (
    <p>
      <Text>{text}</Text>
    </p>
  );
}

function rebuildsOf({ rebuilds }: Status): Entry[] {
  return rebuilds
    .filter(({ state, dryRun }) => state !== 'ready' || dryRun)
    .map(({ dataset, state, steps }) => ({
      look: REBUILD_LOOKS[state],
      dataset,
      about: state === 'ready' ? sentence('A dry run has read every file.') : <Steps steps={steps} />,
      href: tableLink(dataset, 'rebuild'),
      label: 'See the rebuild',
    }));
}

/** A date that is owed nothing may stay partial for good, so it is not under way. */
function partialDaysOf({ datasets }: Status): Entry[] {
  return datasets.flatMap(({ name, days }) =>
    days.flatMap(({ date, state, absent, deadline }): Entry | [] =>
      state === 'partial' && absent && deadline
        ? {
            look: { label: 'Partial', tone: 'busy' },
            dataset: name,
            date,
            about: sentence(`Absent: ${absentText(absent)}. Due at ${formatTime(deadline)}.`),
            href: tableLink(name, 'dates', { to: date }),
            label: 'See the dates',
          }
        : [],
    ),
  );
}

function batchesOf({ at, datasets }: Status): Entry[] {
  return datasets
    .flatMap(({ batches }) => batches.filter(({ overdueAt }) => overdueAt > at))
    .map(({ id, dataset, businessDate, name, waiting, overdueAt }) => ({
      look: { label: 'Batch waiting', tone: 'busy' },
      dataset,
      date: businessDate,
      about: sentence(`${name}: ${plural(waiting, 'file')} waiting, overdue at ${formatTime(overdueAt)}.`),
      href: tableLink(dataset, 'batches', { batch: id }),
      label: 'See the batch',
    }));
}
