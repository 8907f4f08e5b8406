import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ContractPlan } from '../../../../../shared/operations/contracts/apply.js';
import type { ContractStep } from '../../../../../shared/operations/contracts/history.js';
import { ask, change, read } from '../../data/client.js';
import { useAction, useRead } from '../../data/hooks.js';
import { CloseButton, Dialog } from '../../parts/controls.js';
import { Card } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Ago, Badge, Text } from '../../parts/text.js';
import { LongText } from '../../parts/values.js';
import { ContractReview } from '../contract/review.js';
import type { Outcome } from './contract.js';

interface Props {
  /** Newest first. */
  steps: ContractStep[];
  onApplied: (outcome: Outcome) => void;
}

export function ContractVersions({ steps, onApplied }: Props): VNode {
  const [planned, setPlanned] = useState<{ to: number; plan: ContractPlan }>();
  const [viewed, setViewed] = useState<number>();
  const { shown, more } = useFirst(steps, 10);
  const review = useAction();
  const name = steps[0].dataset;
  async function plan(to: number): Promise<void> {
    setPlanned({ to, plan: await ask('revertContract', { name, to, dryRun: true }) });
  }
  async function revert(to: number, ifVersion: number): Promise<void> {
    const { text } = await read('contract', { name, version: to });
    onApplied({ ...(await change('revertContract', { name, to, ifVersion })), text });
    setPlanned(undefined);
  }
  return (
    <Card title="Versions of the contract">
      {review.error && <Notice tone="bad" title="The contract was not reverted" message={review.error} />}
      <ol class="entries">
        {shown.map((step) => (
          <li key={step.version}>
            <div>
              <h3>
                Version {step.version}{' '}
                <span class="muted">
                  <Ago at={step.appliedAt} />
                  {step.actor && <Text>{`, by ${step.actor}`}</Text>}
                </span>
              </h3>
              {linesOf(step).map((line) => (
                <p key={line}>
                  <Text>{line}</Text>
                </p>
              ))}
            </div>
            {step.current ? (
              <Badge label="In force" tone="good" />
            ) : (
              <div class="actions">
                <button class="button" onClick={() => setViewed(step.version)}>
                  View
                </button>
                <button class="button" disabled={review.isBusy} onClick={() => review.run(() => plan(step.version))}>
                  Revert to {step.version}…
                </button>
              </div>
            )}
          </li>
        ))}
      </ol>
      {more}
      {viewed && <VersionText name={name} version={viewed} onClose={() => setViewed(undefined)} />}
      {planned && (
        <ContractReview
          question={`Revert the contract of ${name} to version ${planned.to}?`}
          plan={planned.plan}
          apply={() => revert(planned.to, planned.plan.version)}
          onClose={() => setPlanned(undefined)}
        />
      )}
    </Card>
  );
}

function linesOf({ version, revertedTo, by, changes }: ContractStep): string[] {
  const lines = changes.map(({ description }) => description);
  if (by) lines.unshift(by === 'rebuild' ? 'Rebuild the table' : 'Roll a rebuild back');
  else if (revertedTo !== undefined) lines.unshift(`Revert to version ${revertedTo}`);
  return lines.length > 0 ? lines : [version === 1 ? 'Create the table' : 'Only the text changes'];
}

function VersionText({ name, version, onClose }: { name: string; version: number; onClose: () => void }): VNode {
  const reading = useRead('contract', { name, version }, { version });
  return (
    <Dialog title={`Version ${version} of the contract of ${name}`} onClose={onClose}>
      <div class="stack wide">
        <Loaded reading={reading}>{({ text }) => <LongText text={text} />}</Loaded>
        <CloseButton onClose={onClose} />
      </div>
    </Dialog>
  );
}
