import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../../../../shared/core/wording.js';

/** The start of a list that may be long and, while some of it is left, a card's footer that shows more. */
export function useFirst<T>(items: T[], step: number): { shown: T[]; more: VNode | false } {
  const [count, setCount] = useState(step);
  const more = items.length > count && (
    <footer class="actions">
      <span class="muted">
        {formatCount(count)} of {formatCount(items.length)}
      </span>
      <button class="button" onClick={() => setCount(2 * count)}>
        Show more
      </button>
    </footer>
  );
  return { shown: items.slice(0, count), more };
}
