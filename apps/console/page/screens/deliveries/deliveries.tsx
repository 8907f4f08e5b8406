import type { VNode } from 'preact';
import type { DeliveryState } from '../../../../../shared/core/delivery.js';
import { STATE_LOOKS } from '../../data/states.js';
import { useRead } from '../../data/use-read.js';
import { Choice, type Option } from '../../parts/choice.js';
import { Empty } from '../../parts/empty.js';
import { Heading } from '../../parts/heading.js';
import { Loaded } from '../../parts/loaded.js';
import { DeliveryList } from './delivery-list.js';
import { Filters, setFilter, type ListProps } from './filters.js';

const STATES: Option[] = [
  ['', 'Any state'],
  ...Object.entries(STATE_LOOKS).map(([state, { label }]): Option => [state, label]),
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
