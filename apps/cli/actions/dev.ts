import type { AlertChannel } from '../../../shared/core/ports/alerts.js';
import type { LogFields, Logger } from '../../../shared/core/ports/system.js';
import { harmless } from '../../../shared/core/wording.js';
import { ALERT_LOGGED } from '../../../shared/ledger/alert-queues.js';
import type { ContractPlan } from '../../../shared/operations/contracts/apply.js';
import { alertingWith } from '../../../shared/runtime/alerting.js';
import { logFilePath } from '../../local/log-file.js';
import { stackFilePath, type StackInfo } from '../../local/stack-file.js';
import { startStack, type Stack } from '../../local/stack.js';
import { deliveryJson } from '../terminal/deliveries.js';
import { interruption } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { formatTime, paint, print, printJson, type Style } from '../terminal/output.js';
import { formatDetails } from '../terminal/table.js';
import { readContractFiles } from './contract-files.js';
import { applyAtStart, formatPlans } from './contract.js';
import { dropExamples, formatTour, tourSteps } from './examples.js';
import type { StackOptions } from './options.js';

export interface DevOptions extends StackOptions {
  port?: number;
  contracts?: string;
  examples?: string;
  schedules: boolean;
  once?: boolean;
}

/** On AWS it is a minute, which is long for someone who is watching. */
const ALERT_SECONDS = 5;

const FIRST_STEPS: Step[] = [
  ['contract apply PATH', 'create or change a table'],
  ['drop FILE --dataset NAME --wait', 'load a file'],
];

export async function dev(options: DevOptions): Promise<void> {
  const contracts = options.contracts === undefined ? [] : await readContractFiles(options.contracts);
  const interrupted = interruption();
  let plans: ContractPlan[] = [];
  let isWatching = options.examples === undefined;
  const stack = await startStack({
    dir: options.dir,
    port: options.port,
    contracts: options.contracts,
    schedules: options.schedules,
    log: terminalLogger(() => isWatching, options),
    alerting: alertingWith([terminalChannel(options)]),
    scheduleSeconds: { alert: ALERT_SECONDS },
    prepare: async (ctx) => void (plans = await applyAtStart(ctx, contracts)),
  });
  try {
    await Promise.race([introduce(stack, plans, options), interrupted]);
    isWatching = !options.once;
    if (!options.once) await interrupted;
  } finally {
    await stack.stop();
  }
  if (!options.json && !options.once) print(`\nStopped. The data stays in ${harmless(options.dir)}.`);
  // Work that was cut short may still be waiting on a timer.
  process.stdout.write('', () => process.exit());
}

async function introduce({ info, context }: Stack, plans: ContractPlan[], options: DevOptions): Promise<void> {
  const { dir, json, examples, once } = options;
  if (!json) print(formatStack(info, dir), formatPlans(plans, 'applied'));
  const deliveries = examples === undefined ? [] : await dropExamples(context, examples);
  if (json) return printJson({ stack: info, contracts: plans, examples: deliveries.map(deliveryJson) });
  const tour = await formatTour(context, deliveries);
  const steps = examples === undefined ? FIRST_STEPS : await tourSteps(examples, deliveries);
  const status = once
    ? 'The stack stops now. Start it again without --once, and run these in another terminal.'
    : 'The stack is running, and Ctrl-C stops it. Run these in another terminal.';
  print(`${tour && `\n${tour}\n`}\n${status}`, formatNextSteps(steps, { dir }));
}

function formatStack({ endpoints, buckets }: StackInfo, dir: string): string {
  const details = formatDetails({
    Console: endpoints.api,
    'Raw zone': `s3://${buckets.raw}`,
    S3: endpoints.s3,
    SQS: endpoints.sqs,
    DynamoDB: endpoints.dynamodb,
    'REST catalog': endpoints.catalog,
    Settings: stackFilePath(dir),
    Log: logFilePath(dir),
  });
  return `${paint('bold', 'Lakegate is ready')}\n\n${details}`;
}

/** Warnings and errors are always printed, and other entries only while `isWatching`. */
function terminalLogger(isWatching: () => boolean, { json }: DevOptions): Logger {
  const show = (level: keyof Logger, style: Style, message: string, fields: LogFields = {}): void => {
    if (json) return printJson({ time: new Date().toISOString(), level, message, ...fields });
    const details = Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
    print(
      `${paint('dim', formatTime(Date.now()))}  ${paint(style, harmless(message))}  ${harmless(details.join(' '))}`,
    );
  };
  return {
    info: (message, fields) => isWatching() && message !== ALERT_LOGGED && show('info', 'cyan', message, fields),
    warn: (message, fields) => show('warn', 'yellow', message, fields),
    error: (message, fields) => show('error', 'red', message, fields),
  };
}

function terminalChannel({ json, ...stack }: StackOptions): AlertChannel {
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
