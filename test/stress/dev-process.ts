import { vi } from 'vitest';
import { connectLocal } from '../../apps/local/stack-file.js';
import { CLI, launch } from '../support/cli.js';

/** The built `lakegate dev`, in a process of its own. */
export async function startDev(dir: string, port: number) {
  const { child, output, finished } = launch(process.execPath, [CLI, 'dev', '--dir', dir, '--port', String(port)]);
  const kill = async () => {
    child.kill('SIGKILL');
    await finished;
    if (child.signalCode !== 'SIGKILL') throw new Error(`The stack had ended by itself: ${output.stderr}`);
  };
  try {
    await vi.waitUntil(() => child.exitCode !== null || output.stdout.includes('is ready'), 120_000);
    return { ctx: await connectLocal(dir), kill };
  } catch (error) {
    await kill();
    throw error;
  }
}
