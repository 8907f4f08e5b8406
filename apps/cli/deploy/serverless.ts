import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { InfraError, UsageError } from '../../../shared/core/errors.js';

/** The script of the framework that the project in the current folder has installed. */
export function findServerless(): string {
  try {
    return createRequire(resolve('package.json')).resolve('serverless/bin/serverless.js');
  } catch {
    throw new UsageError('no_serverless', 'This project has no "serverless" package installed. Run "npm install".');
  }
}

/** Its output goes to standard error, which leaves standard output to the command's own result. */
export async function runServerless(script: string, args: string[]): Promise<void> {
  // serverless.yml lets these replace its references, for the local stack. A deployment must not pick them up.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('LAKEGATE_')));
  const child = spawn(process.execPath, [script, ...args], { env, stdio: ['inherit', process.stderr, 'inherit'] });
  const [status] = (await once(child, 'close')) as [number | null];
  if (status === 0) return;
  throw new InfraError('deploy_failed', `"serverless ${args[0]}" failed, as shown above. No contract was applied.`);
}
