import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';

/** It takes no files until there is a dataset. */
export function DropZone({ dataset, onFiles }: { dataset: string; onFiles: (files: File[]) => void }): VNode {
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
