import type { ComponentChildren, VNode } from 'preact';

interface Props {
  id?: string;
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ id, title, aside, children }: Props): VNode {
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
