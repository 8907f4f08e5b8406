import { plural } from '../../../shared/core/wording.js';
import { rehearseBatch } from '../drill/batch-day.js';
import {
  batchPassed,
  formatBatchDay,
  findingsJson,
  formatFindings,
  formatIntroduction,
  lakegatePassed,
} from '../drill/findings.js';
import { rehearse, type Rehearsal } from '../drill/rehearse.js';
import { withScratchStack } from '../drill/scratch-stack.js';
import { STAGES, type StageName } from '../drill/stages.js';
import { EXIT, print, printJson } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import type { OutputOptions } from './options.js';

export interface DrillOptions extends OutputOptions {
  port?: number;
}

export async function drill({ port, json }: DrillOptions): Promise<void> {
  if (!json) print(`${formatIntroduction()}\n`);
  const stages = Object.keys(STAGES) as StageName[];
  const progress = startProgress('', stages.length, (total) => plural(total, 'kill'));
  const rehearsals: Rehearsal[] = [];
  const moments = await withScratchStack(port, async (ctx, dir) => {
    for (const stage of stages) {
      progress.update(rehearsals.length, STAGES[stage].label);
      rehearsals.push(await rehearse(ctx, dir, stage));
    }
    return rehearseBatch(ctx, dir);
  }).finally(() => progress.clear());
  if (!rehearsals.every(lakegatePassed) || !batchPassed(moments)) process.exitCode = EXIT.negative;
  if (json) printJson(findingsJson(rehearsals, moments));
  else print(formatFindings(rehearsals), formatBatchDay(moments));
}
