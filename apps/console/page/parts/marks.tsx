// The squares that show a state in a grid of dates, and their legend.
import type { VNode } from 'preact';
import type { Look } from '../data/states.js';
import { Icon, type IconName } from './icon.js';

export interface MarkLook extends Look {
  icon?: IconName;
}

export function Mark<State extends string>({ looks, state }: { looks: Record<State, MarkLook>; state: State }): VNode {
  const { tone, icon } = looks[state];
  return <span class={`mark ${tone} ${state}`}>{icon && <Icon name={icon} />}</span>;
}

export function Legend({ looks }: { looks: Record<string, MarkLook> }): VNode {
  return (
    <ul class="legend">
      {Object.entries(looks).map(([state, { label }]) => (
        <li key={state}>
          <Mark looks={looks} state={state} />
          {label}
        </li>
      ))}
    </ul>
  );
}
