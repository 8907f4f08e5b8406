import type { VNode } from 'preact';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import { change } from '../../data/client.js';
import { tableLink, withQuery } from '../../data/links.js';
import { ActionButton } from '../../parts/action-button.js';
import { Card } from '../../parts/card.js';
import { ConfirmButton } from '../../parts/confirm-button.js';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';

interface Props {
  delivery: Delivery;
}

/** The ways out of the quarantine, by who is at fault. */
export function Remedies({ delivery }: Props): VNode {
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
            <RetryButton delivery={delivery} />
          </div>
        </div>
        <div>
          <h3>If it is fine this once</h3>
          <p class="muted">Load it with the quality checks waived. Values of the wrong type still hold it.</p>
          <div class="actions">
            <ReleaseButton delivery={delivery} />
          </div>
        </div>
      </div>
    </Card>
  );
}

export function RetryButton({ delivery: { id } }: Props): VNode {
  return <ActionButton label="Retry" act={() => change('resolveQuarantined', { action: 'retry', ids: [id] })} />;
}

export function ReleaseButton({ delivery: { id, key } }: Props): VNode {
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
      will be loaded without its quality and duplicate checks, and everyone who reads the table will see its rows.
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
