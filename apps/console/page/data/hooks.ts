import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../shared/core/errors.js';
import type { Input, Reads } from '../../api.js';
import { changes, read } from './client.js';

/** With neither data nor error, it is loading. With both, the data is from the last read that worked. */
export interface Reading<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

interface Freshness<T> {
  /** How long to wait before reading again, given the last answer. */
  pause?: (data?: T) => number;
  /** The read is repeated when this changes. Without `pause`, that is the only time, as suits a costly read. */
  version?: unknown;
}

export const PAUSE_MS = { busy: 700, idle: 4000 };

/** Keeps a read fresh while its component is on show and the tab is visible. */
export function useRead<Name extends keyof Reads>(
  name: Name,
  input: Input<Name>,
  freshness: Freshness<Reads[Name]> = {},
): Reading<Reads[Name]> {
  return useLive(JSON.stringify([name, input]), (signal) => read(name, input, signal), freshness);
}

/** The same for what takes several reads. `key` names what is read, and `last` is the latest answer under that key. */
export function useLive<T>(
  key: string,
  answer: (signal: AbortSignal, last?: T) => Promise<T>,
  freshness: Freshness<T> = {},
): Reading<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: string }>({ key });
  const reload = useRef(() => {});

  useEffect(() => {
    const isPolled = !('version' in freshness) || freshness.pause !== undefined;
    let last = state.key === key ? state.data : undefined;
    let timer: number | undefined;
    let turn: AbortController | undefined;

    /** A request that nobody waits for would keep one of the browser's few connections. */
    function stop(): void {
      clearTimeout(timer);
      turn?.abort();
    }

    async function load(): Promise<void> {
      stop();
      const { signal } = (turn = new AbortController());
      const outcome: Omit<typeof state, 'key'> = await answer(signal, last).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (signal.aborted) return;
      last = outcome.data ?? last;
      setState({ key, data: last, error: outcome.error });
      if (isPolled) timer = window.setTimeout(refresh, freshness.pause?.(outcome.data) ?? PAUSE_MS.idle);
    }

    function refresh(): void {
      if (isPolled && !document.hidden) void load();
    }

    const ended = new AbortController();
    changes.addEventListener('change', refresh, { signal: ended.signal });
    document.addEventListener('visibilitychange', refresh, { signal: ended.signal });
    reload.current = () => void load();
    void load();
    return () => {
      stop();
      ended.abort();
    };
  }, [key, freshness.version]);

  const { data, error } = state.key === key ? state : { data: undefined, error: undefined };
  return { data, error, reload: () => reload.current() };
}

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
