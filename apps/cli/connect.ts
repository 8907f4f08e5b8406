import type { Context } from '../../shared/ledger/context.js';
import { connectLocal } from '../local/stack-file.js';
import type { StackChoice } from './options.js';

/** The deployed stack if a stage is named, and else the local one. */
export async function connect({ dir, stage, region }: StackChoice): Promise<Context> {
  if (stage === undefined) return connectLocal(dir);
  const { findStage, stageContext } = await import('../../shared/runtime/stage.js');
  return stageContext(await findStage(stage, region));
}
