import type { AlertChannel } from '../../../shared/core/ports/alerts.js';
import type { StackOptions } from '../options.js';
import { formatNextSteps } from './next-steps.js';
import { print, printJson } from './output.js';
import { paint } from './style.js';
import { formatTime } from './text.js';

export function terminalChannel({ json, ...stack }: StackOptions): AlertChannel {
  return {
    name: 'terminal',
    send(alert) {
      const heading = `${paint('dim', formatTime(Date.now()))}  ${paint('red', 'Alert')}  ${paint('bold', alert.subject)}`;
      const next = formatNextSteps([[alert.command, 'in another terminal']], stack);
      if (json) printJson({ time: new Date().toISOString(), alert });
      else print([heading, ...alert.lines.map((line) => `  ${line}`), next].join('\n'));
      return Promise.resolve();
    },
  };
}
