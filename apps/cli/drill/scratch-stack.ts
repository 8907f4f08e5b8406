import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { startStack, type Stack } from '../../local/stack.js';

/** Clear of the ports of a `dev` stack that may be running. */
const FIRST_PORT = 4700;
const LAST_PORT = 4900;
const PORT_STEP = 10;

/** Runs `work` on a stack with no pollers, in a folder that is removed afterwards, also after Ctrl-C. */
export async function withScratchStack<T>(
  port: number | undefined,
  work: (ctx: Context, dir: string) => Promise<T>,
): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), 'lakegate-drill-'));
  process.once('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }
  const stack = await startOnFreePorts(dir, port ?? FIRST_PORT, port ?? LAST_PORT);
  try {
    return await work(stack.context, dir);
  } finally {
    await stack.stop();
  }
}

async function startOnFreePorts(dir: string, port: number, lastPort: number): Promise<Stack> {
  try {
    return await startStack({ dir, port, pollers: false });
  } catch (error) {
    if (port >= lastPort || !(error instanceof UsageError) || error.code !== 'port_taken') throw error;
    return startOnFreePorts(dir, port + PORT_STEP, lastPort);
  }
}
