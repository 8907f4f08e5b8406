import type { ComponentChildren, VNode } from 'preact';

export interface Column<T> {
  title: string;
  cell: (item: T) => ComponentChildren;
  /** `main` takes the spare width. `minor` and `number minor` are left out on a narrow screen. */
  kind?: 'main' | 'number' | 'minor' | 'number minor';
}

interface Props<T> {
  items: T[];
  columns: Column<T>[];
  keyOf: (item: T) => string | number;
}

export function List<T>({ items, columns, keyOf }: Props<T>): VNode {
  return (
    <div class="card scroll">
      <table class="list">
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} class={kind} scope="col">
                {title}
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
