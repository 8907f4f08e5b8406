import type { VNode } from 'preact';
import { change } from '../../data/client.js';
import { ConfirmButton } from '../../parts/controls.js';

export function DismissButton({ dataset, date }: { dataset: string; date: string }): VNode {
  return (
    <ConfirmButton
      label="Dismiss"
      question={`Dismiss ${date} of ${dataset}?`}
      isDestructive
      act={(reason) => change('dismissDate', { dataset, date, reason })}
    >
      It will no longer need a person. It does not become complete, and a file that still comes is loaded as usual.
    </ConfirmButton>
  );
}
