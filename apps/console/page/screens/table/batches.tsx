import type { VNode } from 'preact';
import { Empty } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Batches } from '../batch/batch.js';
import type { TabProps } from './table.js';

/** The batch that a link names comes first, and then the oldest. */
export function BatchesTab({ table: { name }, query, work }: TabProps): VNode | null {
  const batches = work?.batches.toSorted((a, b) => Number(b.id === query.batch) - Number(a.id === query.batch));
  const { shown, more } = useFirst(batches ?? [], 5);
  if (!work) return null;
  return shown.length === 0 ? (
    <Empty icon="check" title="No batch is waiting">
      A batch shows here from its first part until it loads.
    </Empty>
  ) : (
    <>
      {shown.map(({ id, part }) => (
        <Batches key={id} dataset={name} part={part} id={id} />
      ))}
      {more}
    </>
  );
}
