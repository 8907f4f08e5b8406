import type { VNode } from 'preact';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { DeliveryPage } from '../../../../../shared/ledger/delivery-lists.js';
import { deliveryLink } from '../../data/links.js';
import { STATE_LOOKS } from '../../data/states.js';
import { Ago } from '../../parts/ago.js';
import { Badge } from '../../parts/badge.js';
import { Empty } from '../../parts/empty.js';
import { List, type Column } from '../../parts/list.js';
import { Text } from '../../parts/text.js';
import { hereWith, type Place } from '../../shell/location.js';
import { isFiltered } from './filters.js';

const COLUMNS: Column<Delivery>[] = [
  { title: 'File', kind: 'main', cell: (delivery) => <FileCell delivery={delivery} /> },
  { title: 'State', cell: ({ state }) => <Badge {...STATE_LOOKS[state]} /> },
  { title: 'Business date', kind: 'minor', cell: ({ businessDate }) => businessDate ?? '–' },
  { title: 'Rows', kind: 'number minor', cell: ({ rows }) => (rows ? formatCount(rows.read) : '–') },
  { title: 'Arrived', kind: 'number minor', cell: ({ eventTime }) => <Ago at={eventTime} /> },
];

interface Props extends Pick<Place, 'query'> {
  page: DeliveryPage;
  /** Shown when there is nothing at all. */
  empty: VNode;
}

export function DeliveryList({ page: { deliveries, cursor }, query, empty }: Props): VNode {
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
