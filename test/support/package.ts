import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { temporaryFolder } from './stack.js';

/** A copy of the deployable project in a new folder, with these parameters for the stage. */
export function copyProject(stage = 'dev', parameters: Record<string, string | number | boolean> = {}) {
  const project = temporaryFolder();
  for (const path of ['stack', 'contracts', 'dist/functions']) cpSync(path, join(project, path), { recursive: true });
  const lines = Object.entries(parameters).map(([name, value]) => `    ${name}: ${JSON.stringify(value)}\n`);
  const block = lines.length > 0 ? `  ${stage}:\n${lines.join('')}` : '';
  const service = readFileSync('serverless.yml', 'utf8').replace(/^params:\n/m, (start) => start + block);
  writeFileSync(join(project, 'serverless.yml'), service);
  return project;
}

/** Under a new home folder, the framework would compile its schema again, which is half of its work. */
export const SCHEMA_CACHE = { SLS_SCHEMA_CACHE_BASE_DIR: resolve('node_modules/.cache/lakegate') };

/** Only the framework's, since it lists every file under the project for each function. */
export function linkModules(project: string) {
  mkdirSync(join(project, 'node_modules'));
  for (const path of ['node_modules/serverless', 'node_modules/serverless-offline']) {
    symlinkSync(resolve(path), join(project, path), 'junction');
  }
}

export function readTemplate(project: string) {
  return JSON.parse(readFileSync(join(project, '.serverless/cloudformation-template-update-stack.json'), 'utf8'));
}

/** Runs `serverless package` in the project, with no credentials, and gives the template. */
export async function packageProject(project: string, stage = 'dev') {
  linkModules(project);
  const env = { HOME: project, AWS_EC2_METADATA_DISABLED: 'true', ...SCHEMA_CACHE };
  const serverless = resolve('node_modules/serverless/bin/serverless.js');
  await promisify(execFile)(process.execPath, [serverless, 'package', '--stage', stage], { cwd: project, env });
  return readTemplate(project);
}
