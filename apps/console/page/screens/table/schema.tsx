import type { VNode } from 'preact';
import { formatColumnType, type Field } from '../../../../../shared/core/column-type.js';
import { isLineageColumn } from '../../../../../shared/core/lineage.js';
import { formatTime } from '../../data/format.js';
import { Card, Facts, List, type Column } from '../../parts/layout.js';
import { Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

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
  {
    title: 'Type',
    kind: 'main',
    cell: ({ type, required }) => (
      <>
        <code>
          <Text>{formatColumnType(type)}</Text>
        </code>{' '}
        {required && <span class="tag">required</span>}
      </>
    ),
  },
  { title: 'Field id', kind: 'number minor', cell: ({ id }) => id },
];

export function SchemaTab({ table }: TabProps): VNode {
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

export function Description({ text }: { text: string }): VNode {
  return (
    <p class="muted description">
      <Text>{text.replace(/\s+/g, ' ')}</Text>
    </p>
  );
}
