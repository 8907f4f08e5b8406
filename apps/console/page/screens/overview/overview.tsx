import type { VNode } from 'preact';
import { messageCount } from '../../../../../shared/core/ports/queues.js';
import { plural } from '../../../../../shared/core/wording.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import { formatClock } from '../../data/format.js';
import { useRead } from '../../data/use-read.js';
import { NoDatasets } from '../../parts/empty.js';
import { Heading } from '../../parts/heading.js';
import { Loaded } from '../../parts/loaded.js';
import type { Place } from '../../shell/location.js';
import { AttentionList } from './attention.js';
import { Calendar } from './calendar.js';

export function Overview({ query }: Pick<Place, 'query'>): VNode {
  const days = Number(query.days ?? (matchMedia('(width < 800px)').matches ? 7 : 14));
  const status = useRead('status', { days, to: query.to });
  return (
    <>
      <Heading title="Overview" about={status.data ? summaryOf(status.data) : 'Reading the ledger…'} />
      <Loaded reading={status}>
        {(found) => (
          <>
            {found.attention.length + found.datasets.length > 0 && <AttentionList items={found.attention} />}
            {found.datasets.length > 0 ? <Calendar status={found} isLatest={!query.to} /> : <NoDatasets />}
          </>
        )}
      </Loaded>
    </>
  );
}

function summaryOf({ at, datasets, queues: { ingest, wakeUp } }: Status): string {
  const waiting = `${messageCount(ingest)} to validate, ${messageCount(wakeUp)} to commit`;
  return `${plural(datasets.length, 'dataset')} · ${waiting} · as of ${formatClock(at)}`;
}
