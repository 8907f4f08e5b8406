// A table's values, in a grid or at their full length.
import type { VNode } from 'preact';
import type { PrintedLeaf } from '../../../../shared/core/value-text.js';
import { clip, formatCount, harmless } from '../../../../shared/core/wording.js';
import type { GridColumn } from '../../table-api.js';
import { Text } from './text.js';

const TYPE_LENGTH = 40;

export function alignmentOf({ type }: GridColumn): 'number' | undefined {
  return /^(int|long|float|double|decimal)/.test(type) ? 'number' : undefined;
}

export function ColumnHeads({ columns }: { columns: GridColumn[] }): VNode {
  return (
    <>
      {columns.map((column) => (
        <th key={column.name} class={alignmentOf(column)} scope="col">
          <Text>{column.name}</Text>
          <small title={harmless(column.type)}>
            <Text>{clip(column.type, TYPE_LENGTH)}</Text>
          </small>
        </th>
      ))}
    </>
  );
}

export function Value({ value }: { value: PrintedLeaf }): VNode {
  return value === null ? <i class="muted">null</i> : <Text>{String(value)}</Text>;
}

/** Rows gained or lost. */
export function Delta({ count }: { count: number }): VNode | null {
  if (count === 0) return null;
  const [sign, tone] = count > 0 ? ['+', 'good'] : ['−', 'bad'];
  return <span class={`delta ${tone}`}>{sign + formatCount(Math.abs(count))}</span>;
}

/** Its line breaks are kept, and every other control is spelt out. */
export function LongText({ text }: { text: string }): VNode {
  return (
    <pre class="long-text" dir="ltr" tabIndex={0}>
      {text.split(/\r?\n/).map(harmless).join('\n')}
    </pre>
  );
}
