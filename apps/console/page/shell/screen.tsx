import type { VNode } from 'preact';
import type { Status } from '../../../../shared/operations/status/status.js';
import type { Reading } from '../data/use-read.js';
import { Empty } from '../parts/empty.js';
import { Heading } from '../parts/heading.js';
import { DeadLetters } from '../screens/dead-letters.js';
import { Deliveries } from '../screens/deliveries/deliveries.js';
import { Quarantine } from '../screens/deliveries/quarantine.js';
import { DeliveryScreen } from '../screens/delivery/delivery.js';
import { DropScreen } from '../screens/drop/drop.js';
import { Overview } from '../screens/overview/overview.js';
import { TableScreen } from '../screens/table/table.js';
import { Tables } from '../screens/tables.js';
import type { Place } from './location.js';

export function Screen({ place, status }: { place: Place; status: Reading<Status> }): VNode {
  const { query, segments } = place;
  const [section = '', item, tab = 'rows'] = segments;
  const datasets = status.data?.datasets.map(({ name }) => name) ?? [];
  switch (item === undefined ? section : `${section}/*`) {
    case '':
      return <Overview query={query} />;
    case 'deliveries':
      return <Deliveries query={query} datasets={datasets} />;
    case 'quarantine':
      return <Quarantine query={query} datasets={datasets} />;
    case 'deliveries/*':
    case 'quarantine/*':
      return <DeliveryScreen key={item} id={item} section={section} />;
    case 'dead-letters':
      return <DeadLetters status={status.data} />;
    case 'tables':
      return <Tables />;
    case 'tables/*':
      return <TableScreen key={item} name={item} tab={tab} query={query} />;
    case 'drop':
      return <DropScreen query={query} status={status} />;
    default:
      return (
        <>
          <Heading title="Not found" />
          <Empty icon="search" title="There is no such page">
            Go to the <a href="/">overview</a>.
          </Empty>
        </>
      );
  }
}
