import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { MB } from '../../../../../shared/core/limits.js';
import { MAX_SAMPLE_BYTES, SAMPLE_TOO_LARGE } from '../../../sample-limit.js';
import { sendSample } from '../../data/client.js';
import { useAction } from '../../data/hooks.js';
import { DropZone } from '../../parts/drop-zone.js';
import { Notice } from '../../parts/notice.js';
import { InferAgainButton, inferred, type Hints } from './hints.js';

export interface Sample {
  /** In the console's memory. */
  id: string;
  fileName: string;
  hints?: Hints;
}

interface Props {
  /** For a contract that is already written, which the sample is only to be checked against. */
  text?: string;
  onChosen: (sample: Sample & { text: string }) => void;
}

export function SamplePicker({ text, onChosen }: Props): VNode {
  const { run, isBusy, error } = useAction();
  const [sent, setSent] = useState<Sample>();
  async function choose([file, ...others]: File[]): Promise<void> {
    setSent(undefined);
    if (others.length > 0) throw new Error('Choose one file. For several, or a folder, run "lakegate infer".');
    if (file.size > MAX_SAMPLE_BYTES) throw new Error(SAMPLE_TOO_LARGE);
    const sample = { ...(await sendSample(file)), fileName: file.name };
    setSent(sample);
    onChosen({ ...sample, text: text ?? (await inferred(sample.id)) });
  }
  return (
    <>
      {error && (
        <Notice tone="bad" title="No contract was inferred" message={error}>
          {sent && (
            <InferAgainButton id={sent.id} onInferred={(next, hints) => onChosen({ ...sent, hints, text: next })} />
          )}
        </Notice>
      )}
      <DropZone
        title={isBusy ? 'Reading the sample…' : 'Drop a sample here, or browse'}
        hint={`One file of up to ${MAX_SAMPLE_BYTES / MB} MB, under the name that the vendor gives it`}
        isDisabled={isBusy}
        onFiles={(files) => files.length > 0 && run(() => choose(files))}
      />
    </>
  );
}
