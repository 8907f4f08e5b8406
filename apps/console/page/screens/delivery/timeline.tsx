import type { VNode } from 'preact';
import type { TimelineEntry } from '../../../../../shared/core/delivery.js';
import { formatTime } from '../../data/format.js';
import { STATE_LOOKS } from '../../data/states.js';
import { Text } from '../../parts/text.js';

export function Timeline({ entries }: { entries: TimelineEntry[] }): VNode {
  return (
    <ol class="timeline">
      {entries.map(({ at, state, reason, actor, note }, index) => (
        <li key={index} class={STATE_LOOKS[state].tone}>
          <div>
            <span>
              <strong>{STATE_LOOKS[state].label}</strong>{' '}
              {actor && (
                <span class="muted">
                  by <Text>{actor}</Text>
                </span>
              )}
            </span>
            <time class="muted">{formatTime(at)}</time>
          </div>
          {reason && (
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
      ))}
    </ol>
  );
}
