import type { VNode } from 'preact';
import type { DeliveryAction } from '../../../../shared/core/delivery-actions.js';
import type { Delivery, DeliveryState } from '../../../../shared/core/delivery.js';
import { formatCount } from '../../../../shared/core/wording.js';
import {
  countOf,
  deliveryIdsOf,
  dismiss,
  isLetter,
  nameOf,
  reports,
  resume,
  VERBS,
  type ActionReport,
  type Target,
} from '../data/actions.js';
import { readDeliveries } from '../data/deliveries.js';
import { PAUSE_MS, useLive } from '../data/hooks.js';
import { deliveryLink } from '../data/location.js';
import { isBusy, isUnderWay, STATE_LOOKS, type Tone } from '../data/states.js';
import { useStore } from '../data/store.js';
import { Icon } from '../parts/icon.js';
import { Names, Text } from '../parts/text.js';

/** By the deliveries' ids. */
type Verdicts = ReadonlyMap<string, Delivery>;

/** What the latest actions did, at the foot of whichever screen is open. */
export function ActionReports(): VNode {
  const shown = useStore(reports).filter(({ isQuiet, skipped, error }) => !isQuiet || skipped.length > 0 || error);
  return (
    <div class="reports" aria-live="polite">
      {shown.map((report) => (
        <Report key={report.id} report={report} />
      ))}
    </div>
  );
}

function Report({ report }: { report: ActionReport }): VNode {
  const { action, targets, done, skipped, isRunning, error } = report;
  const ids = action === 'discard' || action === 'hold' ? [] : done.flatMap(deliveryIdsOf);
  const verdicts = useVerdicts(ids);
  const states = ids.map((id) => verdicts?.get(id)?.state);
  const refused = [...(verdicts?.values() ?? [])].filter(({ state }) => STATE_LOOKS[state].tone === 'bad');
  const isOpen = isRunning || states.some(isUnderWay);
  const isClean = skipped.length + refused.length === 0;
  const tone: Tone = error ? 'bad' : isOpen ? 'busy' : isClean ? 'good' : 'warn';
  const all = countOf(targets.length, targets);
  const share = done.length === targets.length ? all : `${formatCount(done.length)} of ${all}`;
  const counts = [...tally(action, states), skipped.length > 0 && `${formatCount(skipped.length)} skipped`];
  return (
    <section class={`notice report ${tone}`} aria-label="Result">
      <div>
        <strong>{isRunning ? `${VERBS[action].doing} ${all}…` : `${VERBS[action].done} ${share}`}</strong>
        <p>{counts.filter(Boolean).join(', ')}</p>
        {error && (
          <p role="alert">
            <Text>{`It stopped there, and may have done a few more. ${error}`}</Text>
          </p>
        )}
      </div>
      <div class="actions">
        {error && (
          <button class="button" onClick={() => void resume(report)}>
            Go on
          </button>
        )}
        {!isRunning && (
          <button class="button quiet" aria-label="Close the result" onClick={() => dismiss(report)}>
            <Icon name="cross" />
          </button>
        )}
      </div>
      {isRunning && targets.length > 1 && <progress value={done.length + skipped.length} max={targets.length} />}
      <Names of={skipped.map(({ target, why }) => ({ name: nameOf(target), href: linkTo(target), note: why }))} />
      {refused.length > 0 && (
        <details>
          <summary>Those that did not load</summary>
          <Names
            of={refused.map((file) => ({ name: file.key, href: deliveryLink(file), note: file.reason?.message }))}
          />
        </details>
      )}
    </section>
  );
}

function linkTo(target: Target): string | undefined {
  const id = isLetter(target) ? target.files.find(({ state }) => state)?.delivery : target.id;
  return id && deliveryLink({ id });
}

/** Follows each delivery until it has its verdict, which then stands. */
function useVerdicts(ids: string[]): Verdicts | undefined {
  async function load(signal: AbortSignal, last: Verdicts = new Map()): Promise<Verdicts> {
    const open = ids.filter((id) => isBusy(last.get(id)?.state ?? 'validating'));
    const found = await readDeliveries(open, signal);
    return new Map([...last, ...found.map((delivery) => [delivery.id, delivery] as const)]);
  }
  const pause = (found?: Verdicts): number =>
    PAUSE_MS[ids.some((id) => isUnderWay(found?.get(id)?.state)) ? 'busy' : 'idle'];
  return useLive('', load, { version: ids.length, pause }).data;
}

/** As in "15 loaded" and "8 still quarantined". */
function tally(action: DeliveryAction, states: (DeliveryState | undefined)[]): string[] {
  const words: Partial<Record<DeliveryState, string>> =
    action === 'replay' ? { failed: 'failed again' } : { quarantined: 'still quarantined' };
  const counts = new Map<string, number>([['loaded', 0]]);
  for (const state of states) {
    const word = !state || isUnderWay(state) ? 'under way' : (words[state] ?? STATE_LOOKS[state].label.toLowerCase());
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return [...counts].filter(([, count]) => count > 0).map(([word, count]) => `${formatCount(count)} ${word}`);
}
