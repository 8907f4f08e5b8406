import type { VNode } from 'preact';
import { plural } from '../../../../../shared/core/wording.js';
import type { TableDescription } from '../../../../../shared/table/read/describe.js';
import { formatSize } from '../../data/format.js';
import { tableLink, withQuery } from '../../data/links.js';
import { useRead } from '../../data/use-read.js';
import { Heading } from '../../parts/heading.js';
import { Loaded } from '../../parts/loaded.js';
import type { Place } from '../../shell/location.js';
import { ContractTab } from './contract.js';
import { HistoryTab } from './history.js';
import { RowsTab } from './rows.js';
import { SchemaTab } from './schema.js';

const TABS = [
  { path: 'rows', label: 'Rows', Tab: RowsTab },
  { path: 'schema', label: 'Schema', Tab: SchemaTab },
  { path: 'history', label: 'History', Tab: HistoryTab },
  { path: 'contract', label: 'Contract', Tab: ContractTab },
];

export interface TabProps extends Pick<Place, 'query'> {
  table: TableDescription;
}

export function TableScreen({ name, tab, query }: { name: string; tab: string } & Pick<Place, 'query'>): VNode {
  const reading = useRead('table', { name });
  const chosen = TABS.find(({ path }) => path === tab) ?? TABS[0];
  return (
    <>
      <Heading
        title={name}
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
      <nav class="tabs" aria-label="Views of the table">
        {TABS.map(({ path, label }) => (
          <a key={path} href={tableLink(name, path)} aria-current={path === chosen.path ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <Loaded reading={reading}>{(table) => <chosen.Tab table={table} query={query} />}</Loaded>
    </>
  );
}

function totalsOf({ rows, files, bytes, snapshotCount }: TableDescription): string {
  return [plural(rows, 'row'), plural(files, 'data file'), formatSize(bytes), plural(snapshotCount, 'version')].join(
    ' · ',
  );
}
