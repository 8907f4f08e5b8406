import type { FunctionComponent, VNode } from 'preact';
import { plural } from '../../../../../shared/core/wording.js';
import type { Status } from '../../../../../shared/operations/status/status.js';
import type { TableDescription } from '../../../../../shared/table/read/describe.js';
import { formatSize } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { tableLink, withQuery, type Place } from '../../data/location.js';
import { Heading } from '../../parts/layout.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge } from '../../parts/text.js';
import { RowsTab } from '../rows/rows.js';
import { BatchesTab } from './batches.js';
import { ContractTab } from './contract.js';
import { DatesTab } from './dates.js';
import { HistoryTab } from './history.js';
import { RebuildTab } from './rebuild.js';
import { Description, SchemaTab } from './schema.js';
import { StallsTab } from './stalls.js';
import { workOf, type Work } from './work.js';

export interface TabProps extends Pick<Place, 'query'> {
  table: TableDescription;
  /** Undefined until the stack's status is known. */
  work?: Work;
}

interface TabEntry {
  path: string;
  label: string;
  Tab: FunctionComponent<TabProps>;
  /** For a tab that mostly has nothing to show. */
  isOffered?: (work: Work) => boolean;
}

const TABS: TabEntry[] = [
  { path: 'rows', label: 'Rows', Tab: RowsTab },
  { path: 'schema', label: 'Schema', Tab: SchemaTab },
  { path: 'history', label: 'History', Tab: HistoryTab },
  { path: 'contract', label: 'Contract', Tab: ContractTab },
  { path: 'dates', label: 'Dates', Tab: DatesTab },
  { path: 'batches', label: 'Batches', Tab: BatchesTab, isOffered: ({ batches }) => batches.length > 0 },
  { path: 'rebuild', label: 'Rebuild', Tab: RebuildTab, isOffered: ({ rebuild }) => rebuild !== undefined },
  { path: 'stalled', label: 'Stalled', Tab: StallsTab, isOffered: ({ stalls }) => stalls.length > 0 },
];

interface Props extends Pick<Place, 'query'> {
  name: string;
  tab: string;
  status?: Status;
}

export function TableScreen({ name, tab, query, status }: Props): VNode {
  const reading = useRead('table', { name });
  const work = status && workOf(status, name);
  const chosen = TABS.find(({ path }) => path === tab) ?? TABS[0];
  const offered = TABS.filter((each) => each === chosen || !each.isOffered || (work && each.isOffered(work)));
  return (
    <>
      <Heading
        title={name}
        badge={work?.isRetired ? <Badge label="Retired" tone="plain" /> : undefined}
        parent={{ href: '/tables', label: 'Tables' }}
        about={reading.data && totalsOf(reading.data)}
      >
        <a class="button" href={withQuery('/deliveries', { dataset: name })}>
          Deliveries
        </a>
        <a class="button" href={withQuery('/drop', { dataset: name })}>
          Drop a file
        </a>
      </Heading>
      {reading.data?.description && <Description text={reading.data.description} />}
      {work && work.stalls.length > 0 && chosen.Tab !== StallsTab && (
        <Notice tone="bad" title="Work on this table has stalled" message={work.stalls[0].summary}>
          <a class="button" href={tableLink(name, 'stalled')}>
            See why
          </a>
        </Notice>
      )}
      <nav class="tabs table-tabs" aria-label="Views of the table">
        {offered.map(({ path, label }) => (
          <a key={path} href={tableLink(name, path)} aria-current={path === chosen.path ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <Loaded reading={reading}>{(table) => <chosen.Tab table={table} query={query} work={work} />}</Loaded>
    </>
  );
}

function totalsOf({ rows, files, bytes, snapshotCount }: TableDescription): string {
  return [plural(rows, 'row'), plural(files, 'data file'), formatSize(bytes), plural(snapshotCount, 'snapshot')].join(
    ' · ',
  );
}
