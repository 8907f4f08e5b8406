import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import { change } from '../../data/client.js';
import { useAction, useRead } from '../../data/hooks.js';
import { deliveryLink, withQuery } from '../../data/location.js';
import { Dialog } from '../../parts/controls.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

export function ContractTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const reading = useRead('contract', { name }, { version: metadataLocation });
  const fileLink = query.for ? deliveryLink({ id: query.for, state: 'quarantined' }) : undefined;
  return <Loaded reading={reading}>{({ text }) => <Editor name={name} inForce={text} fileLink={fileLink} />}</Loaded>;
}

interface EditorProps {
  name: string;
  inForce: string;
  /** The link to the quarantined file that led here. */
  fileLink?: string;
}

function Editor({ name, inForce, fileLink }: EditorProps): VNode {
  const [draft, setDraft] = useState<string>();
  const [plan, setPlan] = useState<ContractPlan>();
  const [applied, setApplied] = useState<string>();
  const review = useAction();
  const text = draft ?? inForce;
  async function apply(): Promise<void> {
    await change('applyContract', { name, text });
    setPlan(undefined);
    setApplied(text);
  }
  return (
    <>
      {applied === text && (
        <Notice
          tone="good"
          title="The contract is in force"
          message="Make the same change to its file, or the next apply of that file will undo it."
        >
          <a class="button" href={fileLink ?? withQuery('/quarantine', { dataset: name })}>
            {fileLink ? 'Back to the quarantined file' : 'See quarantined files'}
          </a>
        </Notice>
      )}
      {review.error && <Notice tone="bad" title="The contract was not applied" message={review.error} />}
      <section class="card">
        <textarea
          class="editor"
          aria-label="Contract"
          spellcheck={false}
          rows={Math.max(12, text.split('\n').length + 1)}
          value={text}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
        <footer class="actions">
          <span class="muted">Nothing changes until you have seen what it would do.</span>
          <button class="button" disabled={text === inForce} onClick={() => setDraft(undefined)}>
            Revert
          </button>
          <button
            class="button primary"
            disabled={text === inForce || review.isBusy}
            onClick={() => review.run(() => change('diffContract', { name, text }).then(setPlan))}
          >
            Review changes…
          </button>
        </footer>
      </section>
      {plan && <ContractReview plan={plan} apply={apply} onClose={() => setPlan(undefined)} />}
    </>
  );
}

interface ReviewProps {
  plan: ContractPlan;
  apply: () => Promise<void>;
  onClose: () => void;
}

function ContractReview({ plan: { dataset, changes, refusals, warnings }, apply, onClose }: ReviewProps): VNode {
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
