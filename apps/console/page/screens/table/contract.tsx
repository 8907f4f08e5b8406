import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import type { ShownContract } from '../../../../../shared/operations/contracts/history.js';
import type { Saving } from '../../../table-api.js';
import { ask, change } from '../../data/client.js';
import { useAction, useRead } from '../../data/hooks.js';
import { deliveryLink, withQuery } from '../../data/location.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge } from '../../parts/text.js';
import { ContractEditor } from '../contract/editor.js';
import { useAnswer, useDraft } from '../contract/hooks.js';
import { Applied, ContractReview } from '../contract/review.js';
import { ContractVersions } from './contract-versions.js';
import type { TabProps } from './table.js';

type Version = Pick<ShownContract, 'text' | 'version'>;

/** What this page last put in force. */
export type Outcome = Version & Saving;

export function ContractTab({ table: { name, metadataLocation }, query }: TabProps): VNode {
  const contract = useRead('contract', { name }, { version: metadataLocation });
  const history = useRead('contractHistory', { name }, { version: contract.data?.version });
  const [applied, setApplied] = useState<Outcome>();
  const latest = applied && applied.version > (contract.data?.version ?? 0) ? applied : contract.data;
  function onApplied(outcome: Outcome): void {
    setApplied(outcome);
    contract.reload();
    scrollTo(0, 0);
  }
  return (
    <>
      {applied && applied.version === latest?.version && (
        <Applied {...applied} title={`Version ${applied.version} is in force`} dataset={name}>
          {query.for ? (
            <a class="button" href={deliveryLink({ id: query.for, state: 'quarantined' })}>
              Back to the quarantined file
            </a>
          ) : (
            <a class="button" href={withQuery('/quarantine', { dataset: name })}>
              See quarantined files
            </a>
          )}
        </Applied>
      )}
      <Loaded reading={contract}>{() => <Editing name={name} inForce={latest!} onApplied={onApplied} />}</Loaded>
      <Loaded reading={history}>{(steps) => <ContractVersions steps={steps} onApplied={onApplied} />}</Loaded>
    </>
  );
}

interface EditingProps {
  name: string;
  inForce: Version;
  onApplied: (outcome: Outcome) => void;
}

function Editing({ name, inForce, onApplied }: EditingProps): VNode {
  // A draft keeps the version that it began from, since the one in force may move while it is being written.
  const [kept, keep] = useDraft<Version>(`contract.${name}`);
  const draft = kept?.text === inForce.text ? undefined : kept;
  const { text, version } = draft ?? inForce;
  const notes = useAnswer('checkContract', { name, text });
  const [plan, setPlan] = useState<ContractPlan>();
  const review = useAction();
  const request = { name, text, ifVersion: version };
  const isOutdated = version !== inForce.version;
  const hasErrors = notes.isCurrent && Boolean(notes.data?.errors.length);
  async function apply(): Promise<void> {
    onApplied({ ...(await change('applyContract', request)), text });
    setPlan(undefined);
    keep(undefined);
  }
  const title = (
    <>
      <h2>{draft ? `Your edit of version ${version}` : `Version ${version}`}</h2>
      {draft ? <Badge label="Draft" tone="warn" /> : <Badge label="In force" tone="good" />}
    </>
  );
  return (
    <>
      {isOutdated && !plan && (
        <Notice
          tone="warn"
          title="The contract has changed since you began"
          message={
            `Your text is an edit of version ${version}, and version ${inForce.version} is in force. ` +
            'Copy its changes, listed below, into your text, or yours will undo them.'
          }
        >
          <button class="button" onClick={() => keep({ text, version: inForce.version })}>
            Go on from version {inForce.version}
          </button>
        </Notice>
      )}
      {review.error && draft && <Notice tone="bad" title="The contract was not applied" message={review.error} />}
      <ContractEditor
        title={title}
        text={text}
        notes={notes}
        onText={(edited) => keep(edited === inForce.text ? undefined : { text: edited, version })}
      >
        <span class="muted">
          {draft ? 'This browser keeps your draft.' : 'Nothing changes until you have seen what it would do.'}
        </span>
        <button class="button" disabled={!draft} onClick={() => keep(undefined)}>
          Discard edits
        </button>
        <button
          class="button primary"
          disabled={!draft || isOutdated || hasErrors || review.isBusy}
          onClick={() => review.run(() => ask('diffContract', request).then(setPlan))}
        >
          Review changes…
        </button>
      </ContractEditor>
      {plan && (
        <ContractReview
          question={`Change the contract of ${name}?`}
          plan={plan}
          apply={apply}
          onClose={() => setPlan(undefined)}
        />
      )}
    </>
  );
}
