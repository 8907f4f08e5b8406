import type { VNode } from 'preact';
import { formatColumnType, type Field } from '../../../../../shared/core/column-type.js';
import { isLineageColumn } from '../../../../../shared/core/lineage.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { HistoryEntry, TableDescription } from '../../../../../shared/table/read/describe.js';
import { formatSize, formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { tableLink, withQuery, type Place } from '../../data/location.js';
import { Card, Empty, Facts, Heading, List, type Column } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Badge, Text } from '../../parts/text.js';
import { ContractTab } from './contract.js';
import { RowsTab } from './rows.js';

const TABS = [
  { path: 'rows', label: 'Rows', Tab: RowsTab },
  { path: 'schema', label: 'Schema', Tab: SchemaTab },
  { path: 'history', label: 'History', Tab: HistoryTab },
  { path: 'contract', label: 'Contract', Tab: ContractTab },
];

export interface TabProps extends Pick<Place, 'query'> {
  table: TableDescription;
}

const COLUMNS: Column<Field>[] = [
  {
    title: 'Column',
    cell: ({ name, description }) => (
      <>
        <strong>
          <Text>{name}</Text>
        </strong>{' '}
        {isLineageColumn(name) && <span class="tag">lineage</span>}
        {description && <Description text={description} />}
      </>
    ),
  },
  { title: 'Type', cell: ({ type }) => <code>{formatColumnType(type)}</code> },
  { title: 'Required', cell: ({ required }) => (required ? 'Yes' : '–') },
  { title: 'Field id', kind: 'number minor', cell: ({ id }) => id },
];

export function TableScreen({ name, tab, query }: { name: string; tab: string } & Pick<Place, 'query'>): VNode {
  const reading = useRead('table', { name });
  const chosen = TABS.find(({ path }) => path === tab) ?? TABS[0];
  return (
    <>
      <Heading
        title={name}
        parent={{ href: '/tables', label: 'Tables' }}
        about={reading.data && totalsOf(reading.data)}
      >
        <a class="button" href={withQuery('/deliveries', { dataset: name })}>
          Deliveries
        </a>
        <a class="button" href={withQuery('/drop', { dataset: name })}>
          Drop a file
        </a>
      </Heading>
      {reading.data?.description && <Description text={reading.data.description} />}
      <nav class="tabs" aria-label="Views of the table">
        {TABS.map(({ path, label }) => (
          <a key={path} href={tableLink(name, path)} aria-current={path === chosen.path ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <Loaded reading={reading}>{(table) => <chosen.Tab table={table} query={query} />}</Loaded>
    </>
  );
}

function Description({ text }: { text: string }): VNode {
  return (
    <p class="muted description">
      <Text>{text.replace(/\s+/g, ' ')}</Text>
    </p>
  );
}

function totalsOf({ rows, files, bytes, snapshotCount }: TableDescription): string {
  return [plural(rows, 'row'), plural(files, 'data file'), formatSize(bytes), plural(snapshotCount, 'snapshot')].join(
    ' · ',
  );
}

function SchemaTab({ table }: TabProps): VNode {
  return (
    <>
      <List items={table.fields} columns={COLUMNS} keyOf={({ id }) => id} />
      <Card title="Storage">
        <Facts
          of={{
            'Partitioned by': <Text>{table.partitionBy.join(', ') || 'Nothing'}</Text>,
            Key: table.identifiedBy.length > 0 && <Text>{table.identifiedBy.join(', ')}</Text>,
            'Versions kept': table.kept.rule,
            'Unbroken since': table.kept.unbrokenSince && formatTime(table.kept.unbrokenSince),
            Location: <code>{table.location}</code>,
            Metadata: <code>{table.metadataLocation}</code>,
          }}
        />
      </Card>
    </>
  );
}

function HistoryTab({ table: { name, metadataLocation } }: TabProps): VNode {
  const reading = useRead('history', { name }, { version: metadataLocation });
  const columns: Column<HistoryEntry>[] = [
    { title: 'Version', kind: 'main', cell: (entry) => <Version name={name} entry={entry} /> },
    { title: 'Operation', kind: 'minor', cell: ({ operation }) => operation },
    { title: 'Added', kind: 'number', cell: ({ added }) => (added.rows ? `+${formatCount(added.rows)}` : '–') },
    { title: 'Removed', kind: 'number', cell: ({ removed }) => (removed.rows ? `−${formatCount(removed.rows)}` : '–') },
    { title: 'Total rows', kind: 'number minor', cell: ({ total }) => formatCount(total.rows) },
    { title: 'Snapshot', kind: 'number minor', cell: ({ snapshotId }) => <code>{snapshotId}</code> },
  ];
  return (
    <Loaded reading={reading}>
      {(entries) =>
        entries.length > 0 ? (
          <List items={entries} columns={columns} keyOf={({ snapshotId }) => snapshotId} />
        ) : (
          <Empty icon="clock" title="No versions yet">
            The first file to be loaded makes the first one.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Version({ name, entry }: { name: string; entry: HistoryEntry }): VNode {
  return (
    <div class="actions">
      <a class="item-link cover" href={tableLink(name, 'rows', { snapshot: entry.snapshotId })}>
        {formatTime(entry.committedAt)}
      </a>
      {entry.current && <Badge label="Current" tone="good" />}
      {entry.tags.map((tag) => (
        <span key={tag} class="tag">
          <Text>{tag}</Text>
        </span>
      ))}
    </div>
  );
}
