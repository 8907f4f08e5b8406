import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../../../shared/core/wording.js';
import { formatTime } from '../../data/format.js';
import type { Query } from '../../data/links.js';
import { useRead } from '../../data/use-read.js';
import { Choice, type Option } from '../../parts/choice.js';
import { Empty } from '../../parts/empty.js';
import { Loaded } from '../../parts/loaded.js';
import { hereWith, navigate } from '../../shell/location.js';
import { RowGrid } from './row-grid.js';
import type { TabProps } from './table.js';

export function RowsTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const { snapshot, where } = query;
  const lineage = query.lineage === 'on' ? 'on' : undefined;
  const offset = Number(query.offset ?? 0);
  const rows = useRead('rows', { name, snapshot, where, lineage, offset }, { version: snapshot ?? metadataLocation });
  const history = useRead('history', { name }, { version: metadataLocation });
  const versions = (history.data ?? []).map(({ snapshotId, committedAt, total }): Option => [
    String(snapshotId),
    `${formatTime(committedAt)} · ${plural(total.rows, 'row')}`,
  ]);
  return (
    <>
      <div class="filters">
        <Choice
          label="Version"
          value={snapshot}
          options={[['', 'Current'], ...versions]}
          onChoose={(id) => show({ snapshot: id })}
        />
        <Where key={where} applied={where} />
        <label class="check">
          <input
            type="checkbox"
            checked={lineage === 'on'}
            onChange={() => show({ lineage: lineage ? undefined : 'on' })}
          />
          Show each row's source
        </label>
      </div>
      <Loaded reading={rows}>
        {(page) =>
          page.rows.length > 0 ? (
            <RowGrid page={page} />
          ) : (
            <Empty icon="table" title="No rows">
              {where ? 'No row of this version passes the filter.' : 'This version of the table is empty.'}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Where({ applied = '' }: { applied?: string }): VNode {
  const [where, setWhere] = useState(applied);
  function submit(event: Event): void {
    event.preventDefault();
    show({ where: where.trim() });
  }
  return (
    <form class="where" onSubmit={submit}>
      <label class="field">
        Where
        <input
          placeholder="amount > 100 AND status = 'paid'"
          value={where}
          onInput={(event) => setWhere(event.currentTarget.value)}
        />
      </label>
      <button class="button">Filter</button>
    </form>
  );
}

function show(change: Query): void {
  navigate(hereWith({ ...change, offset: undefined }));
}
