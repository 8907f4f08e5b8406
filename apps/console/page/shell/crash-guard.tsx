import type { ComponentChildren, VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { messageOf } from '../../../../shared/core/errors.js';
import { Notice } from '../parts/notice.js';

/** A screen that throws would otherwise freeze, and pass for live. An upgrade under an open page can cause that. */
export function CrashGuard({ children }: { children: ComponentChildren }): VNode {
  const [error] = useErrorBoundary((thrown) => reportError(thrown)) as [unknown, unknown];
  if (!error) return <>{children}</>;
  return (
    <Notice tone="bad" title="This screen has failed" message={messageOf(error)}>
      <button class="button" onClick={() => location.reload()}>
        Reload
      </button>
    </Notice>
  );
}
