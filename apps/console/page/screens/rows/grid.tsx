import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { PrintedLeaf } from '../../../../../shared/core/value-text.js';
import { formatCount, harmless } from '../../../../../shared/core/wording.js';
import type { RowPage, RowSource, TableInput } from '../../../table-api.js';
import { deliveryLink } from '../../data/location.js';
import { Text } from '../../parts/text.js';
import { alignmentOf, ColumnHeads, Value } from '../../parts/values.js';
import { RowDialog } from './row.js';

/** The version, columns and filter that a page was read with. */
export type Pinned = TableInput<'rowCount'>;

interface Props {
  page: RowPage;
  pinned: Pinned;
  showsSource: boolean;
  /** How far it is scrolled to the right. That outlives the grid, which a mistake in the filter takes away. */
  sideways: { current: number };
}

/** As many characters as `.clipped` shows. */
const CELL_WIDTH = 40;

export function RowGrid({ page, pinned, showsSource, sideways }: Props): VNode {
  const { columns, rows, sources, offset } = page;
  const [opened, setOpened] = useState<TableInput<'row'> & { column?: string }>();
  const open = (index: number, column?: string): void => setOpened({ ...pinned, offset: offset + index, column });
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current!.scrollTo(sideways.current, 0), [offset, pinned.where]);
  return (
    <>
      <div
        ref={frame}
        class="scroll rows"
        tabIndex={0}
        onScroll={({ currentTarget }) => rows.length > 0 && (sideways.current = currentTarget.scrollLeft)}
      >
        <table class="grid">
          <thead>
            <tr>
              <th class="row-number" scope="col" aria-label="Row" />
              {showsSource && (
                <th class="source" scope="col">
                  Source<small>file and line</small>
                </th>
              )}
              <ColumnHeads columns={columns} />
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                <th class="row-number" scope="row">
                  <button aria-label={`Open row ${formatCount(offset + index + 1)}`} onClick={() => open(index)}>
                    {formatCount(offset + index + 1)}
                  </button>
                </th>
                {showsSource && <Source source={sources[index]} />}
                {row.map((value, at) => (
                  <td key={at} class={alignmentOf(columns[at])}>
                    <Cell value={value} type={columns[at].type} onOpen={() => open(index, columns[at].name)} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && <p class="no-rows muted">{whyEmpty(page, pinned)}</p>}
      {opened && <RowDialog {...opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}

function whyEmpty({ offset, isCut }: RowPage, { where }: Pinned): string {
  if (isCut) return 'No row was found in the time that a page may take.';
  if (offset > 0) return `There is no row ${formatCount(offset + 1)}.`;
  return where ? 'No row of this version passes the filter.' : 'This version of the table is empty.';
}

function Source({ source: { delivery, key, line } }: { source: RowSource }): VNode {
  return (
    <th class="source">
      <a class="clipped" href={deliveryLink({ id: delivery })} title={harmless(key)}>
        <Text>{key.slice(key.lastIndexOf('/') + 1)}</Text>
      </a>
      <span class="muted">:{line}</span>
    </th>
  );
}

function Cell({ value, type, onOpen }: { value: PrintedLeaf; type: string; onOpen: () => void }): VNode {
  const isWhole = typeof value !== 'string' || (harmless(value).length <= CELL_WIDTH && !type.includes('<'));
  if (isWhole) return <Value value={value} />;
  return (
    <button class="clipped opens" title="Show the whole value" onClick={onOpen}>
      <Text>{value}</Text>
    </button>
  );
}
