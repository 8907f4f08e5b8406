import type { VNode } from 'preact';
import { formatColumnType, type Field } from '../../../../../shared/core/column-type.js';
import { HOUR_MS } from '../../../../../shared/core/durations.js';
import { isLineageColumn } from '../../../../../shared/core/lineage.js';
import { plural } from '../../../../../shared/core/wording.js';
import { Card } from '../../parts/card.js';
import { Facts } from '../../parts/facts.js';
import { List, type Column } from '../../parts/list.js';
import { Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

const COLUMNS: Column<Field>[] = [
  {
    title: 'Column',
    cell: ({ name }) => (
      <>
        <strong>
          <Text>{name}</Text>
        </strong>{' '}
        {isLineageColumn(name) && <span class="tag">lineage</span>}
      </>
    ),
  },
  { title: 'Type', cell: ({ type }) => <code>{formatColumnType(type)}</code> },
  { title: 'Required', cell: ({ required }) => (required ? 'Yes' : '–') },
  { title: 'Field id', kind: 'number minor', cell: ({ id }) => id },
];

export function SchemaTab({ table }: TabProps): VNode {
  const hours = Math.round(table.retentionMs / HOUR_MS);
  return (
    <>
      <List items={table.fields} columns={COLUMNS} keyOf={({ id }) => id} />
      <Card title="Storage">
        <Facts
          of={{
            'Partitioned by': <Text>{table.partitionBy.join(', ') || 'Nothing'}</Text>,
            Key: table.identifiedBy.length > 0 && <Text>{table.identifiedBy.join(', ')}</Text>,
            'Versions kept': hours < 48 ? plural(hours, 'hour') : plural(Math.round(hours / 24), 'day'),
            Location: <code>{table.location}</code>,
            Metadata: <code>{table.metadataLocation}</code>,
          }}
        />
      </Card>
    </>
  );
}
