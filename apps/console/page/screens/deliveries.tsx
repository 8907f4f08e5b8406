import type { ComponentChildren, VNode } from 'preact';
import type { Delivery, DeliveryState } from '../../../../shared/core/delivery.js';
import { ruleTitle } from '../../../../shared/core/rule-titles.js';
import { formatCount } from '../../../../shared/core/wording.js';
import type { DeliveryPage } from '../../../../shared/ledger/delivery-lists.js';
import { change } from '../data/client.js';
import { useRead } from '../data/hooks.js';
import { deliveryLink, hereWith, navigate, type Place, type Query } from '../data/location.js';
import { lookOf, STATE_LOOKS } from '../data/states.js';
import { Choice, ConfirmButton, type Option } from '../parts/controls.js';
import { Empty, Heading, List, type Column } from '../parts/layout.js';
import { Loaded } from '../parts/notice.js';
import { Ago, Badge, Text } from '../parts/text.js';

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

export function Deliveries({ query, datasets }: ListProps): VNode {
  const { dataset, date, cursor } = query;
  const reading = useRead('deliveries', { dataset, date, cursor, state: query.state as DeliveryState | undefined });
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
      <Loaded reading={reading}>{(page) => <DeliveryList page={page} query={query} empty={empty} />}</Loaded>
    </>
  );
}

export function Quarantine({ query, datasets }: ListProps): VNode {
  const { dataset, date, rule, cursor } = query;
  const reading = useRead('deliveries', { dataset, date, rule, cursor, state: 'quarantined' });
  const quarantined = reading.data?.deliveries ?? [];
  const ids = quarantined.map(({ id }) => id);
  const broken = [...new Set(quarantined.flatMap(({ rules = [] }) => rules))].sort();
  const options: Option[] = [['', 'Any rule'], ...broken.map((code): Option => [code, ruleTitle(code)])];
  const empty = (
    <Empty icon="check" title="The quarantine is empty">
      A file that breaks its contract waits here, with the reasons.
    </Empty>
  );
  return (
    <>
      <Heading title="Quarantine" about="Files that broke their contract. None of their rows is in a table.">
        {ids.length > 1 && (
          <ConfirmButton
            label={`Retry these ${ids.length}`}
            question={`Retry ${ids.length} files?`}
            act={(reason) => change('resolveQuarantined', { action: 'retry', ids, reason })}
          >
            Each is checked again under its current contract. Those that still break it come back here.
          </ConfirmButton>
        )}
      </Heading>
      <Filters query={query} datasets={datasets}>
        <Choice label="Rule" value={rule} options={options} onChoose={(code) => setFilter({ rule: code })} />
      </Filters>
      <Loaded reading={reading}>{(page) => <DeliveryList page={page} query={query} empty={empty} />}</Loaded>
    </>
  );
}

interface Props extends Pick<Place, 'query'> {
  page: DeliveryPage;
  /** Shown when there is nothing at all. */
  empty: VNode;
}

function DeliveryList({ page: { deliveries, cursor }, query, empty }: Props): VNode {
  const noMatch = (
    <Empty icon="search" title="Nothing matches">
      {cursor ? 'None of the latest files does, but an older one may.' : 'No file fits these filters.'}
    </Empty>
  );
  return (
    <>
      {deliveries.length > 0 && <List items={deliveries} columns={COLUMNS} keyOf={({ id }) => id} />}
      {deliveries.length === 0 && (isFiltered(query) ? noMatch : empty)}
      <div class="actions end">
        {query.cursor && (
          <a class="button" href={hereWith({ cursor: undefined })}>
            Newest
          </a>
        )}
        {cursor && (
          <a class="button" href={hereWith({ cursor })} onClick={() => scrollTo(0, 0)}>
            Older
          </a>
        )}
      </div>
    </>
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

export interface ListProps extends Pick<Place, 'query'> {
  datasets: string[];
}

/** Also clears the cursor, which is valid only for the filter that produced it. */
function setFilter(change: Query): void {
  navigate(hereWith({ ...change, cursor: undefined }));
}

function isFiltered(query: Place['query']): boolean {
  return Object.keys(query).length > 0;
}

function Filters({ query, datasets, children }: ListProps & { children: ComponentChildren }): VNode {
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
