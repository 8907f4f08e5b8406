import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { harmless } from '../../../../shared/core/wording.js';
import { Icon } from './icon.js';
import { Text } from './text.js';

interface Props {
  title: string;
  badge?: VNode;
  about?: ComponentChildren;
  parent?: { href: string; label: string };
  /** The screen's actions. */
  children?: ComponentChildren;
}

export function Heading({ title, badge, about, parent, children }: Props): VNode {
  useEffect(() => void (document.title = `${harmless(title)} · Lakegate`), [title]);
  return (
    <header class="heading">
      <div>
        {parent && (
          <a class="parent" href={parent.href}>
            <Icon name="left" />
            {parent.label}
          </a>
        )}
        <div class="title">
          <h1>
            <Text>{title}</Text>
          </h1>
          <span role="status">{badge}</span>
        </div>
        {about && <p class="muted">{about}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </header>
  );
}
