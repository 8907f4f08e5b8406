import type { ComponentChildren, VNode } from 'preact';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import type { ContractChange } from '../../../../../shared/operations/contracts/changes.js';
import type { Saving } from '../../../table-api.js';
import { useAction } from '../../data/hooks.js';
import { Dialog } from '../../parts/controls.js';
import { Icon } from '../../parts/icon.js';
import { Notice } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';

interface ReviewProps {
  question: string;
  plan: ContractPlan;
  apply: () => Promise<void>;
  onClose: () => void;
}

/** What a contract would do, before it is put in force. */
export function ContractReview({ question, plan, apply, onClose }: ReviewProps): VNode {
  const { action, changes, refusals, warnings, losses = [] } = plan;
  const { run, isBusy, error } = useAction();
  const others = warnings.filter((warning) => !losses.some((loss) => warning.startsWith(loss)));
  return (
    <Dialog title={question} onClose={onClose}>
      <div class="stack wide">
        {changes.length > 0 && <Changes changes={changes} />}
        {changes.length + refusals.length === 0 && (
          <p class="muted">
            {action === 'create' ? 'The table starts empty, and takes files from now on.' : 'Only its text changes.'}
          </p>
        )}
        {refusals.map((message) => (
          <Notice key={message} tone="bad" title="This cannot be applied" message={message} />
        ))}
        {losses.length > 0 && <Notice tone="bad" title="This hides stored values" message={lossMessage(plan)} />}
        {others.map((message) => (
          <Notice key={message} tone="warn" message={message} />
        ))}
        {error && <Notice tone="bad" message={error} />}
        <div class="actions end">
          <button class="button" onClick={onClose}>
            Cancel
          </button>
          <button
            class={`button ${losses.length > 0 ? 'danger' : 'primary'}`}
            disabled={isBusy || refusals.length > 0}
            onClick={() => run(apply)}
          >
            {losses.length > 0 ? 'Hide the values and apply' : 'Apply'}
          </button>
        </div>
      </div>
    </Dialog>
  );
}

/** When a column is added too, each loss already says how to make that one its heir. */
function lossMessage({ changes, losses = [], version }: ContractPlan): string {
  const dropped = changes.find(({ kind, values }) => kind === 'drop_column' && values)?.column;
  const rename = `To rename it and keep its values, give it the new name and "renamed_from: ${dropped}".`;
  return [
    ...losses,
    ...(changes.some(({ kind }) => kind === 'add_column') ? [] : [rename]),
    `Queries that name a dropped column will fail. A revert to version ${version} brings the values back.`,
  ].join('\n');
}

export function Changes({ changes }: { changes: ContractChange[] }): VNode {
  return (
    <ul class="changes">
      {changes.map(({ description }) => (
        <li key={description}>
          <Text>{description}</Text>
        </li>
      ))}
    </ul>
  );
}

interface AppliedProps extends Saving {
  title: string;
  dataset: string;
  /** The contract, for the operator to save where the console has not. */
  text?: string;
  isNew?: boolean;
  children?: ComponentChildren;
}

/** Says that a contract is in force, and what has become of its file. */
export function Applied({ title, dataset, text, isNew, file, children }: AppliedProps): VNode {
  const byHand = isNew
    ? 'Keep its contract in a file with your others.'
    : 'Save the contract in its file, or the next apply of that file will undo the change.';
  const isSaved = file !== undefined && file.fault === undefined;
  const message = isSaved
    ? `The contract is saved in ${file.path}.`
    : file
      ? `${file.path} was not changed. ${file.fault}`
      : '';
  return (
    <Notice tone={file?.fault ? 'warn' : 'good'} title={title} message={isSaved ? message : `${message} ${byHand}`}>
      {!isSaved && text !== undefined && (
        <button class="button" onClick={() => download(`${dataset}.yaml`, text)}>
          <Icon name="download" />
          Download
        </button>
      )}
      {children}
    </Notice>
  );
}

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
