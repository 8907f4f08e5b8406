import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { requireFreePort } from '../../shared/runtime/loopback.js';
import { lakegate, launch } from '../support/cli.js';
import { freePort, temporaryFolder } from '../support/stack.js';

const dir = temporaryFolder();
afterAll(() => rmSync(dir, { recursive: true }));

const start = (port, ...more) => launch('npm', ['start', '--', '--dir', dir, '--port', String(port), ...more]);
/** The alert for the bad example may come before it or after it. */
const tourOf = ({ stdout }) => stdout.slice(stdout.indexOf('The example files')).split(/^\S+ +Alert /m)[0];

test('npm start -- --once shows the examples, and the same again on a second run', async () => {
  const first = await start(await freePort(), '--once').finished;
  expect(first.status).toBe(0);
  expect(first.stdout).toMatch(
    /05.csv +loaded.*\n.*resent.csv +duplicate.*\n.*06.csv +loaded.*\n.*07.csv +quarantined/,
  );
  expect(first.stdout).toMatch(/Table customers \(4 rows\)[^]*Table orders \(9 rows\)[^]* 2049\.00/);
  expect(first.stdout).toMatch(/(part-0000\d.csv +loaded.*\n.*){3}_SUCCESS +ignored[^]*Table store_sales \(5 rows\)/);
  const second = await start(await freePort(), '--once').finished;
  expect([second.status, tourOf(second)]).toEqual([0, tourOf(first)]);
});

test('npm start stays up, its suggested commands work, and Ctrl-C stops it', async () => {
  const port = await freePort();
  const { child, output, finished } = start(port);
  onTestFinished(() => void (child.exitCode ?? child.signalCode ?? process.kill(-child.pid, 'SIGKILL')));
  await vi.waitFor(() => expect(output.stdout).toContain('# see the rows'), { timeout: 60_000 });
  const commands = tourOf(output).match(/npx lakegate .*/g);
  expect(commands).toHaveLength(4);
  for (const command of commands) expect((await launch('sh', ['-c', command]).finished).status, command).toBe(0);
  await vi.waitFor(() => expect(output.stdout).toMatch(/2026-10-07.csv state=loaded/), { timeout: 60_000 });

  process.kill(-child.pid, 'SIGINT');
  expect((await finished).stdout).toContain('Stopped.');
  expect(existsSync(join(dir, 'stack.json'))).toBe(false);
  await requireFreePort(port);
});

test('a taken port is named, with the remedy', async () => {
  const port = await freePort();
  const squatter = createServer().listen(port, '127.0.0.1');
  await once(squatter, 'listening');
  const { status, stderr } = await lakegate(['dev', '--dir', dir, '--port', String(port)]);
  squatter.close();
  expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^Error: .*${port}.*--port.*\n$`))]);
});
