import type { VNode } from 'preact';
import { formatCount, plural } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import type { TableSummary } from '../../../../shared/table/read/describe.js';
import { formatSize } from '../data/format.js';
import { useRead } from '../data/hooks.js';
import { tableLink } from '../data/location.js';
import { Heading, List, NoDatasets, type Column } from '../parts/layout.js';
import { Loaded } from '../parts/notice.js';
import { Ago, Badge } from '../parts/text.js';
import { REBUILD_LOOKS } from './table/rebuild.js';
import { workOf, type Work } from './table/work.js';

const FIGURES: Column<TableSummary>[] = [
  { title: 'Rows', kind: 'number', cell: ({ rows }) => formatCount(rows) },
  { title: 'Files', kind: 'number minor', cell: ({ files }) => formatCount(files) },
  { title: 'Size', kind: 'number minor', cell: ({ bytes }) => formatSize(bytes) },
  {
    title: 'Last commit',
    kind: 'number',
    cell: ({ committedAt }) => (committedAt ? <Ago at={committedAt} /> : 'never'),
  },
];

export function Tables({ status }: { status?: Status }): VNode {
  const reading = useRead('tables', {});
  const columns: Column<TableSummary>[] = [
    { title: 'Table', kind: 'main', cell: ({ name }) => <Name name={name} work={status && workOf(status, name)} /> },
    ...FIGURES,
  ];
  return (
    <>
      <Heading title="Tables" about="One Iceberg table for each dataset.">
        <a class="button" href="/onboard">
          Add a dataset
        </a>
      </Heading>
      <Loaded reading={reading}>
        {(tables) =>
          tables.length > 0 ? <List items={tables} columns={columns} keyOf={({ name }) => name} /> : <NoDatasets />
        }
      </Loaded>
    </>
  );
}

function Name({ name, work }: { name: string; work?: Work }): VNode {
  const { stalls = [], batches = [], rebuild, isRetired } = work ?? {};
  return (
    <div class="actions">
      <a class="item-link cover" href={tableLink(name)}>
        {name}
      </a>
      {stalls.length > 0 && <Badge label="Stalled" tone="bad" />}
      {rebuild && <Badge {...REBUILD_LOOKS[rebuild.state]} />}
      {batches.length > 0 && <Badge label={`${plural(batches.length, 'batch', 'batches')} waiting`} tone="busy" />}
      {isRetired && <Badge label="Retired" tone="plain" />}
    </div>
  );
}
