import type { VNode } from 'preact';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import { formatCount, harmless, plural } from '../../../../../shared/core/wording.js';
import type { Correction } from '../../../../../shared/ingest/corrections.js';
import { change } from '../../data/client.js';
import { deliveryLink, rowsOfDeliveryLink, tableLink, withQuery } from '../../data/location.js';
import { lookOf } from '../../data/states.js';
import { ActionButton, ConfirmButton } from '../../parts/controls.js';
import { Icon } from '../../parts/icon.js';
import { Card } from '../../parts/layout.js';
import { Notice } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';

/** A delivery's outcome in one line, with the next action. */
export function Outcome({ delivery, correction }: Props): VNode {
  const { id, state, dataset, reason, lastError } = delivery;
  const isFailing = lastError && (state === 'validating' || delivery.commitFailures);
  const message = [isFailing ? `The last attempt failed: ${lastError}` : reason?.message, correction?.warning]
    .join(' ')
    .trim();
  const other = reason?.delivery ?? correction?.id;
  return (
    <Notice tone={lookOf(delivery).tone} title={headlineOf(delivery)} message={harmless(message)}>
      {state === 'loaded' && dataset && (
        <a class="button" href={rowsOfDeliveryLink(dataset, id)}>
          See the rows
        </a>
      )}
      {state === 'quarantined' && (
        <a class="button" href="#next">
          What to do next
        </a>
      )}
      {state === 'failed' && (
        <a class="button" href="/dead-letters">
          See dead letters
        </a>
      )}
      {other && (
        <a class="button" href={deliveryLink({ id: other })}>
          See the other file
        </a>
      )}
      {state === 'duplicate' && <ReleaseButton delivery={delivery} />}
      {state === 'discarded' && <RetryButton delivery={delivery} correction={correction} />}
      {(state === 'staged' || state === 'waiting') && <HoldButton delivery={delivery} />}
    </Notice>
  );
}

export function headlineOf({ state, rows, dataset }: Delivery): string {
  switch (state) {
    case 'validating':
      return 'Checking the file against its contract';
    case 'staged':
      return 'The file is valid, and waits for its commit';
    case 'waiting':
      return 'The file is valid, and waits for the rest of its batch';
    case 'loaded':
      return `${plural(rows?.accepted ?? 0, 'row')} loaded into ${dataset}${rows?.rejected ? `, and ${formatCount(rows.rejected)} rejected` : ''}`;
    case 'quarantined':
      return rows?.rejected
        ? `Nothing was loaded: ${formatCount(rows.rejected)} of ${plural(rows.read, 'row')} broke the contract`
        : 'Nothing was loaded: the file is quarantined';
    case 'failed':
      return 'The pipeline could not process this file';
    case 'duplicate':
      return 'The same bytes were delivered before';
    default:
      return 'No rows of this file are in a table';
  }
}

interface Props {
  delivery: Delivery;
  correction?: Correction;
}

/** What can be done with a quarantined file, grouped by whether the file or the contract is wrong. */
export function Remedies({ delivery, correction }: Props): VNode {
  const { id, dataset } = delivery;
  return (
    <Card id="next" title="What to do next">
      <div class="remedies">
        <div>
          <h3>If the file is wrong</h3>
          <p class="muted">Send the vendor the rejected rows. Discard this file once a better one has come.</p>
          <div class="actions">
            <a class="button" href={withQuery('/api/export', { id })} download="">
              <Icon name="download" />
              Export CSV
            </a>
            <DiscardButton delivery={delivery} />
          </div>
        </div>
        <div>
          <h3>If the contract is wrong</h3>
          <p class="muted">Change the contract, then retry. The file is checked again under the new one.</p>
          <div class="actions">
            {dataset && (
              <a class="button" href={tableLink(dataset, 'contract', { for: id })}>
                Edit contract
              </a>
            )}
            <RetryButton delivery={delivery} correction={correction} />
          </div>
        </div>
        <div>
          <h3>If it is fine this once</h3>
          <p class="muted">Load it with the quality checks waived. Values of the wrong type are still refused.</p>
          <div class="actions">
            <ReleaseButton delivery={delivery} correction={correction} />
          </div>
        </div>
      </div>
    </Card>
  );
}

function RetryButton({ delivery: { id }, correction }: Props): VNode {
  const retry = (reason?: string): Promise<unknown> =>
    change('resolveQuarantined', { action: 'retry', ids: [id], reason });
  if (!correction) return <ActionButton label="Retry" act={() => retry()} />;
  return (
    <ConfirmButton label="Retry" question="Retry a file that may have been corrected?" isDestructive act={retry}>
      <Text>{correction.warning}</Text>
    </ConfirmButton>
  );
}

function HoldButton({ delivery: { id, key } }: Props): VNode {
  return (
    <ConfirmButton label="Hold" question="Hold this file?" act={(reason) => change('holdDelivery', { id, reason })}>
      <strong>
        <Text>{key}</Text>
      </strong>{' '}
      will move to the quarantine, and is not loaded until it is retried. If it is part of a batch, the batch waits.
    </ConfirmButton>
  );
}

function ReleaseButton({ delivery: { id, key }, correction }: Props): VNode {
  return (
    <ConfirmButton
      label="Release"
      question="Release this file?"
      isDestructive
      act={(reason) => change('resolveQuarantined', { action: 'release', ids: [id], reason })}
    >
      <strong>
        <Text>{key}</Text>
      </strong>{' '}
      will be loaded without its quality and duplicate checks, and everyone who reads the table will see its rows.{' '}
      {correction && <Text>{correction.warning}</Text>}
    </ConfirmButton>
  );
}

function DiscardButton({ delivery: { id, key } }: Props): VNode {
  return (
    <ConfirmButton
      label="Discard"
      question="Discard this file?"
      isDestructive
      act={(reason) => change('resolveQuarantined', { action: 'discard', ids: [id], reason })}
    >
      <strong>
        <Text>{key}</Text>
      </strong>{' '}
      will leave the quarantine without being loaded. Its report is kept, and it can still be retried.
    </ConfirmButton>
  );
}
