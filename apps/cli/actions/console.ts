import { LOOPBACK } from '../../../shared/runtime/loopback.js';
import { serveConsole } from '../../console/server/console.js';
import { connect } from '../../library/context.js';
import { interruption } from '../terminal/input.js';
import { paint, print, printJson } from '../terminal/output.js';
import { operatorOf, type StackOptions } from './options.js';

export interface ConsoleOptions extends StackOptions {
  port: number;
}

export async function openConsole(options: ConsoleOptions): Promise<void> {
  const { port, json, stage } = options;
  const { actor } = operatorOf(options);
  const stop = await serveConsole(await connect(options), { port, stage, actor });
  const interrupted = interruption();
  const url = `http://${LOOPBACK}:${port}`;
  if (json) printJson({ url, stage });
  else print(`The console of the ${stage ?? 'local'} stack is at ${paint('cyan', url)}, and Ctrl-C stops it.`);
  await interrupted;
  await stop();
}
