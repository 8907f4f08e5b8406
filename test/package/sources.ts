// The two things that a user can install.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { SCHEMA_CACHE } from '../support/package.js';

/** Without what the npm that runs the tests has set, and without the user's AWS settings. */
export const ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(AWS_|LAKEGATE_|INIT_CWD|NODE_ENV|npm_(?!config_(registry|cache)))/.test(name),
    ),
  ),
  AWS_EC2_METADATA_DISABLED: 'true',
  ...SCHEMA_CACHE,
};

/** Gives what the program printed, and throws unless it succeeds. */
export async function run(cwd: string, program: string, args: string[], env: object = {}) {
  const options = { cwd, env: { ...ENVIRONMENT, ...env }, maxBuffer: Infinity };
  const { stdout } = await promisify(execFile)(program, args, options).catch((cause) => {
    throw new Error(`${cause.message}\n${cause.stdout}`, { cause });
  });
  return stdout;
}

export const STALE_CHUNK = 'dist/chunks/of-an-earlier-build.js';

export async function tarball(folder: string) {
  mkdirSync('dist/chunks', { recursive: true });
  writeFileSync(STALE_CHUNK, '');
  await run('.', 'npm', ['pack', '--pack-destination', folder]).finally(() => rmSync(STALE_CHUNK));
  return join(folder, readdirSync(folder)[0]);
}

/** Of a new repository with the files as they are now, committed or not. */
export async function gitUrl(folder: string) {
  const paths = (await run('.', 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])).split('\0');
  for (const path of paths.filter(existsSync)) cpSync(path, join(folder, path));
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Test']]) await run(folder, 'git', args);
  return `git+${pathToFileURL(folder)}`;
}
