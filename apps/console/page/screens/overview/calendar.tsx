import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { absentText } from '../../../../../shared/core/absent.js';
import { formatCount, harmless, plural } from '../../../../../shared/core/wording.js';
import type { DayState, DayStatus } from '../../../../../shared/operations/status/days.js';
import type { DatasetStatus, Status } from '../../../../../shared/operations/status/status.js';
import { formatCompact, formatDate, formatTime } from '../../data/format.js';
import { hereWith, tableLink, withQuery } from '../../data/location.js';
import { DateRange } from '../../parts/date-range.js';
import { Card } from '../../parts/layout.js';
import { Legend, Mark, type MarkLook } from '../../parts/marks.js';
import { Text } from '../../parts/text.js';

const SPANS = [7, 14, 30];

/** A day that has loaded without some of its rows, or whose rows have since been replaced, must not look like others. */
type DayMark = DayState | 'rejects' | 'superseded';

/** Each state that matters has a shape of its own, so that none rests on colour alone. */
const LOOKS: Record<DayMark, MarkLook> = {
  loaded: { label: 'Loaded', tone: 'good', icon: 'check' },
  rejects: { label: 'Loaded, rows rejected', tone: 'warn', icon: 'shield' },
  superseded: { label: 'Superseded', tone: 'plain', icon: 'layers' },
  partial: { label: 'Partial', tone: 'busy', icon: 'half' },
  waiting: { label: 'Batch waiting', tone: 'busy', icon: 'inbox' },
  held: { label: 'Quarantined or failed', tone: 'bad', icon: 'alert' },
  late: { label: 'Late', tone: 'warn', icon: 'clock' },
  missing: { label: 'Missing', tone: 'warn', icon: 'cross' },
  loading: { label: 'Loading', tone: 'busy', icon: 'dots' },
  dismissed: { label: 'Dismissed', tone: 'plain', icon: 'dash' },
  not_due: { label: 'Not due yet', tone: 'plain' },
  none: { label: 'No file owed', tone: 'plain' },
};

export function Calendar({ status: { dates, datasets }, isLatest }: { status: Status; isLatest: boolean }): VNode {
  // The dates stick to the top of the window, which nothing inside a sideways scroller can. So they follow it from outside.
  const [head, body] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const follow = (): void => void (head.current!.scrollLeft = body.current!.scrollLeft);
  useLayoutEffect(() => {
    body.current!.scrollLeft = body.current!.scrollWidth;
    follow();
  }, [dates.join()]);
  const style = { '--days': String(dates.length) };
  return (
    <Card id="calendar" title="Rows by day" aside={<Range dates={dates} isLatest={isLatest} />}>
      <div ref={head} class="calendar-head" style={style} aria-hidden="true">
        <div class="calendar-row dates">
          <span class="feed">{monthsOf(dates)}</span>
          {dates.map((date) => (
            <span key={date}>
              {formatDate(date, { weekday: dates.length > 14 ? 'narrow' : 'short' })}
              <b>{formatDate(date, { day: 'numeric' })}</b>
            </span>
          ))}
        </div>
      </div>
      <div ref={body} class="scroll" onScroll={follow}>
        <div class="calendar" style={style} onKeyDown={moveFocus}>
          {datasets.map((dataset) => (
            <Feed key={dataset.name} dataset={dataset} />
          ))}
        </div>
      </div>
      <Legend looks={LOOKS} />
    </Card>
  );
}

function monthsOf(dates: string[]): string {
  return [...new Set(dates.map((date) => formatDate(date, { month: 'long' })))].join(' – ');
}

function Range({ dates, isLatest }: { dates: string[]; isLatest: boolean }): VNode {
  return (
    <DateRange dates={dates} isLatest={isLatest}>
      <div class="segments">
        {SPANS.map((days) => (
          <a key={days} href={hereWith({ days })} aria-current={days === dates.length}>
            {days}d
          </a>
        ))}
      </div>
    </DateRange>
  );
}

function Feed({ dataset: { name, owner, days, earlier, retired } }: { dataset: DatasetStatus }): VNode {
  const peak = Math.max(...days.map(({ rows }) => rows));
  const current = days.filter(({ superseded }) => !superseded);
  const total = current.reduce((sum, { rows }) => sum + rows, 0);
  const rejected = current.reduce((sum, day) => sum + day.rejected, 0);
  const lastUsed = peak === 0 ? earlier.findLast(({ delivered, held }) => delivered || held > 0) : undefined;
  return (
    <div class="calendar-row" role="group" aria-label={name}>
      <div class="feed">
        <a href={tableLink(name)}>
          <strong>{name}</strong>
        </a>
        <span class="muted">
          <Text>{retired ? 'Retired' : owner}</Text>
        </span>
        {lastUsed ? (
          <a href={hereWith({ to: lastUsed.date })}>Last file: {lastUsed.date}</a>
        ) : (
          <span class="muted">
            {plural(total, 'row')}
            {rejected > 0 && `, ${formatCount(rejected)} rejected`}
          </span>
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

interface DayProps {
  dataset: string;
  day: DayStatus;
  /** The most rows of any day on show. */
  peak: number;
  isTabStop: boolean;
}

/** A bar of the dataset's row-count chart, standing on the day's state. */
function Day({ dataset, day, peak, isTabStop }: DayProps): VNode {
  const { date, rows, superseded, partial } = day;
  const href = withQuery('/deliveries', { dataset, date });
  const description = describe(day);
  return (
    <a class="day" href={href} title={description} aria-label={description} tabIndex={isTabStop ? 0 : -1}>
      <span class="plot">
        {rows > 0 && (
          <span class={`bar ${superseded ? 'superseded' : ''}`} style={{ height: `${(100 * rows) / peak}%` }}>
            <span>
              {formatCompact(rows)}
              {partial && '+'}
            </span>
          </span>
        )}
      </span>
      <Mark looks={LOOKS} state={markOf(day)} />
    </a>
  );
}

function markOf({ state, superseded, rejected }: DayStatus): DayMark {
  if (state !== 'loaded') return state;
  return superseded ? 'superseded' : rejected > 0 ? 'rejects' : state;
}

function describe(day: DayStatus): string {
  const { date, state, files, rows, rejected, absent, waiting, held, dismissed, partial, deadline } = day;
  return [
    `${date}: ${LOOKS[state === 'loaded' && day.superseded ? 'superseded' : state].label}`,
    files > 0 && `${partial ? 'at least ' : ''}${plural(rows, 'row')} from ${plural(files, 'file')}`,
    rejected > 0 && `${plural(rejected, 'row')} rejected`,
    absent && `absent: ${harmless(absentText(absent))}`,
    waiting > 0 && `${plural(waiting, 'batch', 'batches')} waiting`,
    dismissed && harmless(`dismissed by ${dismissed.actor}: ${dismissed.note}`),
    held > 0 && `${plural(held, 'file')} quarantined or failed`,
    deadline !== undefined && `due ${formatTime(deadline)}`,
  ]
    .filter(Boolean)
    .join(', ');
}
