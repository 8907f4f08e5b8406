import { createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';

export const Stage = createContext<string | undefined>(undefined);

/** A command to copy. It names the console's stage, or it would act on the local stack. */
export function Command({ words }: { words: string }): VNode {
  const stage = useContext(Stage);
  return <code>lakegate {stage === undefined ? words : `${words} --stage ${stage}`}</code>;
}
