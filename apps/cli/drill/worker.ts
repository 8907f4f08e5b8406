// The process that the drill kills. It overwrites the day in the two folders and in the table, and dies at one stage.
import type { QueueMessage } from '../../../shared/core/ports/queues.js';
import { connectLocal } from '../../local/stack-file.js';
import { invoke } from './invocations.js';
import { FOLDER_JOBS, runFolderJob } from './plain-folder.js';
import { CORRECTION } from './sales.js';
import { STAGES, watchPorts, type StageName } from './stages.js';

export interface Assignment {
  dir: string;
  stage: StageName;
  message: QueueMessage;
  hasNoFolders?: boolean;
}

const { dir, stage, message, hasNoFolders } = JSON.parse(process.argv[2]) as Assignment;

/** The process kills itself, because a signal from the parent would arrive a little after the stage. */
function dieAt(reached: StageName): void {
  if (reached === stage) process.kill(process.pid, 'SIGKILL');
}

const ctx = await connectLocal(dir);
for (const job of hasNoFolders ? [] : FOLDER_JOBS)
  await runFolderJob(ctx, { name: stage, job }, CORRECTION, STAGES[stage].folder);
const outcome = await invoke(watchPorts(ctx, dieAt), STAGES[stage].during, message);
if (outcome === 'done') dieAt('before_acknowledgement');
