import { expect, onTestFinished, test, vi } from 'vitest';
import { CLI, launch } from '../support/cli.js';
import { freePort, startTestStack } from '../support/stack.js';
import { applyTable } from '../e2e/harness.js';

test('the stack and `lakegate console` serve the same lake, and Ctrl-C stops the command', async () => {
  const stack = await startTestStack({ pollers: false });
  onTestFinished(stack.dispose);
  await applyTable(stack.context, 'orders');
  const port = String(await freePort());
  const { child, output, finished } = launch(process.execPath, [CLI, 'console', '--dir', stack.dir, '--port', port]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const url = `http://127.0.0.1:${port}`;
  await vi.waitFor(() => expect(output.stdout).toContain(url), { timeout: 60_000 });

  for (const origin of [url, stack.info.endpoints.api]) {
    expect(await (await fetch(`${origin}/api/tables`)).json()).toMatchObject([{ name: 'orders' }]);
    expect(await (await fetch(`${origin}/assets/main.js`)).text()).toContain('Needs attention');
  }
  child.kill('SIGINT');
  expect((await finished).status).toBe(0);
});
