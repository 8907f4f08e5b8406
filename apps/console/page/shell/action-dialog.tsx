import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { DeliveryAction } from '../../../../shared/core/delivery-actions.js';
import { formatCount } from '../../../../shared/core/wording.js';
import {
  countOf,
  isDiscarded,
  isLetter,
  leftOutOf,
  nameOf,
  perform,
  question,
  VERBS,
  type ActionRequest,
  type Target,
} from '../data/actions.js';
import { readCorrections } from '../data/deliveries.js';
import { useLive } from '../data/hooks.js';
import { useStore } from '../data/store.js';
import { Question } from '../parts/controls.js';
import { Notice } from '../parts/notice.js';
import { Names } from '../parts/text.js';

const EFFECTS: Record<DeliveryAction, string> = {
  retry: 'A retried file is checked again under its current contract. If it still breaks it, it is quarantined again.',
  replay: 'A replayed file goes through the pipeline again. It loads once, however often it is replayed.',
  release:
    'A released file skips its quality checks and the duplicate check, and everyone who reads the ' +
    'table will see its rows. Its values must still fit their types.',
  hold: 'A quarantined file is not loaded until it is retried. If it is part of a batch, the batch waits.',
  discard: 'A discarded file is not loaded. It stays in the raw zone, and can still be retried.',
};

const LETTER_DISCARD = 'A discarded message is deleted. Its file is not loaded, and stays in the raw zone.';

/** The question before an action on deliveries or dead letters. */
export function ActionDialog(): VNode | null {
  const request = useStore(question);
  useEffect(() => {
    addEventListener('popstate', close);
    return () => removeEventListener('popstate', close);
  }, []);
  return request ? <ActionQuestion request={request} /> : null;
}

function close(): void {
  question.set(undefined);
}

function ActionQuestion({ request }: { request: ActionRequest }): VNode {
  const { action } = request;
  const leftOut = leftOutOf(action, request.targets);
  const suited = request.targets.filter((target) => !leftOut.has(target));
  const mayDouble = action === 'retry' || action === 'release';
  const ids = mayDouble ? suited.map(({ id }) => id) : [];
  const { data: warnings, error } = useLive('', (signal) => readCorrections(ids, signal), { version: 0 });
  const [takesCorrected, setTakesCorrected] = useState(suited.length === 1);
  const corrected = suited.filter(({ id }) => warnings?.has(id));
  const targets = takesCorrected ? suited : suited.filter(({ id }) => !warnings?.has(id));
  const noteOn = (target: Target): string | undefined =>
    isDiscarded(target) ? 'It was discarded earlier.' : undefined;

  const count = countOf(targets.length, suited);
  return (
    <Question
      label={VERBS[action].label}
      question={`${VERBS[action].label} ${suited.length === 1 ? count.replace('1', 'this') : count}?`}
      isDestructive={(action !== 'retry' && action !== 'replay') || (takesCorrected && corrected.length > 0)}
      isBlocked={targets.length === 0 || (!warnings && !error)}
      act={(reason) => Promise.resolve(void perform({ ...request, targets }, reason))}
      onClose={close}
      details={
        <>
          <Names of={targets.map((target) => ({ name: nameOf(target), note: noteOn(target) }))} />
          {error && <Notice tone="warn" title="Later corrections could not be looked for" message={error} />}
          {corrected.length > 0 && suited.length === 1 && (
            <Notice tone="warn" title="It may have been corrected" message={warnings?.get(corrected[0].id)} />
          )}
          {corrected.length > 0 && suited.length > 1 && (
            <div class="notice warn stack">
              <details>
                <summary>{countOf(corrected.length, suited)} may have been corrected already</summary>
                <Names of={corrected.map((target) => ({ name: nameOf(target), note: warnings?.get(target.id) }))} />
              </details>
              <label class="check">
                <input type="checkbox" checked={takesCorrected} onClick={() => setTakesCorrected(!takesCorrected)} />
                Include anyway, though rows could count twice
              </label>
            </div>
          )}
          {leftOut.size > 0 && (
            <details>
              <summary class="muted">{formatCount(leftOut.size)} left out</summary>
              <Names of={[...leftOut].map(([target, note]) => ({ name: nameOf(target), note }))} />
            </details>
          )}
        </>
      }
    >
      {action === 'discard' && isLetter(suited[0]) ? LETTER_DISCARD : EFFECTS[action]}
    </Question>
  );
}
