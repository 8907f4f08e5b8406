import type { VNode } from 'preact';
import { perform, question, VERBS, type ActionRequest } from '../data/actions.js';
import { ActionButton } from './controls.js';

interface Props extends ActionRequest {
  /** Follows the verb, as in "Retry 15". */
  object?: string;
  /** With no question first. Only for what cannot lose or double any data. */
  isInstant?: boolean;
  isPrimary?: boolean;
}

/** A button for an action on deliveries or dead letters, as they are shown now. */
export function ActOn({ object, isInstant, isPrimary, ...request }: Props): VNode {
  const label = [VERBS[request.action].label, object].join(' ').trim();
  if (isInstant) return <ActionButton label={label} isPlain={!isPrimary} act={() => perform(request)} />;
  return (
    <button class={`button ${isPrimary ? 'primary' : ''}`} onClick={() => question.set(request)}>
      {label}…
    </button>
  );
}
