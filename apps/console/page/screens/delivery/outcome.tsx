import type { VNode } from 'preact';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import { formatCount, harmless, plural } from '../../../../../shared/core/wording.js';
import { deliveryLink, rowsOfDeliveryLink } from '../../data/links.js';
import { STATE_LOOKS } from '../../data/states.js';
import { Notice } from '../../parts/notice.js';
import { ReleaseButton, RetryButton } from './remedies.js';

/** What became of a delivery, in a line, and the way on from there. */
export function Outcome({ delivery }: { delivery: Delivery }): VNode {
  const { id, state, dataset, reason, lastError } = delivery;
  const message =
    (state === 'validating' && lastError ? `The last attempt failed: ${lastError}` : reason?.message) ?? '';
  return (
    <Notice tone={STATE_LOOKS[state].tone} title={headlineOf(delivery)} message={harmless(message)}>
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
      {reason?.delivery && (
        <a class="button" href={deliveryLink({ id: reason.delivery })}>
          See the other file
        </a>
      )}
      {state === 'duplicate' && <ReleaseButton delivery={delivery} />}
      {state === 'discarded' && <RetryButton delivery={delivery} />}
    </Notice>
  );
}

export function headlineOf({ state, rows, dataset }: Delivery): string {
  switch (state) {
    case 'validating':
      return 'Checking the file against its contract';
    case 'staged':
      return 'The file is valid, and waits for its commit';
    case 'loaded':
      return `${plural(rows?.accepted ?? 0, 'row')} loaded into ${dataset}`;
    case 'quarantined':
      return rows?.rejected
        ? `Nothing was loaded: ${formatCount(rows.rejected)} of ${plural(rows.read, 'row')} broke the contract`
        : 'Nothing was loaded: the file is held';
    case 'failed':
      return 'The pipeline could not process this file';
    case 'duplicate':
      return 'The same bytes were delivered before';
    default:
      return 'No rows of this file are in a table';
  }
}
