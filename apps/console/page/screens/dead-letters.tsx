import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { messageCount } from '../../../../shared/core/ports/queues.js';
import { formatCount, plural } from '../../../../shared/core/wording.js';
import type { DeadLetter, DeadLetterSurvey } from '../../../../shared/operations/deliveries/dead-letters.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import { nameOf, obstacleFor } from '../data/actions.js';
import { changes } from '../data/client.js';
import { PAGE_SIZE } from '../data/deliveries.js';
import { useRead } from '../data/hooks.js';
import { deliveryLink, hereWith, navigate, type Place } from '../data/location.js';
import { ActOn } from '../parts/act-on.js';
import { Empty, Heading, type Column } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/notice.js';
import { SearchBox } from '../parts/search-box.js';
import { SelectableList } from '../parts/selection.js';
import { Ago, Command, Text } from '../parts/text.js';

const COLUMNS: Column<DeadLetter>[] = [
  { title: 'File and last error', kind: 'main', cell: (letter) => <Letter letter={letter} /> },
  { title: 'Sent', kind: 'number minor', cell: ({ sentAt }) => <Ago at={sentAt} /> },
  {
    title: 'Actions',
    kind: 'number minor',
    cell: (letter) => (
      <div class="actions end row">
        {!obstacleFor('replay', letter) && <ActOn action="replay" targets={[letter]} isInstant />}
        <ActOn action="discard" targets={[letter]} />
      </div>
    ),
  },
];

export function DeadLetters({ query, status }: Pick<Place, 'query'> & { status?: Status }): VNode {
  // Listing hides the messages from others for a moment, so it is repeated only when their number may have changed.
  const version = status && `${messageCount(status.queues.deadLetter)} ${status.failed.count}`;
  const reading = useRead('deadLetters', {}, { version });
  useEffect(() => {
    changes.addEventListener('change', reading.reload);
    return () => changes.removeEventListener('change', reading.reload);
  }, []);
  const replayable = reading.data?.letters.filter((letter) => !obstacleFor('replay', letter)) ?? [];
  const isWhole = !query.search && !reading.data?.more;
  return (
    <>
      <Heading title="Dead letters" about="The pipeline gave up on these. Mend the cause, then replay them.">
        {isWhole && replayable.length > 1 && (
          <ActOn action="replay" targets={reading.data!.letters} object={`all ${formatCount(replayable.length)}`} />
        )}
      </Heading>
      <Loaded reading={reading}>
        {(survey) => (
          <>
            <Caveats survey={survey} reload={reading.reload} />
            {survey.letters.length > 0 && <Letters letters={survey.letters} query={query} />}
            {survey.letters.length === 0 && !survey.more && survey.hidden === 0 && (
              <Empty icon="check" title="No dead letters">
                A file lands here when every attempt at it has failed, as in an outage.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Caveats({ survey: { more, hidden }, reload }: { survey: DeadLetterSurvey; reload: () => void }): VNode {
  return (
    <>
      {more && (
        <Notice
          tone="warn"
          title="There are too many to list"
          message="Only the latest failed files are shown. The command line reads the whole queue."
        >
          <Command words="dlq replay --all" />
        </Notice>
      )}
      {hidden > 0 && (
        <Notice
          tone="warn"
          title="This list may lack some"
          message={`Someone else is working on about ${plural(hidden, 'message')}, which cannot be read meanwhile.`}
        >
          <button class="button" onClick={reload}>
            Look again
          </button>
        </Notice>
      )}
    </>
  );
}

function Letters({
  letters,
  query: { search = '', ...query },
}: Pick<Place, 'query'> & { letters: DeadLetter[] }): VNode {
  const plain = (text: string): string => text.normalize().toLowerCase();
  const matches = letters.filter((letter) => plain(`${nameOf(letter)} ${letter.lastError}`).includes(plain(search)));
  const pages = Math.ceil(matches.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Math.floor(Number(query.page)) || 1, pages));
  const shown = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const first = (page - 1) * PAGE_SIZE + 1;
  const range = pages > 1 ? `${formatCount(first)} to ${formatCount(first + shown.length - 1)} of ` : '';
  return (
    <>
      <div class="filters wide">
        <SearchBox
          label="File name or error"
          placeholder="Any part of it"
          value={search}
          onSearch={(text) => navigate(hereWith({ search: text, page: undefined }), { replace: search !== '' })}
        />
      </div>
      {shown.length > 0 ? (
        <SelectableList
          scope={`dead letters ${search}`}
          items={shown}
          columns={COLUMNS}
          summary={`${range}${plural(matches.length, 'dead letter')}, oldest first`}
          total={matches.length}
          readAll={() => Promise.resolve(matches)}
        />
      ) : (
        <Empty icon="search" title="Nothing matches">
          No dead letter has this in its file name or its error.
        </Empty>
      )}
      <div class="actions end">
        {page > 1 && (
          <a class="button" href={hereWith({ page: page - 1 })} data-scroll="0">
            Previous
          </a>
        )}
        {page < pages && (
          <a class="button" href={hereWith({ page: page + 1 })} data-scroll="0">
            Next
          </a>
        )}
      </div>
    </>
  );
}

function Letter({ letter: { files, lastError, body } }: { letter: DeadLetter }): VNode {
  return (
    <div class="letter">
      {files.length === 0 && <strong>A message that names no file</strong>}
      {files.map(({ delivery, key, state }) => (
        <strong key={delivery}>
          {state ? (
            <a class="item-link" href={deliveryLink({ id: delivery })}>
              <Text>{key}</Text>
            </a>
          ) : (
            <Text>{key}</Text>
          )}
        </strong>
      ))}
      <details>
        <summary class="muted" title="Show the message">
          <Text>{lastError ?? "No error was recorded. The validate function's log has it."}</Text>
        </summary>
        <pre>
          <Text>{body}</Text>
        </pre>
      </details>
    </div>
  );
}
