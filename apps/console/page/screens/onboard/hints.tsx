import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TableInput } from '../../../table-api.js';
import { ask } from '../../data/client.js';
import { useAction } from '../../data/hooks.js';
import { Choice, Dialog, type Option } from '../../parts/controls.js';
import { Notice } from '../../parts/notice.js';

/** What a person knows of a sample, as the flags of `lakegate infer` say it. */
export type Hints = Omit<TableInput<'inferSample'>, 'id'>;

/** Throws, with the cause, if no contract would accept the sample. */
export async function inferred(id: string, hints: Hints = {}): Promise<string> {
  const inference = await ask('inferSample', { id, ...hints });
  if ('contract' in inference) return inference.contract;
  const [{ line, message }] = inference.refusal.problems;
  throw new Error(`${inference.refusal.file}${line === undefined ? '' : `, line ${line}`}: ${message}`);
}

const CHOICES: [keyof Hints, string, Record<string, string>][] = [
  ['dateOrder', 'Date order', { dmy: 'Day first (dmy)', mdy: 'Month first (mdy)' }],
  ['decimal', 'Decimal mark', { '.': 'A point: 12.50', ',': 'A comma: 12,50' }],
  ['header', 'First row', { yes: 'A header', no: 'Data' }],
  ['nested', 'Nested values', { yes: 'Structs, lists and maps' }],
];

const TEXTS: [keyof Hints, string][] = [
  ['encoding', 'Encoding'],
  ['delimiter', 'Delimiter (\\t for a tab)'],
  ['sheet', 'Sheet of a workbook'],
  ['rows', 'Path to the rows, in JSON or XML'],
];

interface Props {
  id: string;
  hints?: Hints;
  onInferred: (text: string, hints: Hints) => void;
}

export function InferAgainButton({ label = 'Infer again', ...props }: Props & { label?: string }): VNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <button class="button" onClick={() => setIsOpen(true)}>
        {label}…
      </button>
      {isOpen && <HintsDialog {...props} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function HintsDialog({ id, hints: last = {}, onInferred, onClose }: Props & { onClose: () => void }): VNode {
  const [hints, setHints] = useState(last);
  const { run, isBusy, error } = useAction();
  const set = (name: keyof Hints, value: string): void => setHints({ ...hints, [name]: value || undefined });
  function submit(event: Event): void {
    event.preventDefault();
    run(async () => {
      onInferred(await inferred(id, hints), hints);
      onClose();
    });
  }
  return (
    <Dialog title="Infer the contract again" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <p class="muted">Say what you know of the file, and the rest is detected. The result replaces your edits.</p>
        <div class="hints">
          {CHOICES.map(([name, label, options]) => (
            <Choice
              key={name}
              label={label}
              value={hints[name]}
              options={[['', name === 'nested' ? 'Paths and json' : 'Detect'] as Option, ...Object.entries(options)]}
              onChoose={(value) => set(name, value)}
            />
          ))}
          {TEXTS.map(([name, label]) => (
            <label key={name} class="field">
              {label}
              <input
                placeholder="Detect"
                value={hints[name]}
                onInput={(event) => set(name, event.currentTarget.value)}
              />
            </label>
          ))}
        </div>
        {error && <Notice tone="bad" message={error} />}
        <div class="actions end">
          <button type="button" class="button" onClick={onClose}>
            Cancel
          </button>
          <button class="button primary" disabled={isBusy}>
            Infer
          </button>
        </div>
      </form>
    </Dialog>
  );
}
