import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Status } from '../../../../../shared/operations/status/status.js';
import type { Reading } from '../../data/use-read.js';
import { Choice, type Option } from '../../parts/choice.js';
import { NoDatasets } from '../../parts/empty.js';
import { Heading } from '../../parts/heading.js';
import { Loaded } from '../../parts/loaded.js';
import { hereWith, navigate, type Place } from '../../shell/location.js';
import { DropZone } from './drop-zone.js';
import { Landing, type Parcel } from './landing.js';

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
