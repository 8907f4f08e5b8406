import type { ComponentChildren, VNode } from 'preact';
import type { Reading } from '../data/hooks.js';
import type { Tone } from '../data/states.js';
import { Text } from './text.js';

interface NoticeProps {
  tone: Tone;
  title?: string;
  message?: string;
  /** What can be done about it. */
  children?: ComponentChildren;
}

export function Notice({ tone, title, message, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>
        {title && <strong>{title}</strong>}
        {message?.split('\n').map((line) => (
          <p key={line}>
            <Text>{line}</Text>
          </p>
        ))}
      </div>
      {children && <div class="actions">{children}</div>}
    </div>
  );
}

interface LoadedProps<T> {
  reading: Reading<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows a read's data, and what stands in for it while it loads or fails. */
export function Loaded<T>({ reading: { data, error, reload }, children }: LoadedProps<T>): VNode {
  const title = data === undefined ? 'This could not be loaded' : 'This may be out of date';
  return (
    <>
      {error !== undefined && (
        <Notice tone={data === undefined ? 'bad' : 'warn'} title={title} message={error}>
          <button class="button" onClick={reload}>
            Try again
          </button>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && error === undefined && (
        <div class="skeleton" role="progressbar" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </>
  );
}
