import { harmless } from '../../../shared/core/wording.js';
import { contractHistory, showContract, type ContractEntry } from '../../../shared/operations/contracts/history.js';
import { connect } from '../../library/context.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { formatTime, harmlessLines, note, paint, print, printChunk, printJson } from '../terminal/output.js';
import type { StackOptions } from './options.js';

export interface ShowOptions extends StackOptions {
  at?: number;
}

/** What is piped is the file byte for byte, so that it can be saved and applied. */
export async function show(name: string, { json, at, ...stack }: ShowOptions): Promise<void> {
  const { text, ...entry } = await showContract(await connect(stack), name, at);
  if (json) return printJson({ ...entryJson(entry), text });
  note(headingOf(entry));
  await printChunk(process.stdout.isTTY ? harmlessLines(text.replaceAll('\r\n', '\n')) : text);
}

export async function history(name: string, { json, ...stack }: StackOptions): Promise<void> {
  const steps = await contractHistory(await connect(stack), name);
  if (json) return printJson(steps.map((step) => ({ ...entryJson(step), changes: step.changes })));
  const paragraphs = steps.map((step) => {
    const changes = step.changes.map(({ description }) => harmless(description));
    if (changes.length === 0) changes.push(step.version === 1 ? 'Create the table' : 'Only the text changes');
    return [paint('bold', headingOf(step)), ...changes.map((change) => `  - ${change}`)].join('\n');
  });
  const earlier = steps.length - 1;
  const next: Step[] = [
    [`contract show ${name} --at ${earlier}`, 'read the version before'],
    [`contract revert ${name} --to ${earlier} --dry-run`, 'see what going back to it would do'],
  ];
  print(...paragraphs, earlier > 0 && formatNextSteps(next, stack));
}

function headingOf({ version, current, appliedAt, actor, revertedTo, by }: ContractEntry): string {
  const cause = revertedTo === undefined ? by : `${by ?? 'revert'} to version ${revertedTo}`;
  const what = cause === undefined ? 'applied' : `a ${cause}, applied`;
  const who = actor === undefined ? '' : ` by ${harmless(actor)}`;
  return `Version ${version}${current ? ' (in force)' : ''}: ${what} ${formatTime(appliedAt)}${who}`;
}

function entryJson({ dataset, version, current, appliedAt, actor, revertedTo, by }: ContractEntry): object {
  const applied = new Date(appliedAt).toISOString();
  return { dataset, version, current, applied_at: applied, actor: actor ?? null, reverted_to: revertedTo ?? null, by };
}
