import { createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { formatCount, harmless } from '../../../../shared/core/wording.js';
import { formatAgo, formatTime } from '../data/format.js';
import type { Look } from '../data/states.js';

/** For all that may hold a vendor's text. Controls are spelt out, and right-to-left script cannot move its neighbours. */
export function Text({ children = '' }: { children?: string }): VNode {
  return <bdi dir="ltr">{harmless(children)}</bdi>;
}

export function Ago({ at }: { at: number }): VNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={formatTime(at)}>
      {formatAgo(at)}
    </time>
  );
}

export function Badge({ label, tone }: Look): VNode {
  return <span class={`badge ${tone}`}>{label}</span>;
}

/** A link only where there is a page to go to. */
export function LinkedText({ href, children }: { href?: string; children: string }): VNode {
  const text = <Text>{children}</Text>;
  return href ? <a href={href}>{text}</a> : text;
}

const MAX_NAMES = 200;

/** The files that a question or a result is about. */
export function Names({ of }: { of: { name: string; href?: string; note?: string }[] }): VNode | null {
  if (of.length === 0) return null;
  return (
    <ul class="names">
      {of.slice(0, MAX_NAMES).map(({ name, href, note }, at) => (
        <li key={at}>
          <strong>
            <LinkedText href={href}>{name}</LinkedText>
          </strong>{' '}
          <span class="muted">
            <Text>{note}</Text>
          </span>
        </li>
      ))}
      {of.length > MAX_NAMES && <li class="muted">and {formatCount(of.length - MAX_NAMES)} more</li>}
    </ul>
  );
}

export const Stage = createContext<string | undefined>(undefined);

/** A command to copy. It names the console's stage, or it would act on the local stack. */
export function Command({ words }: { words: string }): VNode {
  const stage = useContext(Stage);
  return <code>lakegate {stage === undefined ? words : `${words} --stage ${stage}`}</code>;
}
