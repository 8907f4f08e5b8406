import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon } from './icon.js';

interface Props {
  label: string;
  placeholder: string;
  value?: string;
  onSearch: (text: string) => void;
}

const TYPING_MS = 250;

/** Searches once the typing pauses. */
export function SearchBox({ label, placeholder, value = '', onSearch }: Props): VNode {
  const [typed, setTyped] = useState(value);
  const sent = useRef(value);
  const timer = useRef<number>(undefined);
  // Back, or a link, has changed the search.
  useLayoutEffect(() => {
    if (value !== sent.current) setTyped((sent.current = value));
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => onSearch((sent.current = text.trim())), TYPING_MS);
  }
  return (
    <label class="field search">
      {label}
      <Icon name="search" />
      <input
        type="search"
        placeholder={placeholder}
        maxLength={1024}
        spellcheck={false}
        value={typed}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </label>
  );
}
