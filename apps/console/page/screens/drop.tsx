import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Delivery } from '../../../../shared/core/delivery.js';
import type { DeliveryPage } from '../../../../shared/ledger/delivery-lists.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import type { Dropped } from '../../api.js';
import { upload } from '../data/client.js';
import { formatSize } from '../data/format.js';
import { PAUSE_MS, useAction, useRead, type Reading } from '../data/hooks.js';
import { deliveryLink, hereWith, navigate, rowsOfDeliveryLink, type Place } from '../data/location.js';
import { isBusy, STATE_LOOKS } from '../data/states.js';
import { Choice, type Option } from '../parts/controls.js';
import { Icon } from '../parts/icon.js';
import { Heading, NoDatasets } from '../parts/layout.js';
import { Loaded } from '../parts/notice.js';
import { Badge, Text } from '../parts/text.js';
import { headlineOf } from './delivery/outcome.js';

export function DropScreen({ query, status }: Pick<Place, 'query'> & { status: Reading<Status> }): VNode {
  const [parcels, setParcels] = useState<Parcel[]>([]);
  const names = status.data?.datasets.map(({ name }) => name) ?? [];
  // Among several, none is chosen for the user: a file in the wrong table is costly to take out.
  const dataset = query.dataset ?? (names.length === 1 ? names[0] : '');
  const options: Option[] = [['', 'Choose a dataset'], ...names.map((name): Option => [name, name])];
  const add = (files: File[]): void => setParcels([...parcels, ...files.map((file) => ({ dataset, file }))]);
  return (
    <>
      <Heading
        title="Drop a file"
        about="It goes to the raw zone, as a vendor's would, and is loaded if it keeps its contract."
      />
      <Loaded reading={status}>
        {() =>
          names.length === 0 ? (
            <NoDatasets />
          ) : (
            <>
              <div class="filters">
                <Choice
                  label="Dataset"
                  value={dataset}
                  options={options}
                  onChoose={(name) => navigate(hereWith({ dataset: name }))}
                />
              </div>
              <DropZone dataset={dataset} onFiles={add} />
            </>
          )
        }
      </Loaded>
      {parcels.map((parcel, index) => <Landing key={index} {...parcel} />).reverse()}
    </>
  );
}

/** It takes no files until there is a dataset. */
function DropZone({ dataset, onFiles }: { dataset: string; onFiles: (files: File[]) => void }): VNode {
  const [isOver, setIsOver] = useState(false);
  function onDragOver(event: DragEvent): void {
    event.preventDefault();
    setIsOver(dataset !== '');
  }
  function onDrop(event: DragEvent): void {
    event.preventDefault();
    setIsOver(false);
    if (dataset !== '') onFiles([...(event.dataTransfer?.files ?? [])]);
  }
  function onPick(input: HTMLInputElement): void {
    onFiles([...(input.files ?? [])]);
    // Otherwise the same file, once mended, could not be picked again.
    input.value = '';
  }
  return (
    <label
      class={`drop-zone empty ${isOver ? 'over' : ''}`}
      onDragOver={onDragOver}
      onDragLeave={() => setIsOver(false)}
      onDrop={onDrop}
    >
      <span class="emblem busy">
        <Icon name="upload" />
      </span>
      <strong>
        {dataset === '' ? 'Choose a dataset first' : <Text>{`Drop files for ${dataset} here, or browse`}</Text>}
      </strong>
      <span class="muted">CSV, JSON, JSON Lines, Excel or Parquet, plain or compressed</span>
      <input type="file" multiple disabled={dataset === ''} onChange={(event) => onPick(event.currentTarget)} />
    </label>
  );
}

export interface Parcel {
  dataset: string;
  file: File;
}

/** Uploads one file, and follows it to its verdict. */
function Landing({ dataset, file }: Parcel): VNode {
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
