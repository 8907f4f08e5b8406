import type { VNode } from 'preact';
import { useAction } from '../data/use-action.js';
import { Icon } from './icon.js';
import { Text } from './text.js';

/** Sends something through the pipeline again. That loses nothing, so it does not ask first. */
export function ActionButton({ label, act }: { label: string; act: () => Promise<unknown> }): VNode {
  const { run, isBusy, error } = useAction();
  return (
    <>
      <button class="button primary" disabled={isBusy} onClick={() => run(act)}>
        <Icon name="retry" />
        {label}
      </button>
      {error && (
        <p class="fault" role="alert">
          <Text>{error}</Text>
        </p>
      )}
    </>
  );
}
