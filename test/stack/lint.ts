import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { REGION } from '../../apps/local/resources.js';
import { startPeer } from '../interop/peers/process.js';
import { temporaryFolder } from '../support/stack.js';

/** cfn-lint's errors and warnings, by template. It judges by the schemas that it came with, and asks AWS nothing. */
export async function lint(templates: Record<string, object>): Promise<Record<string, string[]>> {
  const folder = temporaryFolder();
  const names = Object.keys(templates);
  const files = names.map((name) => join(folder, `${name}.json`));
  names.forEach((name, at) => writeFileSync(files[at], JSON.stringify(templates[name])));
  const args = ['--format', 'json', '--regions', REGION, '--', ...files];
  const { child, log, stop } = await startPeer('cfn-lint', 'cfn-lint', args);
  child.stdin.end();
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).finally(stop);
  rmSync(folder, { recursive: true });
  if (!output.startsWith('[')) throw new Error(`cfn-lint did not run:\n${output}${log()}`);
  const findings = Object.fromEntries(names.map((name) => [name, []]));
  for (const { Filename, Rule, Location, Message } of JSON.parse(output)) {
    findings[basename(Filename, '.json')].push(`${Rule.Id} ${Location.Path?.join('.')}: ${Message}`);
  }
  return findings;
}
