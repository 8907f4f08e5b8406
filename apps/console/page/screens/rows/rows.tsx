import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { plural } from '../../../../../shared/core/wording.js';
import type { TableDescription } from '../../../../../shared/table/read/describe.js';
import type { RowPage } from '../../../table-api.js';
import { formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { hereWith, navigate, tableLink, type Place, type Query } from '../../data/location.js';
import { Choice, type Option } from '../../parts/controls.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { ColumnChooser } from './columns.js';
import { RowGrid } from './grid.js';
import { Pager } from './pager.js';

/** Unless others are chosen. A browser takes seconds to lay out a page of a thousand columns. */
const FIRST_COLUMNS = 100;

export function RowsTab({ table, query }: { table: TableDescription } & Pick<Place, 'query'>): VNode {
  const { name, metadataLocation } = table;
  const { snapshot, where, columns } = query;
  const schema = query.schema === undefined ? undefined : Number(query.schema);
  const input = { name, snapshot, schema, where, columns, offset: Number(query.offset ?? 0), width: FIRST_COLUMNS };
  const reading = useRead('rows', input, { version: snapshot ?? metadataLocation });
  // The last page stays while the next one loads, and so does the place that it was scrolled to.
  const last = useRef<{ page: RowPage; where?: string } | undefined>(undefined);
  if (reading.data) last.current = { page: reading.data, where };
  const sideways = useRef(0);
  const hasFailed = reading.error !== undefined && !reading.data;
  return (
    <>
      <div class="filters row-filters">
        <Versions table={table} chosen={snapshot} />
        <Where key={where} applied={where} />
        <ColumnChooser page={last.current?.page} showsSource={query.source !== 'off'} />
      </div>
      {snapshot && snapshot !== String(table.snapshotId) && !hasFailed && (
        <Notice tone="busy" message="The table has a newer version. These rows stay as they were while you page.">
          <a class="button" href={hereWith({ snapshot: undefined, schema: undefined, offset: undefined })}>
            Show the current version
          </a>
        </Notice>
      )}
      {hasFailed ? (
        <Notice tone="bad" title="These rows cannot be shown" message={reading.error}>
          <button class="button" onClick={reading.reload}>
            Try again
          </button>
          <a class="button" href={tableLink(name)}>
            Show all rows
          </a>
        </Notice>
      ) : (
        <Loaded reading={{ ...reading, data: last.current }}>
          {({ page, where: filter }) => {
            const pinned = { name, snapshot: page.snapshotId?.toString(), schema: page.schemaId, where: filter };
            return (
              <section class="card" aria-label="Rows" aria-busy={!reading.data}>
                <RowGrid page={page} pinned={pinned} showsSource={query.source !== 'off'} sideways={sideways} />
                <Pager page={page} pinned={pinned} />
              </section>
            );
          }}
        </Loaded>
      )}
    </>
  );
}

function Versions({ table: { name, metadataLocation }, chosen }: { table: TableDescription; chosen?: string }): VNode {
  const history = useRead('history', { name }, { version: metadataLocation });
  const versions = (history.data ?? [])
    .filter(({ intermediate }) => !intermediate)
    .map(({ snapshotId, committedAt, total }): Option => [
      String(snapshotId),
      `${formatTime(committedAt)} · ${plural(total.rows, 'row')}`,
    ]);
  return (
    <Choice
      label="Version"
      value={chosen}
      options={[['', 'Current'], ...versions]}
      onChoose={(snapshot) => show({ snapshot, schema: undefined })}
    />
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
          spellcheck={false}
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
