import type { VNode } from 'preact';
import { DELIVERY_ACTIONS, obstacleTo, type DeliveryAction } from '../../../../../shared/core/delivery-actions.js';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import type { Report } from '../../../../../shared/core/report.js';
import { formatCount, harmless, plural } from '../../../../../shared/core/wording.js';
import type { Correction } from '../../../../../shared/ingest/corrections.js';
import { deliveryLink, rowsOfDeliveryLink, tableLink, withQuery } from '../../data/location.js';
import { lookOf } from '../../data/states.js';
import { ActOn } from '../../parts/act-on.js';
import { Icon } from '../../parts/icon.js';
import { Card } from '../../parts/layout.js';
import { Notice } from '../../parts/notice.js';

/** A delivery's outcome in one line, with the next action. */
export function Outcome(props: Props): VNode {
  const { delivery, correction } = props;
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
      {state === 'loaded' && !!delivery.rows?.rejected && <ExportLink {...props} label="Export rejected rows" />}
      {state === 'quarantined' && (
        <button class="button" onClick={() => document.getElementById('next')?.scrollIntoView()}>
          What to do next
        </button>
      )}
      {state === 'discarded' && <ExportLink {...props} label="Export CSV" />}
      {other && (
        <a class="button" href={deliveryLink({ id: other })}>
          See the other file
        </a>
      )}
      {state !== 'quarantined' && DELIVERY_ACTIONS.map((action) => <Offer key={action} action={action} {...props} />)}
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
  report?: Report;
  correction?: Correction;
}

/** What can be done with a quarantined file, grouped by whether the file or the contract is wrong. */
export function Remedies(props: Props): VNode {
  const { id, dataset } = props.delivery;
  const noRelease = obstacleTo('release', props.delivery);
  return (
    <Card id="next" title="What to do next">
      <div class="remedies">
        <div>
          <h3>If the file is wrong</h3>
          <p class="muted">Send the vendor the rejected rows. Discard this file once a better one has come.</p>
          <div class="actions">
            <ExportLink {...props} label="Export CSV" />
            <Offer action="discard" {...props} />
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
            <Offer action="retry" {...props} />
          </div>
        </div>
        <div>
          <h3>If it is fine this once</h3>
          <p class="muted">
            {noRelease
              ? `It cannot be released. ${noRelease}`
              : 'Load it with the quality checks waived. Values of the wrong type are still refused.'}
          </p>
          <div class="actions">
            <Offer action="release" {...props} />
          </div>
        </div>
      </div>
    </Card>
  );
}

/** Nothing, where the action cannot work. */
function Offer({ action, delivery, correction }: Props & { action: DeliveryAction }): VNode | null {
  if (obstacleTo(action, delivery)) return null;
  // A discarded file is out by someone's decision, and a corrected one could count twice.
  const isHarmless = action === 'replay' || (action === 'retry' && delivery.state === 'quarantined' && !correction);
  return <ActOn action={action} targets={[delivery]} isInstant={isHarmless} isPrimary={isHarmless} isQuiet />;
}

function ExportLink({ delivery: { id }, report, label }: Props & { label: string }): VNode | null {
  if (!report?.problems.length) return null;
  return (
    <a class="button" href={withQuery('/api/export', { id })} download="">
      <Icon name="download" />
      {label}
    </a>
  );
}
