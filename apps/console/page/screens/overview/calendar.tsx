import type { VNode } from 'preact';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { DatasetStatus, Status } from '../../../../../shared/operations/status/status.js';
import { formatDate, shiftDate } from '../../data/format.js';
import { tableLink } from '../../data/links.js';
import { Card } from '../../parts/card.js';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';
import { hereWith } from '../../shell/location.js';
import { Day, Legend } from './day.js';

const SPANS = [7, 14, 30];

export function Calendar({ status: { dates, datasets }, isLatest }: { status: Status; isLatest: boolean }): VNode {
  return (
    <Card title="Rows by day" aside={<Range dates={dates} isLatest={isLatest} />}>
      <div class="scroll">
        <div class="calendar" style={{ '--days': String(dates.length) }} onKeyDown={moveFocus}>
          <div class="calendar-row dates" aria-hidden="true">
            <span class="feed" />
            {dates.map((date) => (
              <span key={date}>
                {formatDate(date, { weekday: dates.length > 14 ? 'narrow' : 'short' })}
                <b>{formatDate(date, { day: 'numeric' })}</b>
              </span>
            ))}
          </div>
          {datasets.map((dataset) => (
            <Feed key={dataset.name} dataset={dataset} />
          ))}
        </div>
      </div>
      <Legend />
    </Card>
  );
}

function Range({ dates, isLatest }: { dates: string[]; isLatest: boolean }): VNode {
  const [first, last] = [dates[0], dates[dates.length - 1]];
  const parts = { day: 'numeric', month: 'short' } as const;
  return (
    <div class="actions">
      <span class="muted">
        {formatDate(first, parts)} – {formatDate(last, { ...parts, year: 'numeric' })}
      </span>
      <div class="segments">
        <a href={hereWith({ to: shiftDate(first, -1) })} aria-label="Earlier">
          <Icon name="left" />
        </a>
        <a href={hereWith({ to: undefined })} aria-current={isLatest}>
          Today
        </a>
        <a href={hereWith({ to: shiftDate(last, dates.length) })} aria-label="Later">
          <Icon name="right" />
        </a>
      </div>
      <div class="segments">
        {SPANS.map((days) => (
          <a key={days} href={hereWith({ days })} aria-current={days === dates.length}>
            {days}d
          </a>
        ))}
      </div>
    </div>
  );
}

function Feed({ dataset: { name, owner, days, earlier } }: { dataset: DatasetStatus }): VNode {
  const peak = Math.max(...days.map(({ rows }) => rows));
  const total = days.reduce((sum, { rows }) => sum + rows, 0);
  const lastUsed = peak === 0 ? earlier.findLast(({ delivered, held }) => delivered || held > 0) : undefined;
  return (
    <div class="calendar-row" role="group" aria-label={name}>
      <div class="feed">
        <a href={tableLink(name)}>
          <strong>{name}</strong>
        </a>
        <span class="muted">
          <Text>{owner}</Text>
        </span>
        {lastUsed ? (
          <a href={hereWith({ to: lastUsed.date })}>Last file: {lastUsed.date}</a>
        ) : (
          <span class="muted">{formatCount(total)} rows</span>
        )}
      </div>
      {days.map((day) => (
        <Day key={day.date} dataset={name} day={day} peak={peak} isTabStop={day === days.at(-1)} />
      ))}
    </div>
  );
}

/** Each dataset is one stop for Tab, and the arrow keys go from day to day. */
function moveFocus(event: KeyboardEvent): void {
  const calendar = event.currentTarget as HTMLElement;
  const days = [...calendar.querySelectorAll<HTMLElement>('.day')];
  const width = Number(calendar.style.getPropertyValue('--days'));
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
  const at = days.indexOf(event.target as HTMLElement);
  if (step === undefined || at < 0 || event.altKey || event.metaKey) return;
  event.preventDefault();
  days[at + step]?.focus();
}
