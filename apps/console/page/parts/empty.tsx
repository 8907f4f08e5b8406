import type { ComponentChildren, VNode } from 'preact';
import { Command } from './command.js';
import { Icon, type IconName } from './icon.js';

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="card empty">
      <span class={`emblem ${icon === 'check' ? 'good' : 'plain'}`}>
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </div>
  );
}

export function NoDatasets(): VNode {
  return (
    <Empty icon="table" title="No datasets yet">
      Draft a contract from a vendor's file with <code>lakegate infer FILE</code>, then create its table with{' '}
      <Command words="contract apply PATH" />.
    </Empty>
  );
}
