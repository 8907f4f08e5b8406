import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { fileName, netRows, type CauseFile } from '../../../../../shared/core/cause.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { Version } from '../../../table-api.js';
import { formatTime } from '../../data/format.js';
import { useRead } from '../../data/hooks.js';
import { deliveryLink, hereWith, tableLink } from '../../data/location.js';
import { Empty } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Badge, Text } from '../../parts/text.js';
import { Delta } from '../../parts/values.js';
import type { TabProps } from './table.js';

const FIRST_FILES = 3;

export function HistoryTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const before = query.before === undefined ? undefined : Number(query.before);
  const reading = useRead('versions', { name, before }, { version: metadataLocation });
  return (
    <Loaded reading={reading}>
      {({ versions, older }) =>
        versions.length === 0 && before === undefined ? (
          <Empty icon="clock" title="No versions yet">
            The first file to be loaded makes the first one.
          </Empty>
        ) : (
          <section class="card" aria-label="Versions">
            <ol class="entries versions">
              {versions.map((version) => (
                <Entry key={version.snapshotId} name={name} version={version} />
              ))}
            </ol>
            {(before ?? older) !== undefined && (
              <footer class="actions">
                <span class="muted">Newest first</span>
                {before !== undefined && (
                  <a class="button" href={hereWith({ before: undefined })}>
                    Newest
                  </a>
                )}
                {older !== undefined && (
                  <a class="button" href={hereWith({ before: older })} data-scroll={0}>
                    Older
                  </a>
                )}
              </footer>
            )}
          </section>
        )
      }
    </Loaded>
  );
}

function Entry({ name, version }: { name: string; version: Version }): VNode {
  const { snapshotId, committedAt, current, intermediate, tags, cause, files, total } = version;
  return (
    <li>
      <div class="when">
        <a class="item-link" href={tableLink(name, 'rows', { snapshot: snapshotId })} title="See its rows">
          {formatTime(committedAt)}
        </a>
        <code class="muted" title="Its snapshot id">
          {snapshotId}
        </code>
      </div>
      <div>
        <div class="actions">
          <h3>{cause.title}</h3>
          {current && <Badge label="Current" tone="good" />}
          {intermediate && (
            <span class="tag" title="The corrections of the commit above. It was never the current version.">
              intermediate
            </span>
          )}
          {tags.map((tag) => (
            <span key={tag} class="tag">
              <Text>{tag}</Text>
            </span>
          ))}
        </div>
        <Files label="In" files={cause.loaded} count={files.loaded} />
        <Files label="Out" files={cause.removed} count={files.removed} />
      </div>
      <div class="figures">
        <Change version={version} />
        <span class="muted">{formatCount(total.rows)} in all</span>
      </div>
    </li>
  );
}

function Change({ version }: { version: Version }): VNode {
  const { kind } = version.cause;
  // An erasure takes its rows out of every version, so its own snapshot has no counts.
  if (kind === 'erasure') return <span>Rows erased</span>;
  if (netRows(version) !== 0) return <Delta count={netRows(version)} />;
  return <span class="muted">{['compaction', 'contract', 'metadata'].includes(kind) ? 'Same rows' : '±0'}</span>;
}

function Files({ label, files, count }: { label: string; files: CauseFile[]; count: number }): VNode | null {
  const [isOpen, setIsOpen] = useState(false);
  if (count === 0) return null;
  const shown = isOpen ? files : files.slice(0, FIRST_FILES);
  const more = `and ${formatCount(count - shown.length)} more`;
  return (
    <div class="files">
      <span class="muted">{label}</span>
      <ul aria-label={label}>
        {shown.map((file, at) => (
          <li key={at}>
            <a href={deliveryLink({ id: file.delivery })}>
              <Text>{fileName(file)}</Text>
            </a>{' '}
            <span class="muted">{plural(file.rows, 'row')}</span>
          </li>
        ))}
        {count > shown.length && (
          <li class="muted">
            {isOpen ? (
              more
            ) : (
              <button class="opens" onClick={() => setIsOpen(true)}>
                {more}
              </button>
            )}
          </li>
        )}
      </ul>
    </div>
  );
}
