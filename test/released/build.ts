// Drives a built checkout, today's or a release's, from outside: by its command line and its loopback ports.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { ENVIRONMENT } from '../package/sources.js';
import { freePort } from '../support/stack.js';
import { V8_FLAGS } from '../support/v8-flags.js';

export const CREDENTIALS = { accessKeyId: 'local', secretAccessKey: 'local' };
const PATIENCE_MS = 90_000;

export interface Place {
  checkout: string;
  /** The working folder. The stack keeps its data in .lakegate there. */
  cwd: string;
  /** The ISO 8601 time at which the processes' clocks start. */
  now: string;
}

const offsetOf = (time: string) => Date.parse(time) - Date.now();

export function startProcess(script: string, args: string[], { cwd, now }: Place, { env = {}, execArgv = [] } = {}) {
  const child = fork(script, args, {
    cwd,
    env: { ...ENVIRONMENT, CLOCK_OFFSET_MS: String(offsetOf(now)), ...env },
    execArgv: [...V8_FLAGS, '--import', new URL('clock.js', import.meta.url).href, ...execArgv],
    silent: true,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const closed = once(child, 'close');
  const died = closed.then(() => Promise.reject(new Error(`${script} ${args.join(' ')} ended:\n${output}`)));
  died.catch(() => {});
  return {
    /** Fails with the process's output if it ends first. */
    during: <T>(work: (child: ChildProcess) => Promise<T>) => Promise.race([died, work(child)]),
    async ask(message: object) {
      child.send(message);
      return (await Promise.race([once(child, 'message'), died]))[0];
    },
    stop: async () => void (child.kill(), await closed),
  };
}

export function startCli(place: Place, env = {}) {
  const cli = resolve(place.checkout, 'dist/cli.js');
  const host = startProcess(join(import.meta.dirname, 'cli-host.js'), [cli], place, { env });
  const ready = host.during((child) => once(child, 'message'));
  ready.catch(() => {});
  return { ...host, run: (...args: string[]) => ready.then(() => host.ask({ args })) };
}

export type Cli = ReturnType<typeof startCli>;

export async function until(what: string, isDone: () => boolean | Promise<boolean>) {
  for (const end = Date.now() + PATIENCE_MS; !(await isDone()); await sleep(100)) {
    if (Date.now() > end) throw new Error(`Gave up waiting until ${what}.`);
  }
}

export const stackInfoIn = (cwd: string) => JSON.parse(readFileSync(join(cwd, '.lakegate/stack.json'), 'utf8'));

export function sqsOf({ region, endpoints }) {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return new SQSClient({ region, endpoint: endpoints.sqs, credentials: CREDENTIALS });
}

/** A running `lakegate dev` with no schedules, and a command line beside it. */
export async function startDev(place: Place, args = ['dev']) {
  const flags = ['--no-schedules', '--port', String(await freePort())];
  const dev = startProcess(resolve(place.checkout, 'dist/cli.js'), [...args, ...flags], place);
  const cli = startCli(place);
  const stop = async () => void (await Promise.all([cli.stop(), dev.stop()]));
  const hasStarted = () => existsSync(join(place.cwd, '.lakegate/stack.json'));
  try {
    await until('the stack has started', () => dev.during(async () => hasStarted()));
  } catch (error) {
    await stop();
    throw error;
  }
  const info = stackInfoIn(place.cwd);
  const sqs = sqsOf(info);

  async function isEmpty(QueueUrl: string) {
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
    return Object.entries(Attributes).every(([name, count]) => !name.startsWith('ApproximateNumber') || count === '0');
  }

  return {
    info,
    run: cli.run,
    stop,
    /** Waits for the queues in the order in which one feeds the next. */
    async settle() {
      for (const name of ['ingest', 'wakeUp', 'mirror']) {
        await until(`the ${name} queue is empty`, () => isEmpty(info.queues[name]));
      }
    },
    async setClock(time: string) {
      const offset = offsetOf(time);
      await Promise.all([dev.ask({ offset }), cli.ask({ offset })]);
    },
  };
}

export type Dev = Awaited<ReturnType<typeof startDev>>;
