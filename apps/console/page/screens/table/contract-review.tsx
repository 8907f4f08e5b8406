import type { VNode } from 'preact';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import { useAction } from '../../data/use-action.js';
import { Dialog } from '../../parts/dialog.js';
import { Notice } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';

interface Props {
  plan: ContractPlan;
  apply: () => Promise<void>;
  onClose: () => void;
}

export function ContractReview({ plan: { dataset, changes, refusals, warnings }, apply, onClose }: Props): VNode {
  const { run, isBusy, error } = useAction();
  return (
    <Dialog title={`Change the contract of ${dataset}?`} onClose={onClose}>
      <div class="stack">
        <ul class="changes">
          {changes.map(({ description }) => (
            <li key={description}>
              <Text>{description}</Text>
            </li>
          ))}
          {changes.length + refusals.length === 0 && <li>Only its text changes.</li>}
        </ul>
        {refusals.map((message) => (
          <Notice key={message} tone="bad" title="This cannot be applied" message={message} />
        ))}
        {warnings.map((message) => (
          <Notice key={message} tone="warn" message={message} />
        ))}
        {error && <Notice tone="bad" message={error} />}
        <div class="actions end">
          <button class="button" onClick={onClose}>
            Cancel
          </button>
          <button class="button primary" disabled={isBusy || refusals.length > 0} onClick={() => run(apply)}>
            Apply
          </button>
        </div>
      </div>
    </Dialog>
  );
}
