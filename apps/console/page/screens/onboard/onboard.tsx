import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { plural } from '../../../../../shared/core/wording.js';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import { checkCommentsIn } from '../../../../../shared/validation/infer/check-comments.js';
import type { Preview, Saving } from '../../../table-api.js';
import { ask, change } from '../../data/client.js';
import { useAction } from '../../data/hooks.js';
import { navigate, tableLink, withQuery } from '../../data/location.js';
import { Heading } from '../../parts/layout.js';
import { Notice } from '../../parts/notice.js';
import { Badge } from '../../parts/text.js';
import { ContractEditor } from '../contract/editor.js';
import { useAnswer, useDraft } from '../contract/hooks.js';
import { Applied, ContractReview } from '../contract/review.js';
import { InferAgainButton, type Hints } from './hints.js';
import { SamplePreview } from './preview.js';
import { SamplePicker, type Sample } from './sample.js';

interface Draft extends Sample {
  text: string;
  /** The sample's key in the raw zone, if the operator has given one. */
  key?: string;
}

interface Created extends Draft, Saving {
  dataset: string;
  key: string;
  isAccepted: boolean;
}

export function Onboard(): VNode {
  const [draft, keep] = useDraft<Draft>('onboard');
  const [created, setCreated] = useState<Created>();
  function onCreated(outcome: Created): void {
    setCreated(outcome);
    keep(undefined);
  }
  return (
    <>
      <Heading
        title="Add a dataset"
        parent={{ href: '/tables', label: 'Tables' }}
        about="A contract is inferred from a vendor's file. Nothing is stored until you create the table."
      >
        {draft && (
          <button class="button" onClick={() => keep(undefined)}>
            Start again
          </button>
        )}
      </Heading>
      {created && <Done created={created} />}
      {draft && <Workbench draft={draft} keep={keep} onCreated={onCreated} />}
      {!draft && !created && <SamplePicker onChosen={keep} />}
    </>
  );
}

interface WorkbenchProps {
  draft: Draft;
  keep: (draft: Draft) => void;
  onCreated: (created: Created) => void;
}

function Workbench({ draft, keep, onCreated }: WorkbenchProps): VNode {
  const { id, fileName, text, key } = draft;
  const answer = useAnswer('previewSample', { id, text, key });
  const outcome = answer.isCurrent ? answer.data?.outcome : undefined;
  // The last rows stay on show while the contract is half written.
  const last = useRef<Preview['outcome']>(undefined);
  last.current = answer.data?.outcome ?? last.current;
  const [plan, setPlan] = useState<ContractPlan>();
  const review = useAction();
  const open = checkCommentsIn(text).length;
  const request = { name: outcome?.dataset ?? '', text, ifVersion: 0 };
  async function create(): Promise<void> {
    const { dataset, file } = await change('applyContract', request);
    onCreated({ ...draft, dataset, file, key: outcome!.key, isAccepted: outcome!.report.verdict === 'accepted' });
  }
  const inference = {
    id,
    hints: draft.hints,
    onInferred: (next: string, hints: Hints) => keep({ ...draft, hints, text: next }),
  };
  const title = (
    <>
      <h2>Contract</h2>
      {open > 0 ? <Badge label={`${open} to settle`} tone="warn" /> : <Badge label="All settled" tone="good" />}
    </>
  );
  return (
    <>
      {review.error && <Notice tone="bad" title="The table was not created" message={review.error} />}
      <div class="workbench">
        <ContractEditor
          title={title}
          text={text}
          notes={answer}
          inferAgain={<InferAgainButton {...inference} label="Answer" />}
          onText={(edited) => keep({ ...draft, text: edited })}
        >
          <InferAgainButton {...inference} />
          {open > 0 && <span class="muted">Settle {plural(open, 'question')} first.</span>}
          <button
            class="button primary"
            disabled={open > 0 || !outcome || review.isBusy}
            onClick={() => review.run(() => ask('diffContract', request).then(setPlan))}
          >
            Create table…
          </button>
        </ContractEditor>
        {answer.error === undefined ? (
          <SamplePreview
            fileName={fileName}
            outcome={last.current}
            isCurrent={outcome !== undefined}
            onKey={(given) => keep({ ...draft, key: given || undefined })}
          />
        ) : (
          <div class="stack">
            <Notice tone="warn" title="The sample could not be checked" message={answer.error} />
            <SamplePicker text={text} onChosen={(sample) => keep({ ...draft, ...sample })} />
          </div>
        )}
      </div>
      {plan && (
        <ContractReview
          question={`Create the table ${plan.dataset}?`}
          plan={plan}
          apply={create}
          onClose={() => setPlan(undefined)}
        />
      )}
    </>
  );
}

function Done({ created: { id, dataset, text, file, key, isAccepted } }: { created: Created }): VNode {
  const { run, isBusy, error } = useAction();
  async function load(): Promise<void> {
    await change('dropSample', { id, key });
    navigate(withQuery('/deliveries', { dataset }));
  }
  return (
    <>
      <Applied title={`The table ${dataset} is ready for files`} dataset={dataset} text={text} file={file} isNew>
        <a class="button" href={tableLink(dataset, 'schema')}>
          See the table
        </a>
        {isAccepted && (
          <button class="button primary" disabled={isBusy} onClick={() => run(load)}>
            Load the sample
          </button>
        )}
      </Applied>
      {error && <Notice tone="bad" title="The sample was not loaded" message={error} />}
    </>
  );
}
