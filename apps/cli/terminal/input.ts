import { createInterface } from 'node:readline';
import { UsageError } from '../../../shared/core/errors.js';
import { harmless } from '../../../shared/core/wording.js';

/** Returns only if the person agrees. A script cannot be asked, so it must pass --yes. */
export async function confirm(act: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new UsageError(
      'confirmation_needed',
      `This would ${act}. Pass --yes to go ahead, or --dry-run to look first.`,
    );
  }
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    prompt.once('close', () => resolve(''));
    prompt.question(`This will ${harmless(act)}. Go ahead? [y/N] `, resolve);
  });
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UsageError('not_confirmed', 'Not confirmed. Nothing was changed.');
}

/** The listeners stay, because npm forwards a Ctrl-C that this process has already had, and that must not kill it. */
export function interruption(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
  });
}
