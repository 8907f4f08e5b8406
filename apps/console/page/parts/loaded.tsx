import type { ComponentChildren, VNode } from 'preact';
import type { Reading } from '../data/use-read.js';
import { Notice } from './notice.js';

interface Props<T> {
  reading: Reading<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows a read's data, and what stands in for it while it loads or fails. */
export function Loaded<T>({ reading: { data, error, reload }, children }: Props<T>): VNode {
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
