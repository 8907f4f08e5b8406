import type { VNode } from 'preact';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { HistoryEntry } from '../../../../../shared/table/read/describe.js';
import { formatTime } from '../../data/format.js';
import { tableLink } from '../../data/links.js';
import { useRead } from '../../data/use-read.js';
import { Badge } from '../../parts/badge.js';
import { Empty } from '../../parts/empty.js';
import { List, type Column } from '../../parts/list.js';
import { Loaded } from '../../parts/loaded.js';
import { Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

export function HistoryTab({ table: { name, metadataLocation } }: TabProps): VNode {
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
