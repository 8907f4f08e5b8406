import type { Context } from '../../shared/ledger/context.js';

export const DEFAULT_DIR = '.lakegate';

/** As long as one Lambda may run. */
export const WAIT_SECONDS = 900;

/** Which stack a command addresses: a deployed stage, or else the local stack in `dir`. */
export interface StackChoice {
  dir: string;
  stage?: string;
  region?: string;
}

/** Imports late, because every command loads this file and most need only one kind of stack, or none. */
export async function connect({ dir, stage, region }: StackChoice): Promise<Context> {
  if (stage === undefined) return (await import('../local/stack-file.js')).connectLocal(dir);
  const { findStage, stageContext } = await import('../../shared/runtime/stage.js');
  return stageContext(await findStage(stage, region));
}
