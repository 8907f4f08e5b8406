// Choosing files in a list, and the bar that acts on them. A file is kept as it was when it was chosen.
import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { DELIVERY_ACTIONS } from '../../../../shared/core/delivery-actions.js';
import { formatCount, harmless } from '../../../../shared/core/wording.js';
import { leftOutOf, nameOf, type Target } from '../data/actions.js';
import { useAction } from '../data/hooks.js';
import { Store, useStore } from '../data/store.js';
import { ActOn } from './act-on.js';
import { List, type Column } from './layout.js';
import { Notice } from './notice.js';

interface Props<T extends Target> {
  /** Names the list and its filters. The choice lasts through paging and visits to files, until this changes. */
  scope: string;
  /** Those on this page. */
  items: T[];
  columns: Column<T>[];
  /** Shown while nothing is chosen. */
  summary: string;
  /** How many match on all pages, if that is known. */
  total?: number;
  readAll: (signal: AbortSignal) => Promise<T[]>;
}

type Chosen = ReadonlyMap<string, Target>;

const NONE: Chosen = new Map();
const selection = new Store({ scope: '', chosen: NONE });

export function SelectableList<T extends Target>(props: Props<T>): VNode {
  const { scope, items, columns } = props;
  const stored = useStore(selection);
  const chosen = stored.scope === scope ? stored.chosen : NONE;
  const anchor = useRef<string>(undefined);

  function choose(some: T[], isOn: boolean): void {
    const next = new Map(chosen);
    for (const item of some) {
      if (!isOn) next.delete(item.id);
      else if (!next.has(item.id)) next.set(item.id, item);
    }
    selection.set({ scope, chosen: next });
  }

  /** With Shift, from the last one that was clicked to this one. */
  function toggle(item: T, { shiftKey }: MouseEvent): void {
    const [at, from] = [items.indexOf(item), items.findIndex(({ id }) => id === anchor.current)];
    anchor.current = item.id;
    const range = shiftKey && from >= 0 ? items.slice(Math.min(at, from), Math.max(at, from) + 1) : [item];
    choose(range, !chosen.has(item.id));
  }

  const here = items.filter(({ id }) => chosen.has(id)).length;
  const boxes: Column<T> = {
    title: 'Select',
    kind: 'pick',
    head: (
      <label>
        <input
          type="checkbox"
          aria-label="Select this page"
          checked={here === items.length}
          indeterminate={here > 0 && here < items.length}
          onClick={() => choose(items, here < items.length)}
        />
      </label>
    ),
    cell: (item) => (
      <label>
        <input
          type="checkbox"
          aria-label={`Select ${harmless(nameOf(item))}`}
          checked={chosen.has(item.id)}
          onClick={(event) => toggle(item, event)}
        />
      </label>
    ),
  };
  return (
    <>
      <Bar {...props} key={scope} targets={[...chosen.values()]} />
      <List items={items} columns={[boxes, ...columns]} keyOf={({ id }) => id} />
    </>
  );
}

function Bar<T extends Target>({ scope, summary, total, readAll, targets }: Props<T> & { targets: Target[] }): VNode {
  const { run, isBusy, error } = useAction();
  const left = useMemo(() => new AbortController(), []);
  useEffect(() => () => left.abort(), []);
  const replace = (all: Target[]): void => selection.set({ scope, chosen: new Map(all.map((one) => [one.id, one])) });
  const offers = DELIVERY_ACTIONS.map((action) => ({
    action,
    count: targets.length - leftOutOf(action, targets).size,
  })).filter(({ count }) => count > 0);
  const selectAll = total === undefined ? 'Select all that match' : `Select all ${formatCount(total)}`;
  return (
    <>
      <div class={`selection-bar ${targets.length > 0 ? 'active' : ''}`} role="group" aria-label="Selection">
        <div class="actions">
          <span role="status">{targets.length > 0 ? `${formatCount(targets.length)} selected` : summary}</span>
          {total !== targets.length && total !== 1 && (
            <button
              class="button quiet"
              disabled={isBusy}
              onClick={() => run(() => readAll(left.signal).then(replace))}
            >
              {isBusy ? 'Finding them…' : selectAll}
            </button>
          )}
          {targets.length > 0 && (
            <button class="button quiet" onClick={() => replace([])}>
              Select none
            </button>
          )}
        </div>
        <div class="actions">
          {offers.map(({ action, count }, at) => (
            <ActOn
              key={action}
              {...{ action, targets }}
              object={formatCount(count)}
              isPrimary={at === 0 && (action === 'retry' || action === 'replay')}
              onStart={() => replace([])}
            />
          ))}
          {targets.length > 0 && offers.length === 0 && <span class="muted">No action applies to these.</span>}
        </div>
      </div>
      {error && <Notice tone="bad" message={error} />}
    </>
  );
}
