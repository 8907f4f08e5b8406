import { connect as contextOf } from '../cli/connect.js';
import { DEFAULT_DIR } from '../cli/options.js';
import type { ConnectOptions, Stack } from './stack.js';

/** Throws a UsageError when there is no such stack. Nothing needs closing afterwards. */
export async function connect(options: ConnectOptions = {}): Promise<Stack> {
  // Loaded late, so that a program which only checks files starts quickly.
  const { stackOver } = await import('./operations.js');
  return stackOver(await contextOf({ ...options, dir: options.dir ?? DEFAULT_DIR }));
}
