import type { VNode } from 'preact';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { RowPage } from '../../../table-api.js';
import { useRead } from '../../data/hooks.js';
import { hereWith, navigate } from '../../data/location.js';
import { Notice } from '../../parts/notice.js';
import type { Pinned } from './grid.js';

const TOO_SLOW =
  'The filter ran out of time before the end of the table. Add a condition on a partition column, or use "lakegate sql".';

/** Every link names the page's version, so that a commit cannot make paging skip or repeat a row. */
export function Pager({ page, pinned }: { page: RowPage; pinned: Pinned }): VNode {
  const { rows, offset, previous, next, isCut } = page;
  const { data: tally } = useRead('rowCount', pinned, { version: 0 });
  const linkTo = (row: number): string =>
    hereWith({ snapshot: pinned.snapshot, schema: pinned.schema, offset: row || undefined });
  const last = tally && !tally.more && next ? Math.max(next, tally.count - rows.length) : undefined;
  const range = rows.length > 0 ? `Rows ${formatCount(offset + 1)} to ${formatCount(offset + rows.length)}` : 'No rows';
  const total =
    tally && `${tally.more ? 'at least ' : ''}${formatCount(tally.count)}${pinned.where ? ' that match' : ''}`;
  function jump(event: SubmitEvent): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    navigate(linkTo(Number(new FormData(form).get('row')) - 1));
    form.reset();
  }
  const step = (label: string, row: number | undefined): VNode =>
    row === undefined ? (
      <button class="button" disabled>
        {label}
      </button>
    ) : (
      <a class="button" href={linkTo(row)}>
        {label}
      </a>
    );
  return (
    <>
      {isCut && <Notice tone="warn" message={TOO_SLOW} />}
      <footer class="actions">
        <span class="muted" role="status">
          {range}
          {tally && tally.count > 0 && ` of ${total}`}
        </span>
        {(previous ?? next) !== undefined && (
          <>
            <form class="field jump" onSubmit={jump}>
              <input name="row" type="number" min={1} required placeholder="Go to row" aria-label="Go to row" />
            </form>
            <div class="actions">
              {step('First', previous === undefined ? undefined : 0)}
              {step('Previous', previous)}
              {step('Next', next)}
              {step('Last', last)}
            </div>
          </>
        )}
      </footer>
    </>
  );
}
