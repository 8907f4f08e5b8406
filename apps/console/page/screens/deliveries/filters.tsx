import type { ComponentChildren, VNode } from 'preact';
import type { Query } from '../../data/links.js';
import { Choice, type Option } from '../../parts/choice.js';
import { hereWith, navigate, type Place } from '../../shell/location.js';

export interface ListProps extends Pick<Place, 'query'> {
  datasets: string[];
}

/** A cursor belongs to the filter that gave it. */
export function setFilter(change: Query): void {
  navigate(hereWith({ ...change, cursor: undefined }));
}

export function isFiltered(query: Place['query']): boolean {
  return Object.keys(query).length > 0;
}

export function Filters({ query, datasets, children }: ListProps & { children: ComponentChildren }): VNode {
  const options: Option[] = [['', 'All datasets'], ...datasets.map((name): Option => [name, name])];
  return (
    <div class="filters">
      <Choice label="Dataset" value={query.dataset} options={options} onChoose={(dataset) => setFilter({ dataset })} />
      {children}
      <label class="field">
        Business date
        <input
          type="date"
          value={query.date ?? ''}
          onChange={(event) => setFilter({ date: event.currentTarget.value })}
        />
      </label>
      {isFiltered(query) && (
        <a class="button quiet" href={location.pathname}>
          Clear
        </a>
      )}
    </div>
  );
}
