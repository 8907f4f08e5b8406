import type { VNode } from 'preact';
import { stepOf } from '../../../../shared/core/delivery-actions.js';
import type { Delivery } from '../../../../shared/core/delivery.js';
import { plural } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import { formatSize } from '../data/format.js';
import { PAUSE_MS, useLive, type Reading } from '../data/hooks.js';
import { deliveryLink, hereWith, navigate, rowsOfDeliveryLink, type Place } from '../data/location.js';
import { isUnderWay, lookOf, STEP_LOOKS } from '../data/states.js';
import { useStore } from '../data/store.js';
import { clearFinished, dropFiles, isSending, readUploaded, uploads, type Upload } from '../data/uploads.js';
import { Choice, type Option } from '../parts/controls.js';
import { DropZone } from '../parts/drop-zone.js';
import { Icon } from '../parts/icon.js';
import { Card, Heading, NoDatasets } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/notice.js';
import { Badge, Text } from '../parts/text.js';
import { headlineOf } from './delivery/outcome.js';

export function DropScreen({ query, status }: Pick<Place, 'query'> & { status: Reading<Status> }): VNode {
  const names = status.data?.datasets.map(({ name }) => name) ?? [];
  // Among several, none is chosen for the user: a file in the wrong table is costly to take out.
  const dataset = query.dataset ?? (names.length === 1 ? names[0] : '');
  const options: Option[] = [['', 'Choose a dataset'], ...names.map((name): Option => [name, name])];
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
              <DropZone
                title={dataset === '' ? 'Choose a dataset first' : `Drop files for ${dataset} here, or browse`}
                hint="CSV, JSON, XML, Excel, Avro or Parquet, plain or compressed"
                isDisabled={dataset === ''}
                onFiles={(files) => dropFiles(dataset, files)}
              />
            </>
          )
        }
      </Loaded>
      <Uploads />
    </>
  );
}

function Uploads(): VNode | null {
  const all = useStore(uploads);
  const pause = (found?: Map<string, Delivery>): number => {
    const isOpen = uploads.value.some(({ error, delivery = '' }) => !error && isUnderWay(found?.get(delivery)?.state));
    return PAUSE_MS[isOpen ? 'busy' : 'idle'];
  };
  const { data, error } = useLive('', readUploaded, { version: all[0]?.id, pause });
  if (all.length === 0) return null;
  const clear = !all.every(isSending) && (
    <button class="button quiet" onClick={clearFinished}>
      Clear the list
    </button>
  );
  return (
    <Card title={plural(all.length, 'upload')} aside={clear}>
      {error && <Notice tone="warn" title="This may be out of date" message={error} />}
      <ul class="landings">
        {all.map((upload) => (
          <Landing key={upload.id} upload={upload} delivery={data?.get(upload.delivery ?? '')} />
        ))}
      </ul>
    </Card>
  );
}

/** One file, from its upload to its verdict. */
function Landing({ upload, delivery }: { upload: Upload; delivery?: Delivery }): VNode {
  const { name, dataset, size, sent, error, dropped } = upload;
  return (
    <li>
      <div>
        <h3>
          <Text>{name}</Text>{' '}
          <span class="muted">
            <Text>{`${formatSize(size)}, for ${dataset}`}</Text>
          </span>
        </h3>
        {error && (
          <p class="fault" role="alert">
            <Text>{error}</Text>
          </p>
        )}
        {isSending(upload) && <progress aria-label="Uploading" value={sent} max={size} />}
        {dropped && <Steps delivery={delivery} />}
        {delivery && !isUnderWay(delivery.state) && (
          <p>
            {headlineOf(delivery)}.{' '}
            <span class="muted">
              <Text>{delivery.reason?.message}</Text>
            </span>
          </p>
        )}
      </div>
      {delivery && (
        <div class="actions">
          {delivery.state === 'loaded' && delivery.dataset && (
            <a class="button" href={rowsOfDeliveryLink(delivery.dataset, delivery.id)}>
              See the rows
            </a>
          )}
          <a class="button item-link" href={deliveryLink(delivery)}>
            {delivery.state === 'quarantined' ? 'See the problems' : 'See the delivery'}
          </a>
        </div>
      )}
    </li>
  );
}

function Steps({ delivery }: { delivery?: Delivery }): VNode {
  const past = delivery?.timeline.slice(0, -1).map((entry) => STEP_LOOKS[stepOf(entry)].label) ?? [];
  return (
    <ol class="steps" aria-live="polite">
      {['Uploaded', ...past].map((label, at) => (
        <li key={at}>
          <Badge label={label} tone="plain" />
          <Icon name="right" />
        </li>
      ))}
      <li>
        <Badge {...(delivery ? lookOf(delivery) : { label: 'Queued', tone: 'busy' })} />
      </li>
    </ol>
  );
}
