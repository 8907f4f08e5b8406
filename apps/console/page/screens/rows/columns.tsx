import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isLineageColumn } from '../../../../../shared/core/lineage.js';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { RowPage } from '../../../table-api.js';
import { hereWith, navigate } from '../../data/location.js';
import { Dialog } from '../../parts/controls.js';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';

/** The choice goes in the address, and a server takes only so long a one. */
const MAX_COLUMNS = 1000;

export function ColumnChooser({ page, showsSource }: { page?: RowPage; showsSource: boolean }): VNode {
  const [isOpen, setIsOpen] = useState(false);
  const [shown, all] = [page?.columns, page?.fields].map(
    (columns = []) => columns.filter(({ name }) => !isLineageColumn(name)).length,
  );
  return (
    <>
      <button class="button" disabled={!page} onClick={() => setIsOpen(true)}>
        <Icon name="table" />
        {shown < all ? `${formatCount(shown)} of ${formatCount(all)} columns…` : 'Columns…'}
      </button>
      {isOpen && page && <Columns page={page} showsSource={showsSource} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function Columns({ page, showsSource, onClose }: { page: RowPage; showsSource: boolean; onClose: () => void }): VNode {
  const [chosen, setChosen] = useState(new Set(page.columns.map(({ id }) => id)));
  const [hasSource, setHasSource] = useState(showsSource);
  const [search, setSearch] = useState('');
  const listed = page.fields.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
  function choose(fields: { id: number }[], isChosen: boolean): void {
    const next = new Set(chosen);
    for (const { id } of fields) next[isChosen ? 'add' : 'delete'](id);
    setChosen(next);
  }
  function submit(event: Event): void {
    event.preventDefault();
    navigate(hereWith({ columns: [...chosen].join('.'), source: hasSource ? undefined : 'off' }));
    onClose();
  }
  return (
    <Dialog title="Columns to show" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <div class="where">
          <label class="field">
            Find a column
            <input type="search" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
          </label>
          <button type="button" class="button" onClick={() => choose(listed, true)}>
            All
          </button>
          <button type="button" class="button" onClick={() => choose(listed, false)}>
            None
          </button>
        </div>
        <div class="column-list">
          {listed.map((field) => (
            <label key={field.id} class="check">
              <input
                type="checkbox"
                checked={chosen.has(field.id)}
                onChange={(event) => choose([field], event.currentTarget.checked)}
              />
              <Text>{field.name}</Text>
              <code class="muted clipped" aria-hidden="true">
                <Text>{field.type}</Text>
              </code>
            </label>
          ))}
          {listed.length === 0 && <p class="muted">No column has that in its name.</p>}
        </div>
        <label class="check">
          <input type="checkbox" checked={hasSource} onChange={() => setHasSource(!hasSource)} />
          Show each row's source file
        </label>
        {chosen.size > MAX_COLUMNS && <p class="fault">Choose at most {formatCount(MAX_COLUMNS)} columns.</p>}
        <div class="actions end">
          <button type="button" class="button" onClick={onClose}>
            Cancel
          </button>
          <button class="button primary" disabled={chosen.size === 0 || chosen.size > MAX_COLUMNS}>
            Show
          </button>
        </div>
      </form>
    </Dialog>
  );
}
