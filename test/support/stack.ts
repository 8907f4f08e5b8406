import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStack, type StackOptions } from '../../apps/local/stack.js';
import { requireFreePort } from '../../shared/runtime/loopback.js';

const PORTS_PER_STACK = 5;

/** The first of five free ports. They are below 32768, where the system never puts an outgoing connection. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(2000, 3276) * 10;
    try {
      for (let offset = 0; offset < PORTS_PER_STACK; offset++) await requireFreePort(port + offset);
      return port;
    } catch (error) {
      if (error.cause?.code !== 'EADDRINUSE') throw error;
    }
  }
}

export function temporaryFolder() {
  return mkdtempSync(join(tmpdir(), 'lakegate-test-'));
}

/** A stack on free ports, in a new folder unless one is given. `dispose` stops it and removes the folder. */
export async function startTestStack(options: Partial<StackOptions> = {}) {
  const dir = options.dir ?? temporaryFolder();
  const port = options.port ?? (await freePort());
  const stack = await startStack({ ...options, dir, port });
  const dispose = async () => {
    await stack.stop();
    rmSync(dir, { recursive: true, force: true });
  };
  return { ...stack, dir, port, dispose };
}

export type TestStack = Awaited<ReturnType<typeof startTestStack>>;
