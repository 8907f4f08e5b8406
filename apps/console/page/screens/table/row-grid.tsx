import type { VNode } from 'preact';
import { DELIVERY_ID } from '../../../../../shared/core/lineage.js';
import type { PrintedValue } from '../../../../../shared/core/value-text.js';
import { formatCount, shortId } from '../../../../../shared/core/wording.js';
import type { RowPage } from '../../../api.js';
import { deliveryLink } from '../../data/links.js';
import { Text } from '../../parts/text.js';
import { hereWith } from '../../shell/location.js';

const NUMERIC = /^(int|long|float|double|decimal)/;

export function RowGrid({ page: { columns, rows, offset, previous, next } }: { page: RowPage }): VNode {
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

function Cell({ column, value }: { column: string; value: PrintedValue }): VNode {
  if (value === null) return <i class="muted">null</i>;
  const text = String(value);
  return column === DELIVERY_ID ? <a href={deliveryLink({ id: text })}>{shortId(text)}</a> : <Text>{text}</Text>;
}
