import { lstatSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { harmless } from '../../../shared/core/wording.js';
import { packageRoot, packSelf, projectFiles, SAMPLE_FILE, SERVERLESS, TARBALL } from '../init/scaffold.js';
import { shellWord } from '../terminal/next-steps.js';
import { print, printJson } from '../terminal/output.js';
import type { OutputOptions } from './options.js';

export interface InitOptions extends OutputOptions {
  dryRun?: boolean;
}

/** Writes the files that the folder lacks, and leaves alone those that it has. */
export async function init(dir: string, { json, dryRun = false }: InitOptions): Promise<void> {
  const files = await projectFiles(packageRoot());
  const exists = (path: string): boolean => lstatSync(join(dir, path), { throwIfNoEntry: false }) !== undefined;
  if (!dryRun) await mkdir(dir, { recursive: true });
  const hasManifest = exists('package.json');
  // Only the package.json that is written here refers to the tarball.
  const paths = [...(hasManifest ? [] : [TARBALL]), ...Object.keys(files)];
  const kept = paths.filter(exists);
  const written = paths.filter((path) => !kept.includes(path));
  for (const path of dryRun ? [] : written) {
    await (path === TARBALL ? packSelf(join(dir, path)) : writeNew(join(dir, path), files[path]));
  }
  if (json) return printJson({ dir, written, kept, dry_run: dryRun });
  print(
    listing(`${dryRun ? 'Would write' : 'Wrote'} in ${harmless(dir)}:`, written),
    listing('Already there, and left alone:', kept),
    !dryRun && listing('Next:', nextCommands(dir, hasManifest)),
  );
}

async function writeNew(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text, { flag: 'wx' });
}

function listing(heading: string, lines: string[]): string | false {
  return lines.length > 0 && [heading, ...lines.map((line) => `  ${harmless(line)}`)].join('\n');
}

function nextCommands(dir: string, hasManifest: boolean): string[] {
  return [
    `cd ${shellWord(dir)}`,
    hasManifest
      ? `npm install --save-dev serverless@${SERVERLESS}  # lakegate must be a dependency too`
      : 'npm install',
    'npx lakegate dev --contracts contracts  # then, in another terminal:',
    `npx lakegate drop ${SAMPLE_FILE} --dataset orders --wait`,
    'npx lakegate table read orders',
  ];
}
