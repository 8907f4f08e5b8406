import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { harmless } from '../../../../shared/core/wording.js';
import { useAction } from '../data/hooks.js';
import { Icon } from './icon.js';
import { Notice } from './notice.js';
import { Text } from './text.js';

export type Option = [value: string, label: string];

interface ChoiceProps {
  label: string;
  value?: string;
  options: Option[];
  onChoose: (value: string) => void;
}

/** A value that came in a link is shown even if it is not among the options. */
export function Choice({ label, value = '', options, onChoose }: ChoiceProps): VNode {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {harmless(text)}
          </option>
        ))}
      </select>
    </label>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** The browser's own modal, which keeps the focus inside and closes on Escape. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    // Nothing outside can take the focus until the dialog has left the page.
    return () => void setTimeout(() => opener?.focus());
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** The foot of a dialog that only shows something. */
export function CloseButton({ onClose }: Pick<DialogProps, 'onClose'>): VNode {
  return (
    <div class="actions end">
      <button class="button" onClick={onClose}>
        Close
      </button>
    </div>
  );
}

interface ActionProps {
  label: string;
  /** For a button that each row of a list has. */
  isPlain?: boolean;
  act: () => Promise<unknown>;
}

/** A button with no confirmation, for actions such as a retry that cannot lose data. */
export function ActionButton({ label, isPlain, act }: ActionProps): VNode {
  const { run, isBusy, error } = useAction();
  return (
    <>
      <button class={`button ${isPlain ? '' : 'primary'}`} disabled={isBusy} onClick={() => run(act)}>
        <Icon name="retry" />
        {label}
      </button>
      {error && (
        <p class="fault" role="alert">
          <Text>{error}</Text>
        </p>
      )}
    </>
  );
}

interface ConfirmProps {
  label: string;
  question: string;
  /** Its reason is required. */
  isDestructive?: boolean;
  act: (reason: string) => Promise<unknown>;
  /** What will happen. */
  children: ComponentChildren;
}

/** A button that asks first, and takes a reason for the timeline. */
export function ConfirmButton(props: ConfirmProps): VNode {
  // The props are kept as they were at the click: a live update must not change what is being agreed to.
  const [asked, setAsked] = useState<ConfirmProps>();
  return (
    <>
      <button class="button" onClick={() => setAsked(props)}>
        {props.label}…
      </button>
      {asked && <Question {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

interface QuestionProps extends ConfirmProps {
  /** Below what will happen. */
  details?: ComponentChildren;
  /** It cannot be agreed to yet. */
  isBlocked?: boolean;
  onClose: () => void;
}

export function Question(props: QuestionProps): VNode {
  const { label, question, isDestructive, isBlocked, act, children, details, onClose } = props;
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
        {details}
        <label class="field">
          {isDestructive ? 'Reason' : 'Reason (optional)'}
          <input
            autofocus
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
          <button class={`button ${isDestructive ? 'danger' : 'primary'}`} disabled={isBusy || isBlocked}>
            {label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
