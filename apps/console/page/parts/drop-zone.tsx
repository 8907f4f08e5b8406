import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon } from './icon.js';
import { Text } from './text.js';

interface Props {
  title: string;
  hint: string;
  isDisabled: boolean;
  onFiles: (files: File[]) => void;
}

export function DropZone({ title, hint, isDisabled, onFiles }: Props): VNode {
  const [isOver, setIsOver] = useState(false);
  function onDragOver(event: DragEvent): void {
    event.preventDefault();
    setIsOver(!isDisabled);
  }
  function onDrop(event: DragEvent): void {
    event.preventDefault();
    setIsOver(false);
    if (!isDisabled) onFiles([...(event.dataTransfer?.files ?? [])]);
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
        <Text>{title}</Text>
      </strong>
      <span class="muted">{hint}</span>
      <input type="file" multiple disabled={isDisabled} onChange={(event) => onPick(event.currentTarget)} />
    </label>
  );
}
