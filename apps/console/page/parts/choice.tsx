import type { VNode } from 'preact';
import { harmless } from '../../../../shared/core/wording.js';

export type Option = [value: string, label: string];

interface Props {
  label: string;
  value?: string;
  options: Option[];
  onChoose: (value: string) => void;
}

/** A value that came in a link is shown even if it is not among the options. */
export function Choice({ label, value = '', options, onChoose }: Props): VNode {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {harmless(text)}
          </option>
        ))}
      </select>
    </label>
  );
}
