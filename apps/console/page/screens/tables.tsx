import type { VNode } from 'preact';
import { formatCount } from '../../../../shared/core/wording.js';
import type { TableSummary } from '../../../../shared/table/read/describe.js';
import { formatSize } from '../data/format.js';
import { useRead } from '../data/hooks.js';
import { tableLink } from '../data/location.js';
import { Heading, List, NoDatasets, type Column } from '../parts/layout.js';
import { Loaded } from '../parts/notice.js';
import { Ago } from '../parts/text.js';

const COLUMNS: Column<TableSummary>[] = [
  {
    title: 'Table',
    kind: 'main',
    cell: ({ name }) => (
      <a class="item-link cover" href={tableLink(name)}>
        {name}
      </a>
    ),
  },
  { title: 'Rows', kind: 'number', cell: ({ rows }) => formatCount(rows) },
  { title: 'Files', kind: 'number minor', cell: ({ files }) => formatCount(files) },
  { title: 'Size', kind: 'number minor', cell: ({ bytes }) => formatSize(bytes) },
  {
    title: 'Last commit',
    kind: 'number',
    cell: ({ committedAt }) => (committedAt ? <Ago at={committedAt} /> : 'never'),
  },
];

export function Tables(): VNode {
  const reading = useRead('tables', {});
  return (
    <>
      <Heading title="Tables" about="One Iceberg table for each dataset." />
      <Loaded reading={reading}>
        {(tables) =>
          tables.length > 0 ? <List items={tables} columns={COLUMNS} keyOf={({ name }) => name} /> : <NoDatasets />
        }
      </Loaded>
    </>
  );
}
