import type { ComponentChildren, VNode } from 'preact';
import type { Tone } from '../data/states.js';
import { Text } from './text.js';

interface Props {
  tone: Tone;
  title?: string;
  message?: string;
  /** What can be done about it. */
  children?: ComponentChildren;
}

export function Notice({ tone, title, message, children }: Props): VNode {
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
