import { fork } from 'node:child_process';
import { ObjectGoneError } from '../../../shared/core/errors.js';
import type { QueueMessage } from '../../../shared/core/ports/queues.js';
import type { Context } from '../../../shared/ledger/context.js';
import type { Job } from './child.js';

export interface Request {
  port: 'objects' | 'items' | 'queues';
  method: string;
  args: unknown[];
}

/** One warm function in a process of its own, on the services of `ctx`. `onAnswer` is told of each of its requests. */
export function startFunction(ctx: Context, job: Job, onAnswer?: (request: Request, answer: unknown) => void) {
  const child = fork(new URL('child.ts', import.meta.url), { serialization: 'advanced' });
  let finish: (result: unknown) => void;
  const died = (code: number) => process.exit(code || 1);
  child.on('exit', died).on('message', async ({ id, result, usage, ...request }) => {
    if (id === undefined) return finish((Object.assign(running, usage), result));
    try {
      const value = await ctx[request.port][request.method](...request.args);
      onAnswer?.(request, value);
      child.send({ id, value });
    } catch (error) {
      if (!(error instanceof ObjectGoneError)) throw error;
      child.send({ id, gone: error.message });
    }
  });
  const running = {
    /** Resident memory, without the AWS SDK and with the TypeScript loader. */
    peakMb: 0,
    /** In its invocations, loading the code included. */
    cpuSeconds: 0,
    invoke: <T>(messages: QueueMessage[] = []) =>
      new Promise<T>((resolve) => {
        finish = resolve;
        child.send({ job, messages, now: ctx.clock.now() });
      }),
    /** Gives it ten messages at a time for as long as any can be received. */
    async drain(queue: string) {
      for (
        let messages;
        (messages = await ctx.queues.receive(queue, { max: 10, visibilitySeconds: 5400, waitSeconds: 0 })).length > 0;
      ) {
        const outcomes = await running.invoke<string[]>(messages);
        for (const [at, { receipt }] of messages.entries())
          if (outcomes[at] === 'done') await ctx.queues.delete(queue, receipt);
      }
    },
    stop: () => child.off('exit', died).disconnect(),
  };
  return running;
}
