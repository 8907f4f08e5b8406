import { useState } from 'preact/hooks';
import { messageOf } from '../../../../shared/core/errors.js';

interface Action {
  isBusy: boolean;
  error?: string;
  /** Does nothing while the last one is under way. */
  run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isBusy: false });
  function run(work: () => Promise<unknown>): void {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: unknown) => setState({ isBusy: false, error: messageOf(error) }),
    );
  }
  return { ...state, run };
}
