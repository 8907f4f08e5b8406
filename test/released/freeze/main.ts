// Freezes a release: npx tsx test/released/freeze/main.ts CHECKOUT NAME, where CHECKOUT is installed and built.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { run } from '../../package/sources.js';
import { temporaryFolder } from '../../support/stack.js';
import { NAMES, namesOf } from '../names.js';
import { dataResourcesOf, installByLinks, packageInstalled } from '../project.js';
import { FIXTURES } from '../releases.js';
import { fillDataFolder, writeFiles } from './data-folder.js';
import { LATER_FILES } from './inputs.js';
import { recordTranscript } from './questions.js';

const FILLED_AT = '2026-10-08T08:00:00Z';
const OPENED_AT = '2026-10-08T09:00:00Z';
/** Of one run on one machine, and never read again. */
const NOT_DATA = /^(functions\.log|stack\.json|LOCK|LOG(\.old)?)$/;

const [given, name] = process.argv.slice(2);
if (!name) throw new Error('Give the path of a built checkout of the release, and a name such as release-2.');
const [checkout, scratch] = [resolve(given), temporaryFolder()];
const out = join(scratch, 'out');
const save = (file: string, value: unknown) => writeFileSync(join(out, file), `${JSON.stringify(value, null, 1)}\n`);
const copy = (from: string, to: string) =>
  cpSync(from, to, { recursive: true, filter: (path) => !NOT_DATA.test(basename(path)) });

async function freezeDataFolder() {
  const [filled, opened] = [join(scratch, 'filled'), join(scratch, 'opened')];
  await fillDataFolder({ checkout, cwd: filled, now: FILLED_AT });
  copy(join(filled, '.lakegate'), join(out, 'data'));
  writeFiles(join(out, 'inputs'), LATER_FILES);
  copy(join(out, 'inputs'), opened);
  copy(join(out, 'data'), join(opened, '.lakegate'));
  const transcript = await recordTranscript({ checkout, cwd: opened, now: OPENED_AT });
  // One step a line, and no path of the machine that recorded it.
  const text = JSON.stringify(transcript).replaceAll('{"request":', '\n{"request":').replaceAll(opened, '.');
  writeFileSync(join(out, 'transcript.json'), `${text}\n`);
}

async function freezeProject() {
  const project = join(scratch, 'project');
  const init = (...flags: string[]) =>
    run(scratch, process.execPath, [join(checkout, 'dist/cli.js'), 'init', ...flags]);
  // `init` keeps a tarball that is already there. Packing one would write to the checkout, and the tests replace it.
  const { written } = JSON.parse(await init(project, '--dry-run', '--json'));
  writeFiles(project, { [written.find((path) => path.endsWith('.tgz'))]: '' });
  await init(project);
  rmSync(join(project, 'vendor'), { recursive: true });
  copy(project, join(out, 'project'));
  const [, example] = /^```js\n(.*?)^```/ms.exec(readFileSync(join(checkout, 'docs/library.md'), 'utf8'));
  writeFileSync(join(out, 'library-example.js'), example);

  installByLinks(checkout, project);
  const { answer, template } = await packageInstalled(project);
  save('stack.json', { answer, resources: dataResourcesOf(template), outputs: Object.keys(template.Outputs) });
}

try {
  mkdirSync(out);
  for (const kind of Object.keys(NAMES)) {
    writeFileSync(join(out, `${kind}.txt`), `${(await namesOf(kind, checkout)).join('\n')}\n`);
  }
  await freezeProject();
  await freezeDataFolder();
  rmSync(join(FIXTURES, name), { recursive: true, force: true });
  cpSync(out, join(FIXTURES, name), { recursive: true });
} finally {
  rmSync(scratch, { recursive: true });
}
