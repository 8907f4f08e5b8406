import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import type { DeliveryPage } from '../../../../../shared/ledger/delivery-lists.js';
import type { Dropped } from '../../../api.js';
import { upload } from '../../data/client.js';
import { formatSize } from '../../data/format.js';
import { deliveryLink, rowsOfDeliveryLink } from '../../data/links.js';
import { isBusy, STATE_LOOKS } from '../../data/states.js';
import { useAction } from '../../data/use-action.js';
import { PAUSE_MS, useRead } from '../../data/use-read.js';
import { Badge } from '../../parts/badge.js';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';
import { headlineOf } from '../delivery/outcome.js';

export interface Parcel {
  dataset: string;
  file: File;
}

/** Uploads one file, and follows it to its verdict. */
export function Landing({ dataset, file }: Parcel): VNode {
  const [sent, setSent] = useState(0);
  const [dropped, setDropped] = useState<Dropped>();
  const { run, error } = useAction();
  useEffect(() => run(() => upload(dataset, file, setSent).then(setDropped)), []);
  return (
    <article class="card landing">
      <h2>
        <Text>{file.name}</Text> <span class="muted">{formatSize(file.size)}</span>
      </h2>
      {error && (
        <p class="fault" role="alert">
          <Text>{error}</Text>
        </p>
      )}
      {!error && !dropped && <progress aria-label="Uploading" value={sent} max={file.size} />}
      {dropped && <Watch dropped={dropped} />}
    </article>
  );
}

function Watch({ dropped }: { dropped: Dropped }): VNode {
  const find = (page?: DeliveryPage): Delivery | undefined =>
    page?.deliveries.find(
      ({ id, etag, versionId }) =>
        !dropped.earlier.includes(id) && etag === dropped.etag && versionId === dropped.versionId,
    );
  const pause = (page?: DeliveryPage): number => PAUSE_MS[isBusy(find(page)?.state ?? 'validating') ? 'busy' : 'idle'];
  const { data, error } = useRead('deliveries', { key: dropped.key }, { pause });
  const delivery = find(data);
  return (
    <>
      <ol class="steps" aria-live="polite">
        <li>
          <Badge label="Uploaded" tone="plain" />
        </li>
        {(delivery?.timeline ?? []).map(({ state }, at, all) => (
          <li key={at}>
            <Icon name="right" />
            <Badge {...STATE_LOOKS[state]} {...(at < all.length - 1 && { tone: 'plain' })} />
          </li>
        ))}
        {!delivery && (
          <li>
            <Icon name="right" />
            <Badge label="Queued" tone="busy" />
          </li>
        )}
      </ol>
      {error && (
        <p class="fault">
          <Text>{error}</Text>
        </p>
      )}
      {delivery && !isBusy(delivery.state) && <Verdict delivery={delivery} />}
    </>
  );
}

function Verdict({ delivery }: { delivery: Delivery }): VNode {
  const { id, state, dataset, reason } = delivery;
  return (
    <>
      <div>
        <strong>{headlineOf(delivery)}</strong>
        <p class="muted">
          <Text>{reason?.message}</Text>
        </p>
      </div>
      <div class="actions">
        {state === 'loaded' && dataset && (
          <a class="button" href={rowsOfDeliveryLink(dataset, id)}>
            See the rows
          </a>
        )}
        <a class="button item-link" href={deliveryLink(delivery)}>
          {state === 'quarantined' ? 'See the problems' : 'See the delivery'}
        </a>
      </div>
    </>
  );
}
