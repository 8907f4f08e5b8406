import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from '../data/use-action.js';
import { Dialog } from './dialog.js';
import { Notice } from './notice.js';

interface Props {
  label: string;
  question: string;
  /** Its reason is required. */
  isDestructive?: boolean;
  act: (reason: string) => Promise<unknown>;
  /** What will happen. */
  children: ComponentChildren;
}

/** A button that asks first, and takes a reason for the timeline. */
export function ConfirmButton(props: Props): VNode {
  // As they were at the click: a live update must not change what is being agreed to.
  const [asked, setAsked] = useState<Props>();
  return (
    <>
      <button class="button" onClick={() => setAsked(props)}>
        {props.label}…
      </button>
      {asked && <Question {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function Question({ label, question, isDestructive, act, children, onClose }: Props & { onClose: () => void }): VNode {
  const [reason, setReason] = useState('');
  const { run, isBusy, error } = useAction();
  function submit(event: Event): void {
    event.preventDefault();
    run(() => act(reason).then(onClose));
  }
  return (
    <Dialog title={question} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <p class="muted">{children}</p>
        <label class="field">
          {isDestructive ? 'Reason' : 'Reason (optional)'}
          <input
            required={isDestructive}
            maxLength={500}
            placeholder="Kept in the timeline, with your name"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
        </label>
        {error && <Notice tone="bad" message={error} />}
        <div class="actions end">
          <button type="button" class="button" onClick={onClose}>
            Cancel
          </button>
          <button class={`button ${isDestructive ? 'danger' : 'primary'}`} disabled={isBusy}>
            {label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
