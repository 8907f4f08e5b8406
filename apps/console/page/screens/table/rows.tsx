import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DELIVERY_ID } from '../../../../../shared/core/lineage.js';
import type { PrintedLeaf } from '../../../../../shared/core/value-text.js';
import { formatCount, plural, shortId } from '../../../../../shared/core/wording.js';
import type { RowPage } from '../../../table-api.js';
import { formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { deliveryLink, hereWith, navigate, type Query } from '../../data/location.js';
import { Choice, type Option } from '../../parts/controls.js';
import { Empty } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

const NUMERIC = /^(int|long|float|double|decimal)/;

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

function RowGrid({ page: { columns, rows, offset, previous, next } }: { page: RowPage }): VNode {
  const kinds = columns.map(({ type }) => (NUMERIC.test(type) ? 'number' : undefined));
  return (
    <section class="card" aria-label="Rows">
      <div class="scroll rows" tabIndex={0}>
        <table class="grid">
          <thead>
            <tr>
              {columns.map(({ name, type }, at) => (
                <th key={name} class={kinds[at]} scope="col">
                  <Text>{name}</Text>
                  <small>{type}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                {row.map((value, at) => (
                  <td key={at} class={kinds[at]}>
                    <Cell column={columns[at].name} value={value} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <footer class="actions">
        <span class="muted">
          Rows {formatCount(offset + 1)} to {formatCount(offset + rows.length)}
        </span>
        {previous !== undefined && (
          <a class="button" href={hereWith({ offset: previous })}>
            Previous
          </a>
        )}
        {next !== undefined && (
          <a class="button" href={hereWith({ offset: next })}>
            Next
          </a>
        )}
      </footer>
    </section>
  );
}

function Cell({ column, value }: { column: string; value: PrintedLeaf }): VNode {
  if (value === null) return <i class="muted">null</i>;
  const text = String(value);
  return column === DELIVERY_ID ? <a href={deliveryLink({ id: text })}>{shortId(text)}</a> : <Text>{text}</Text>;
}
