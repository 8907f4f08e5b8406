import type { ComponentChildren, VNode } from 'preact';
import { hereWith, navigate, type Place, type Query } from '../../data/location.js';
import { Choice, type Option } from '../../parts/controls.js';
import { Icon } from '../../parts/icon.js';
import { SearchBox } from '../../parts/search-box.js';
import { Text } from '../../parts/text.js';

export interface ListProps extends Pick<Place, 'query'> {
  datasets: string[];
}

const ORDERS: Option[] = [
  ['', 'Latest arrival'],
  ['business_date', 'Latest business date'],
];

/** Also clears the cursor, which is valid only for the filter that produced it. */
export function setFilter(change: Query, { replace = false } = {}): void {
  navigate(hereWith({ ...change, cursor: undefined }), { replace });
}

export function isFiltered(query: Place['query']): boolean {
  return Object.keys(query).length > 0;
}

export function Filters({ query, datasets, children }: ListProps & { children: ComponentChildren }): VNode {
  const options: Option[] = [['', 'All datasets'], ...datasets.map((name): Option => [name, name])];
  return (
    <div class="filters wide">
      <SearchBox
        label="File name"
        placeholder="Any part of it, or an id"
        value={query.search}
        // One step back undoes the whole search, and not its last letters.
        onSearch={(search) => setFilter({ search, key: undefined }, { replace: query.search !== undefined })}
      />
      <Choice
        label="Dataset"
        value={query.dataset}
        options={options}
        onChoose={(dataset) => setFilter({ dataset, order: dataset && query.order })}
      />
      {children}
      <label class="field">
        Business date
        <input
          type="date"
          value={query.date ?? ''}
          onChange={(event) => setFilter({ date: event.currentTarget.value })}
        />
      </label>
      {query.dataset && !query.date && !query.key && (
        <Choice label="Order" value={query.order} options={ORDERS} onChoose={(order) => setFilter({ order })} />
      )}
      {query.key && (
        <a class="chip" href={hereWith({ key: undefined, cursor: undefined })} title="Remove this filter">
          <Text>{`Key: ${query.key}`}</Text>
          <Icon name="cross" />
        </a>
      )}
      {isFiltered(query) && (
        <a class="button quiet" href={location.pathname}>
          Clear
        </a>
      )}
    </div>
  );
}
