import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../../shared/core/errors.js';
import type { Changes, Input } from '../../../api.js';
import { ask } from '../../data/client.js';
import { Stage } from '../../parts/text.js';

export interface Answer<T> {
  data?: T;
  error?: string;
  /** False while the answer is to an earlier input. */
  isCurrent: boolean;
}

const TYPING_PAUSE_MS = 300;

/** Asks the server about a text each time its author pauses. The last answer stays on show meanwhile. */
export function useAnswer<Name extends 'checkContract' | 'previewSample'>(
  name: Name,
  input: Input<Name>,
): Answer<Changes[Name]> {
  const key = JSON.stringify(input);
  const [last, setLast] = useState<{ key: string; data?: Changes[Name]; error?: string }>();
  // One at a time: a large sample takes longer to check than a pause lasts, and the server cannot be told to stop.
  const turn = useRef(Promise.resolve());
  useEffect(() => {
    let isWanted = true;
    async function load(): Promise<void> {
      if (!isWanted) return;
      const outcome = await ask(name, input).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (isWanted) setLast({ key, ...outcome });
    }
    const timer = setTimeout(() => void (turn.current = turn.current.then(load)), last ? TYPING_PAUSE_MS : 0);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key]);
  return { data: last?.data, error: last?.error, isCurrent: last?.key === key };
}

/** State that the browser keeps for this stack, so that it outlives a change of screen or a reload. */
export function useDraft<T>(name: string): [T | undefined, (draft: T | undefined) => void] {
  const key = `lakegate.draft.1.${useContext(Stage) ?? ''}.${name}`;
  const [draft, setDraft] = useState(() => stored<T>(key));
  function keep(next: T | undefined): void {
    setDraft(next);
    if (next === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(next));
  }
  return [draft, keep];
}

function stored<T>(key: string): T | undefined {
  const json = localStorage.getItem(key);
  return json === null ? undefined : (JSON.parse(json) as T);
}
