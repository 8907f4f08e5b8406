import type { ComponentChildren, VNode } from 'preact';
import { formatDate, shiftDate } from '../data/format.js';
import { hereWith } from '../data/location.js';
import { Icon } from './icon.js';

interface Props {
  /** Oldest first. */
  dates: string[];
  isLatest: boolean;
  children?: ComponentChildren;
}

/** The dates on show, with links that move them by the view's `to`. */
export function DateRange({ dates, isLatest, children }: Props): VNode {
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
      {children}
    </div>
  );
}
