import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Delivery, DeliveryState } from '../../../../../shared/core/delivery.js';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import {
  readAllMatches,
  useDeliveryList,
  useRuleTally,
  type DeliveryList,
  type Filter,
} from '../../data/deliveries.js';
import { deliveryLink, hereWith, type Place } from '../../data/location.js';
import { lookOf, STATE_LOOKS } from '../../data/states.js';
import { Choice, type Option } from '../../parts/controls.js';
import { Empty, Heading, type Column } from '../../parts/layout.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { SelectableList } from '../../parts/selection.js';
import { Ago, Badge, Text } from '../../parts/text.js';
import { Filters, isFiltered, setFilter, type ListProps } from './filters.js';

const STATES: Option[] = [
  ['', 'Any state'],
  ...Object.entries(STATE_LOOKS).map(([state, { label }]): Option => [state, label]),
];

const COLUMNS: Column<Delivery>[] = [
  { title: 'File', kind: 'main', cell: (delivery) => <FileCell delivery={delivery} /> },
  { title: 'State', cell: (delivery) => <Badge {...lookOf(delivery)} /> },
  { title: 'Business date', kind: 'minor', cell: ({ businessDate }) => businessDate ?? '–' },
  {
    title: 'Loaded',
    kind: 'number minor',
    cell: ({ state, rows }) => (rows && state === 'loaded' ? formatCount(rows.accepted) : '–'),
  },
  { title: 'Rejected', kind: 'number minor', cell: ({ rows }) => (rows ? formatCount(rows.rejected) : '–') },
  { title: 'Arrived', kind: 'number minor', cell: ({ eventTime }) => <Ago at={eventTime} /> },
];

/** While every row is quarantined, these say the same in each. */
const QUARANTINE_COLUMNS = COLUMNS.filter(({ title }) => title !== 'State' && title !== 'Loaded');

const NO_MATCH = (
  <Empty icon="search" title="Nothing matches">
    No file fits these filters, however old.
  </Empty>
);

export function Deliveries({ query, datasets }: ListProps): VNode {
  const filter = { ...filterOf(query), state: query.state as DeliveryState | undefined };
  const empty = (
    <Empty icon="inbox" title="No file has arrived yet">
      Each file that lands in the raw zone appears here. <a href="/drop">Drop one</a> to try it.
    </Empty>
  );
  return (
    <>
      <Heading title="Deliveries" about="Every file that arrived, and what became of it." />
      <Filters query={query} datasets={datasets}>
        <Choice label="State" value={query.state} options={STATES} onChoose={(state) => setFilter({ state })} />
      </Filters>
      <Matches filter={filter} query={query} empty={empty} />
    </>
  );
}

export function Quarantine({ query, datasets, status }: ListProps & { status?: Status }): VNode {
  const { dataset, date, search, key, rule } = query;
  const tally = useRuleTally({ dataset, date, search, key }, status?.quarantined.count);
  const counts = { ...(rule && { [rule]: 0 }), ...tally?.rules };
  const options = Object.entries(counts)
    .sort(([, a], [, b]) => b - a)
    .map(([code, count]): Option => [code, tally ? `${ruleTitle(code)} (${formatCount(count)})` : ruleTitle(code)]);
  const empty = (
    <Empty icon="check" title="The quarantine is empty">
      A file that breaks its contract waits here, with the reasons.
    </Empty>
  );
  return (
    <>
      <Heading title="Quarantine" about="Files that broke their contract. None of their rows is in a table." />
      <Filters query={query} datasets={datasets}>
        <Choice
          label="Rule"
          value={rule}
          options={[['', 'Any rule'], ...options]}
          onChoose={(code) => setFilter({ rule: code })}
        />
      </Filters>
      <Matches
        filter={{ ...filterOf(query), state: 'quarantined' }}
        query={query}
        empty={empty}
        counted={rule ? tally?.rules[rule] : tally?.files}
      />
    </>
  );
}

function filterOf({ dataset, date, search, key, rule, order }: Place['query']): Filter {
  return { dataset, date, search, key, rule, order: order === 'business_date' ? order : 'arrival' };
}

interface MatchesProps extends Pick<Place, 'query'> {
  filter: Filter;
  /** Shown when there is nothing at all. */
  empty: VNode;
  /** How many match on all pages, where they are counted. */
  counted?: number;
}

function Matches({ filter, query, empty, counted }: MatchesProps): VNode {
  const reading = useDeliveryList(filter, query.cursor);
  // A key that no file has may be part of a name.
  const isUnknownKey = !!filter.key && !filter.search && reading.data?.deliveries.length === 0;
  useEffect(() => {
    if (isUnknownKey) setFilter({ search: filter.key, key: undefined }, { replace: true });
  }, [isUnknownKey]);
  return (
    <Loaded reading={reading}>
      {(list) => (
        <>
          {list.deliveries.length > 0 && <Rows {...{ list, filter, query, counted }} />}
          {list.deliveries.length === 0 && !list.isSearching && !isUnknownKey && (isFiltered(query) ? NO_MATCH : empty)}
          <Foot list={list} query={query} onSearchAgain={reading.searchAgain} />
        </>
      )}
    </Loaded>
  );
}

function Rows({ list, filter, query, counted }: Omit<MatchesProps, 'empty'> & { list: DeliveryList }): VNode {
  const { deliveries, cursor } = list;
  const total = cursor === undefined && query.cursor === undefined ? deliveries.length : counted;
  const scope = total === undefined ? ' on this page' : total > deliveries.length ? ` of ${formatCount(total)}` : '';
  const isQuarantine = filter.state === 'quarantined' && deliveries.every(({ state }) => state === filter.state);
  return (
    <SelectableList
      scope={JSON.stringify(filter)}
      items={deliveries}
      columns={isQuarantine ? QUARANTINE_COLUMNS : COLUMNS}
      summary={plural(deliveries.length, 'file') + scope}
      total={total}
      readAll={(signal) => readAllMatches(filter, signal)}
    />
  );
}

interface FootProps extends Pick<Place, 'query'> {
  list: DeliveryList;
  onSearchAgain: () => void;
}

function Foot({ list: { deliveries, cursor, isSearching, passedOver }, query, onSearchAgain }: FootProps): VNode {
  if (isSearching) {
    const message = `${formatCount(passedOver + deliveries.length)} have been looked at so far.`;
    return <Notice tone="busy" title="Searching older files…" message={message} />;
  }
  return (
    <div class="actions end">
      {passedOver > 0 && (
        <>
          <span class="muted">After a search this long, new files are not added by themselves.</span>
          <button class="button" onClick={onSearchAgain}>
            Search again
          </button>
        </>
      )}
      {query.cursor && (
        <a class="button" href={hereWith({ cursor: undefined })} data-scroll="0">
          Newest
        </a>
      )}
      {cursor && (
        <a class="button" href={hereWith({ cursor })} data-scroll="0">
          Older
        </a>
      )}
    </div>
  );
}

function FileCell({ delivery }: { delivery: Delivery }): VNode {
  return (
    <>
      <a class="item-link cover" href={deliveryLink(delivery)}>
        <Text>{delivery.key}</Text>
      </a>
      {delivery.reason && (
        <p class="muted brief">
          <Text>{delivery.reason.message}</Text>
        </p>
      )}
    </>
  );
}
