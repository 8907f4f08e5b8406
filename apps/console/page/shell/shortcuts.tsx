import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { navigate } from '../data/location.js';
import { CloseButton, Dialog } from '../parts/controls.js';
import { SECTIONS } from './sidebar.js';

const HELP: [keys: string[], meaning: string][] = [
  ...SECTIONS.map(({ key, label }): [string[], string] => [['g', key], label]),
  [['j'], 'Next item in a list'],
  [['k'], 'Previous item'],
  [['x'], 'Select that item'],
  [['/'], 'Search the list'],
  [['←', '→'], 'Move in the calendar'],
  [['?'], 'This help'],
];

/** Where a key is meant for something else. */
const TYPING = 'input:not([type=checkbox]), textarea, select, dialog, [contenteditable]';

export function useShortcuts(showHelp: () => void): void {
  useLayoutEffect(() => {
    let previous = '';
    function onKey(event: KeyboardEvent): void {
      const { key, target, metaKey, ctrlKey, altKey } = event;
      if (metaKey || ctrlKey || altKey || (target as Element).closest(TYPING)) return;
      const section = previous === 'g' && SECTIONS.find((candidate) => candidate.key === key);
      previous = key;
      if (section) navigate(`/${section.path}`);
      else if (key === 'j' || key === 'k') focusItem(key === 'j' ? 1 : -1);
      else if (key === 'x') (target as Element).closest('tr')?.querySelector<HTMLElement>('.pick input')?.click();
      else if (key === '/') focusSearch(event);
      else if (key === '?') showHelp();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

function focusSearch(event: KeyboardEvent): void {
  event.preventDefault();
  document.querySelector<HTMLElement>('main [type=search]')?.focus();
}

function focusItem(step: number): void {
  const items = [...document.querySelectorAll<HTMLElement>('main .item-link')];
  items[Math.max(0, items.findIndex((item) => item === document.activeElement) + step)]?.focus();
}

export function ShortcutHelp({ onClose }: { onClose: () => void }): VNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="shortcuts">
        {HELP.map(([keys, meaning]) => (
          <div key={meaning}>
            <dt>{meaning}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      <CloseButton onClose={onClose} />
    </Dialog>
  );
}
