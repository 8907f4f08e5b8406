import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import { change } from '../../data/client.js';
import { deliveryLink, withQuery } from '../../data/links.js';
import { useAction } from '../../data/use-action.js';
import { useRead } from '../../data/use-read.js';
import { Loaded } from '../../parts/loaded.js';
import { Notice } from '../../parts/notice.js';
import { ContractReview } from './contract-review.js';
import type { TabProps } from './table.js';

export function ContractTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const reading = useRead('contract', { name }, { version: metadataLocation });
  const held = query.for ? deliveryLink({ id: query.for, state: 'quarantined' }) : undefined;
  return <Loaded reading={reading}>{({ text }) => <Editor name={name} inForce={text} held={held} />}</Loaded>;
}

interface Props {
  name: string;
  inForce: string;
  /** The link to the held file that led here. */
  held?: string;
}

function Editor({ name, inForce, held }: Props): VNode {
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
          <a class="button" href={held ?? withQuery('/quarantine', { dataset: name })}>
            {held ? 'Back to the held file' : 'See held files'}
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
