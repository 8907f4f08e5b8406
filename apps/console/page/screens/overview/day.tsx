import type { VNode } from 'preact';
import { plural } from '../../../../../shared/core/wording.js';
import type { DayState, DayStatus } from '../../../../../shared/operations/status/days.js';
import { formatCompact, formatTime } from '../../data/format.js';
import { withQuery } from '../../data/links.js';
import type { Look } from '../../data/states.js';
import { Icon, type IconName } from '../../parts/icon.js';

/** Each state that matters has a shape of its own, so that none rests on colour alone. */
const LOOKS: Record<DayState, Look & { icon?: IconName }> = {
  loaded: { label: 'Loaded', tone: 'good', icon: 'check' },
  held: { label: 'Held', tone: 'bad', icon: 'alert' },
  late: { label: 'Late', tone: 'warn', icon: 'clock' },
  missing: { label: 'Missing', tone: 'warn', icon: 'cross' },
  loading: { label: 'Loading', tone: 'busy', icon: 'dots' },
  not_due: { label: 'Not due yet', tone: 'plain' },
  none: { label: 'No file owed', tone: 'plain' },
};

interface Props {
  dataset: string;
  day: DayStatus;
  /** The most rows of any day on show. */
  peak: number;
  isTabStop: boolean;
}

/** A bar of the dataset's row-count chart, standing on the day's state. */
export function Day({ dataset, day, peak, isTabStop }: Props): VNode {
  const { date, state, rows, partial } = day;
  const href = withQuery('/deliveries', { dataset, date });
  const description = describe(day);
  return (
    <a class="day" href={href} title={description} aria-label={description} tabIndex={isTabStop ? 0 : -1}>
      <span class="plot">
        {rows > 0 && (
          <span class="bar" style={{ height: `${(100 * rows) / peak}%` }}>
            <span>
              {formatCompact(rows)}
              {partial && '+'}
            </span>
          </span>
        )}
      </span>
      <Mark state={state} />
    </a>
  );
}

export function Legend(): VNode {
  return (
    <ul class="legend">
      {(Object.keys(LOOKS) as DayState[]).map((state) => (
        <li key={state}>
          <Mark state={state} />
          {LOOKS[state].label}
        </li>
      ))}
    </ul>
  );
}

function Mark({ state }: { state: DayState }): VNode {
  const { tone, icon } = LOOKS[state];
  return <span class={`mark ${tone} ${state}`}>{icon && <Icon name={icon} />}</span>;
}

function describe({ date, state, files, rows, held, partial, deadline }: DayStatus): string {
  return [
    `${date}: ${LOOKS[state].label}`,
    files > 0 && `${partial ? 'at least ' : ''}${plural(rows, 'row')} from ${plural(files, 'file')}`,
    held > 0 && `${plural(held, 'file')} held`,
    deadline !== undefined && `due ${formatTime(deadline)}`,
  ]
    .filter(Boolean)
    .join(', ');
}
