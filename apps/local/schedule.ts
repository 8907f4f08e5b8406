import { messageOf } from '../../shared/core/errors.js';
import type { Logger } from '../../shared/core/ports/system.js';
import { SCHEDULED_FUNCTIONS, type ScheduledName } from './resources.js';
import type { Runner } from './runner.js';

const EVENT = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };

/** Stands in for EventBridge's schedules. Gives a function that stops them. */
export function startSchedules(
  runner: Runner,
  everySeconds: Partial<Record<ScheduledName, number>> | undefined,
  log: Logger,
): () => void {
  const timers = (Object.keys(SCHEDULED_FUNCTIONS) as ScheduledName[]).map((name) => {
    const report = (error: unknown): void => log.error('A scheduled run failed', { name, error: messageOf(error) });
    const seconds = everySeconds?.[name] ?? SCHEDULED_FUNCTIONS[name].everyMinutes * 60;
    // On a machine that cannot keep up, overlapping runs would pile up until nothing else ran.
    let running: Promise<unknown> | undefined;
    const run = (): Promise<unknown> =>
      runner
        .invoke(name, EVENT)
        .catch(report)
        .finally(() => (running = undefined));
    return setInterval(() => void (running ??= run()), seconds * 1000);
  });
  return () => timers.forEach(clearInterval);
}
