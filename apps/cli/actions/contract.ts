import { UsageError } from '../../../shared/core/errors.js';
import { harmless } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract, diffContract, type ContractPlan } from '../../../shared/operations/contracts/apply.js';
import { listQuarantine } from '../../../shared/operations/deliveries/quarantine.js';
import { connect } from '../../library/context.js';
import { formatNextSteps, shellWord, type Step } from '../terminal/next-steps.js';
import { EXIT, paint, print, printJson } from '../terminal/output.js';
import { readContractFiles, type LoadedContract } from './contract-files.js';
import type { StackOptions } from './options.js';

const OUTCOMES = {
  applied: { create: 'table created', update: 'updated', unchanged: 'unchanged' },
  planned: { create: 'the table would be created', update: 'would be updated', unchanged: 'unchanged' },
};

export async function apply(path: string, { json, ...stack }: StackOptions): Promise<void> {
  const files = await readContractFiles(path);
  const ctx = await connect(stack);
  const plans = await applyAll(ctx, files);
  if (json) return printJson(plans);
  const steps = await Promise.all(plans.map((plan) => stepsAfter(ctx, plan)));
  print(formatPlans(plans, 'applied'), formatNextSteps(steps.flat(), stack));
}

export async function diff(path: string, { json, ...stack }: StackOptions): Promise<void> {
  const files = await readContractFiles(path);
  const plans = await eachPlan(await connect(stack), files, diffContract);
  const isRefused = plans.some(({ refusals }) => refusals.length > 0);
  if (isRefused) process.exitCode = EXIT.negative;
  if (json) return printJson(plans);
  const isWanted = !isRefused && plans.some(({ action }) => action !== 'unchanged');
  print(
    formatPlans(plans, 'planned'),
    isWanted && formatNextSteps([[`contract apply ${shellWord(path)}`, 'make it so']], stack),
  );
}

/** Looks at all of them first, so that one unsafe change does not leave a folder half applied. */
export async function applyAll(ctx: Context, files: LoadedContract[]): Promise<ContractPlan[]> {
  const plans = await eachPlan(ctx, files, diffContract);
  const reasons = plans.flatMap(({ refusals }, index) =>
    refusals.map((refusal) => `\n  ${files[index].name}: ${refusal}`),
  );
  if (reasons.length > 0) throw new UsageError('unsafe_change', `Nothing was applied:${reasons.join('')}`);
  return eachPlan(ctx, files, applyContract);
}

async function eachPlan(ctx: Context, files: LoadedContract[], act: typeof diffContract): Promise<ContractPlan[]> {
  const plans: ContractPlan[] = [];
  for (const file of files) {
    const plan = await act(ctx, file);
    plans.push({ ...plan, warnings: [...file.warnings, ...plan.warnings] });
  }
  return plans;
}

export function formatPlans(plans: ContractPlan[], stage: keyof typeof OUTCOMES): string {
  const lines = plans.flatMap(({ dataset, action, changes, refusals, warnings }) => [
    `${paint('bold', dataset)}: ${refusals.length > 0 ? 'would be refused' : OUTCOMES[stage][action]}`,
    ...changes.map(({ description }) => `  - ${harmless(description)}`),
    ...refusals.map((refusal) => `  ${paint('red', 'Refused:')} ${harmless(refusal)}`),
    ...warnings.map((warning) => `  ${paint('yellow', 'Warning:')} ${harmless(warning)}`),
  ]);
  return lines.join('\n');
}

async function stepsAfter(ctx: Context, { dataset, action }: ContractPlan): Promise<Step[]> {
  if (action === 'create') return [[`drop FILE --dataset ${dataset} --wait`, 'load a first file']];
  const hasQuarantined = action === 'update' && (await listQuarantine(ctx, { dataset, limit: 1 })).length > 0;
  return hasQuarantined
    ? [[`quarantine retry --all --dataset ${dataset} --wait`, 'check its quarantined files again']]
    : [];
}
