import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import type { ContractStep, ShownContract } from '../../../../../shared/operations/contracts/history.js';
import { change } from '../../data/client.js';
import { formatTime } from '../../data/format.js';
import { useAction, useRead } from '../../data/hooks.js';
import { deliveryLink, withQuery } from '../../data/location.js';
import { Dialog } from '../../parts/controls.js';
import { List, type Column } from '../../parts/layout.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge, Text } from '../../parts/text.js';
import type { TabProps } from './table.js';

export function ContractTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const contract = useRead('contract', { name }, { version: metadataLocation });
  const history = useRead('contractHistory', { name }, { version: contract.data?.version });
  const fileLink = query.for ? deliveryLink({ id: query.for, state: 'quarantined' }) : undefined;
  return (
    <>
      <Loaded reading={contract}>
        {(inForce) => <Editor inForce={inForce} fileLink={fileLink} onChange={contract.reload} />}
      </Loaded>
      <Loaded reading={history}>{(steps) => <Versions steps={steps} onChange={contract.reload} />}</Loaded>
    </>
  );
}

interface EditorProps {
  inForce: ShownContract;
  /** The link to the quarantined file that led here. */
  fileLink?: string;
  onChange: () => void;
}

function Editor({ inForce, fileLink, onChange }: EditorProps): VNode {
  // A draft keeps the version that it began from, since the one in force may move while it is being written.
  const [draft, setDraft] = useState<{ text: string; version: number }>();
  const [plan, setPlan] = useState<ContractPlan>();
  const [applied, setApplied] = useState<{ text: string; version: number }>();
  const review = useAction();
  const name = inForce.dataset;
  const latest = applied && applied.version > inForce.version ? applied : inForce;
  const { text, version } = draft ?? latest;
  const request = { name, text, ifVersion: version };
  async function apply(): Promise<void> {
    setApplied({ text, version: (await change('applyContract', request)).version });
    setPlan(undefined);
    setDraft(undefined);
    onChange();
  }
  return (
    <>
      {!draft && applied?.version === version && (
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
      {version < latest.version && !plan && (
        <Notice
          tone="warn"
          title="The contract has changed since you began"
          message={`Your text is an edit of version ${version}, and version ${latest.version} is in force. Copy its changes, listed below, into your text, or yours will undo them.`}
        >
          <button class="button" onClick={() => setDraft({ text, version: latest.version })}>
            Go on from version {latest.version}
          </button>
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
          onInput={(event) => setDraft({ text: event.currentTarget.value, version })}
        />
        <footer class="actions">
          <span class="muted">Nothing changes until you have seen what it would do.</span>
          <button class="button" disabled={!draft} onClick={() => setDraft(undefined)}>
            Discard edits
          </button>
          <button
            class="button primary"
            disabled={text === latest.text || review.isBusy}
            onClick={() => review.run(() => change('diffContract', request).then(setPlan))}
          >
            Review changes…
          </button>
        </footer>
      </section>
      {plan && <ContractReview plan={plan} apply={apply} onClose={() => setPlan(undefined)} />}
    </>
  );
}

/** `steps` are newest first. */
function Versions({ steps, onChange }: { steps: ContractStep[]; onChange: () => void }): VNode {
  const [planned, setPlanned] = useState<{ to: number; plan: ContractPlan }>();
  const review = useAction();
  const name = steps[0].dataset;
  async function plan(to: number): Promise<void> {
    setPlanned({ to, plan: await change('revertContract', { name, to, dryRun: true }) });
  }
  async function revert(to: number, ifVersion: number): Promise<void> {
    await change('revertContract', { name, to, ifVersion });
    setPlanned(undefined);
    onChange();
  }
  const columns: Column<ContractStep>[] = [
    { title: 'Version', kind: 'number', cell: ({ version }) => version },
    { title: 'Changes', kind: 'main', cell: (step) => <StepChanges step={step} /> },
    { title: 'Applied', kind: 'minor', cell: ({ appliedAt }) => formatTime(appliedAt) },
    { title: 'By', kind: 'minor', cell: ({ actor }) => <Text>{actor ?? '–'}</Text> },
    {
      title: 'State',
      cell: ({ version, current }) =>
        current ? (
          <Badge label="In force" tone="good" />
        ) : (
          <button class="button" disabled={review.isBusy} onClick={() => review.run(() => plan(version))}>
            Revert to {version}…
          </button>
        ),
    },
  ];
  return (
    <>
      {review.error && <Notice tone="bad" title="The contract was not reverted" message={review.error} />}
      <List items={steps} columns={columns} keyOf={({ version }) => version} />
      {planned && (
        <ContractReview
          plan={planned.plan}
          apply={() => revert(planned.to, planned.plan.version)}
          onClose={() => setPlanned(undefined)}
        />
      )}
    </>
  );
}

function StepChanges({ step: { version, revertedTo, changes } }: { step: ContractStep }): VNode {
  const lines = changes.map(({ description }) => description);
  if (revertedTo !== undefined) lines.unshift(`Revert to version ${revertedTo}`);
  if (lines.length === 0) lines.push(version === 1 ? 'Create the table' : 'Only the text changes');
  return (
    <>
      {lines.map((line) => (
        <div key={line}>
          <Text>{line}</Text>
        </div>
      ))}
    </>
  );
}

interface ReviewProps {
  plan: ContractPlan;
  apply: () => Promise<void>;
  onClose: () => void;
}

function ContractReview({ plan: { dataset, changes, refusals, warnings, undo }, apply, onClose }: ReviewProps): VNode {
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
            {undo ? 'Hide the values and apply' : 'Apply'}
          </button>
        </div>
      </div>
    </Dialog>
  );
}
