import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { harmless } from '../../../../shared/core/wording.js';
import type { Origin } from '../data/location.js';
import { Icon, type IconName } from './icon.js';
import { Command, Text } from './text.js';

interface HeadingProps {
  title: string;
  badge?: VNode;
  about?: ComponentChildren;
  parent?: Origin;
  /** The screen's actions. */
  children?: ComponentChildren;
}

export function Heading({ title, badge, about, parent, children }: HeadingProps): VNode {
  useEffect(() => void (document.title = `${harmless(title)} · Lakegate`), [title]);
  return (
    <header class="heading">
      <div>
        {parent && (
          <a class="parent" href={parent.href} data-scroll={parent.scroll}>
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

interface CardProps {
  id?: string;
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ id, title, aside, children }: CardProps): VNode {
  return (
    <section id={id} class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Leaves out what has no value. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(of).filter(([, value]) => Boolean(value));
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Column<T> {
  title: string;
  /** In place of the title. */
  head?: ComponentChildren;
  cell: (item: T) => ComponentChildren;
  /** `main` takes the spare width. `minor` and `number minor` are left out on a narrow screen. */
  kind?: 'main' | 'number' | 'minor' | 'number minor' | 'pick';
}

interface ListProps<T> {
  items: T[];
  columns: Column<T>[];
  keyOf: (item: T) => string | number;
}

export function List<T>({ items, columns, keyOf }: ListProps<T>): VNode {
  return (
    <div class="card scroll">
      <table class="list">
        <thead>
          <tr>
            {columns.map(({ title, head, kind }) => (
              <th key={title} class={kind} scope="col">
                {head ?? title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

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
      <a href="/onboard">Add one from a vendor's file</a>, or create a table from its contract with{' '}
      <Command words="contract apply PATH" />.
    </Empty>
  );
}
