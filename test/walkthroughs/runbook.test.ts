// Follows docs/operations.md from top to bottom, as an operator would.
import { appendFileSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Alert } from '../../shared/core/ports/alerts.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { CLI, launch } from '../support/cli.js';
import { startTestStack, temporaryFolder } from '../support/stack.js';

const BLOCKS = [...readFileSync('docs/operations.md', 'utf8').matchAll(/^```(sh|yaml)\n(.*?)^```/gms)];

function addToContract(path: string, yaml: string) {
  if (!yaml.startsWith('-')) return appendFileSync(path, yaml);
  writeFileSync(path, readFileSync(path, 'utf8').replace(/^columns:\n/m, `$&  ${yaml}`));
}

test('every command of the runbook works as written', { timeout: 240_000 }, async () => {
  const alerts: Alert[] = [];
  const channels = [{ name: 'test', send: async (alert: Alert) => void alerts.push(alert) }];
  const stack = await startTestStack({ alerting: { channels }, scheduleSeconds: { alert: 2 } });
  const folder = temporaryFolder();
  onTestFinished(() => stack.dispose().then(() => rmSync(folder, { recursive: true })));
  symlinkSync(resolve('examples'), join(folder, 'examples'));
  const printed = new Map<string, string>();
  const run = async (line: string) => {
    const [latest] = await listDeliveries(stack.context, { limit: 1 });
    const script = `cd "$FOLDER"; lakegate() { "$NODE" "$CLI" "$@"; }; ${line.replace(/\bID\b/, latest?.id.slice(0, 8))}`;
    const env = { FOLDER: folder, NODE: process.execPath, CLI, LAKEGATE_DIR: stack.dir };
    const { status, stdout, stderr } = await launch('sh', ['-c', script], env).finished;
    expect(status, `${line}\n${stdout}${stderr}`).toBe(line.endsWith('# exits 1') ? 1 : 0);
    printed.set(line, stdout);
    return stdout;
  };
  for (const [, language, text] of BLOCKS) {
    if (language === 'yaml') addToContract(join(folder, 'shop.yaml'), text);
    else for (const line of text.trim().split('\n')) await run(line);
  }

  expect(printed.get('lakegate status --dataset shop')).toMatch(/shop +2026-10-05 +loaded +1 +5 +0\n/);
  expect(printed.get('lakegate quarantine show ID')).toMatch(/^> 3 \| 70422 .* 12\.5O\n +\| +\^+$/m);
  expect(readFileSync(join(folder, 'rejected.csv'), 'utf8')).toMatch(/^\ufeff_line,.*\n3,invalid_value,/);
  expect(printed.get('lakegate deliveries list --dataset shop --date 2026-10-07')).toMatch(
    /discarded.*superseded.*loaded/s,
  );
  await vi.waitFor(() => expect(alerts.map(({ kind }) => kind)).toEqual(['quarantined', 'quarantined']), 10_000);

  const [, nextPage] = /(deliveries list .*) # the next page/.exec(await run('lakegate deliveries list --limit 4'))!;
  expect(await run(`lakegate ${nextPage}`)).toMatch(/^ID .*\n.*orders_2026-10-05.csv.*\n$/);
  await run(`printf 'x\\n1\\n' > bad; lakegate drop bad --key "$(printf 'shop/\\033[2J.csv')" --wait # exits 1`);
  expect(await run('lakegate status # exits 1')).toMatch(/shop, quarantined: shop\/\\u001b\[2J.csv.*quarantine show/s);
});
