import type { VNode } from 'preact';
import { absentText } from '../../../../../shared/core/absent.js';
import { plural } from '../../../../../shared/core/wording.js';
import type { DayStatus } from '../../../../../shared/operations/status/days.js';
import { formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { withQuery } from '../../data/location.js';
import type { Look } from '../../data/states.js';
import { DateRange } from '../../parts/date-range.js';
import { Card } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Loaded } from '../../parts/notice.js';
import { Badge, Text } from '../../parts/text.js';
import { DismissButton } from './dismiss.js';
import { Senders } from './senders.js';
import type { TabProps } from './table.js';

const LISTED_ABSENT = 20;

export function DatesTab({ table: { name }, query: { to } }: TabProps): VNode {
  const span = matchMedia('(width < 800px)').matches ? 7 : 14;
  const reading = useRead('dates', { name, days: span, to });
  return (
    <Loaded reading={reading}>
      {({ days, overdue, senders }) => {
        const range = <DateRange dates={days.map(({ date }) => date)} isLatest={!to} />;
        const others = overdue.filter(({ date }) => !days.some((day) => day.date === date));
        const listed = days.filter((day) => lookOf(day) && !(senders.length > 0 && day.complete && day.held === 0));
        return (
          <>
            {senders.length > 0 && <Senders dataset={name} days={days} senders={senders} aside={range} />}
            {senders.length === 0 && <Days title="Dates" dataset={name} days={listed} aside={range} />}
            {senders.length > 0 && listed.length > 0 && <Days title="Open dates" dataset={name} days={listed} />}
            {others.length > 0 && <Days title="Other overdue dates" dataset={name} days={others} />}
          </>
        );
      }}
    </Loaded>
  );
}

function Days({
  title,
  dataset,
  days,
  aside,
}: {
  title: string;
  dataset: string;
  days: DayStatus[];
  aside?: VNode;
}): VNode {
  const { shown, more } = useFirst(days.toReversed(), 14);
  return (
    <Card title={title} aside={aside}>
      {days.length === 0 && <p class="no-rows muted">No file came for these dates, and none was owed.</p>}
      <ul class="entries labelled">
        {shown.map((day) => (
          <Day key={day.date} dataset={dataset} day={day} />
        ))}
      </ul>
      {more}
    </Card>
  );
}

function Day({ dataset, day }: { dataset: string; day: DayStatus }): VNode {
  const { date, files, rows, rejected, held, waiting, absent, complete, dismissed, deadline = Infinity } = day;
  const facts = [
    files > 0 ? `${plural(rows, 'row')} from ${plural(files, 'file')}` : 'Nothing loaded',
    rejected > 0 && `${plural(rejected, 'row')} rejected`,
    held > 0 && `${plural(held, 'file')} quarantined or failed`,
    waiting > 0 && `${plural(waiting, 'batch', 'batches')} waiting`,
    !complete && deadline < Infinity && `due ${formatTime(deadline)}`,
    dismissed && `dismissed by ${dismissed.actor}: ${dismissed.note}`,
  ];
  return (
    <li>
      <div>
        <Badge {...lookOf(day)!} />
      </div>
      <div>
        <h3>{date}</h3>
        {absent && (
          <p>
            <Text>{`Absent: ${absentText(absent, LISTED_ABSENT)}`}</Text>
          </p>
        )}
        <p class="muted">
          <Text>{facts.filter(Boolean).join(' · ')}</Text>
        </p>
      </div>
      <div class="actions">
        {!complete && !dismissed && deadline <= Date.now() && <DismissButton dataset={dataset} date={date} />}
        <a class="button item-link" href={withQuery('/deliveries', { dataset, date })}>
          See what came
        </a>
      </div>
    </li>
  );
}

/** Undefined for a date that has no file and is owed none yet. */
function lookOf({ state, held }: DayStatus): Look | undefined {
  if (held > 0) return { label: 'Not all loaded', tone: 'bad' };
  const looks: Partial<Record<string, Look>> = {
    loaded: { label: 'Loaded', tone: 'good' },
    partial: { label: 'Partial', tone: 'busy' },
    waiting: { label: 'Batch waiting', tone: 'busy' },
    loading: { label: 'Loading', tone: 'busy' },
    late: { label: 'Late', tone: 'warn' },
    missing: { label: 'Missing', tone: 'warn' },
    dismissed: { label: 'Dismissed', tone: 'plain' },
  };
  return looks[state];
}
