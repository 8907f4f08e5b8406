import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { messageCount } from '../../../../shared/core/ports/queues.js';
import { plural } from '../../../../shared/core/wording.js';
import type { DeadLetter } from '../../../../shared/operations/deliveries/dead-letters.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import { change } from '../data/client.js';
import { useRead } from '../data/hooks.js';
import { deliveryLink } from '../data/location.js';
import { ActionButton, ConfirmButton } from '../parts/controls.js';
import { Empty, Heading } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/notice.js';
import { Ago, Command, Text } from '../parts/text.js';

type Resolve = (action: 'replay' | 'discard', letters: DeadLetter[], reason?: string) => Promise<void>;

export function DeadLetters({ status }: { status?: Status }): VNode {
  // Listing hides the messages from others for a moment, so it is repeated only when their number has changed.
  const depth = status && messageCount(status.queues.deadLetter);
  const reading = useRead('deadLetters', {}, { version: `${depth} ${status?.failed.count}` });
  const [done, setDone] = useState<string>();
  const all = reading.data?.letters ?? [];

  const resolve: Resolve = async (action, letters, reason) => {
    const ids = letters.map(({ id }) => id);
    await change('resolveDeadLetters', { action, ids, reason }).finally(reading.reload);
    setDone(`${action === 'replay' ? 'Replayed' : 'Discarded'} ${plural(ids.length, 'dead letter')}`);
  };

  return (
    <>
      <Heading title="Dead letters" about="The pipeline gave up on these. Mend the cause, then replay them.">
        {all.length > 1 && (
          <ConfirmButton
            label={`Replay these ${all.length}`}
            question={`Replay ${all.length} dead letters?`}
            act={(reason) => resolve('replay', all, reason)}
          >
            Each goes through the pipeline again. A file that is replayed twice still loads once.
          </ConfirmButton>
        )}
      </Heading>
      {done && (
        <Notice tone="good" title={done}>
          <a class="button" href="/deliveries">
            See deliveries
          </a>
        </Notice>
      )}
      <Loaded reading={reading}>
        {({ letters }) =>
          letters.length === 0 ? (
            <Empty icon="check" title="No dead letters">
              A file lands here when every attempt at it has failed, as in an outage.
            </Empty>
          ) : (
            <ul class="card letters">
              {letters.map((letter) => (
                <Letter key={letter.id} letter={letter} resolve={resolve} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {reading.data?.more && (
        <p class="muted">
          There are more than these. To replay them all: <Command words="dlq replay --all" />
        </p>
      )}
    </>
  );
}

function Letter({ letter, resolve }: { letter: DeadLetter; resolve: Resolve }): VNode {
  const { files, lastError, sentAt, inQueue, body } = letter;
  return (
    <li>
      <div>
        {files.length === 0 && <h2>A message that names no file</h2>}
        {files.map(({ delivery, key, state }) => (
          <h2 key={delivery}>
            {state ? (
              <a class="item-link" href={deliveryLink({ id: delivery })}>
                <Text>{key}</Text>
              </a>
            ) : (
              <Text>{key}</Text>
            )}
          </h2>
        ))}
        <p class="fault">
          <Text>{lastError ?? "No error was recorded. The validate function's log has it."}</Text>
        </p>
        <details>
          <summary class="muted">
            Sent <Ago at={sentAt} /> · {inQueue ? 'in the queue' : 'known from the ledger'}
          </summary>
          <pre>
            <Text>{body}</Text>
          </pre>
        </details>
      </div>
      <div class="actions">
        <ConfirmButton
          label="Discard"
          question="Discard this dead letter?"
          isDestructive
          act={(reason) => resolve('discard', [letter], reason)}
        >
          Its message will be deleted, and its file will not be loaded. The file stays in the raw zone.
          {files.every(({ state }) => !state) && ' The ledger has no delivery for it, so the reason will not be kept.'}
        </ConfirmButton>
        <ActionButton label="Replay" act={() => resolve('replay', [letter])} />
      </div>
    </li>
  );
}
