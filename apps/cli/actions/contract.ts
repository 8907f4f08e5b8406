import { relative, resolve } from 'node:path';
import { UsageError } from '../../../shared/core/errors.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { cancelCommand, readOpenRebuild } from '../../../shared/ledger/rebuild/records.js';
import {
  applyContract,
  diffContract,
  revertContract,
  type ApplyOptions,
  type ContractPlan,
} from '../../../shared/operations/contracts/apply.js';
import { outdatedBy, showContract } from '../../../shared/operations/contracts/history.js';
import { listQuarantine } from '../../../shared/operations/deliveries/quarantine.js';
import { userName } from '../../../shared/runtime/system.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, shellWord, type Step } from '../terminal/next-steps.js';
import { EXIT, note, paint, print, printJson } from '../terminal/output.js';
import { readContractFile, readContractFiles, type LoadedContract } from './contract-files.js';
import type { ChangeOptions } from './options.js';

interface GuardOptions extends Pick<ChangeOptions, 'yes'> {
  /** False with --no-drop. */
  drop?: boolean;
  ifVersion?: number;
  keepsRetired?: boolean;
}

export interface ApplyCommandOptions extends ChangeOptions, GuardOptions {
  recursive?: boolean;
}

export interface RevertCommandOptions extends ChangeOptions, GuardOptions {
  to?: number;
  contract?: string;
}

const OUTCOMES = {
  applied: { create: 'table created', update: 'updated', unchanged: 'unchanged' },
  planned: { create: 'the table would be created', update: 'would be updated', unchanged: 'unchanged' },
};

export async function apply(path: string, options: ApplyCommandOptions): Promise<void> {
  const files = await readContractFiles(path, options);
  const ctx = await connect(options);
  await printApplied(ctx, await applyAll(ctx, files, { ...options, isLocal: options.stage === undefined }), options);
}

export async function diff(path: string, options: ApplyCommandOptions): Promise<void> {
  const files = await readContractFiles(path, options);
  const plans = await diffAll(await connect(options), files, options);
  const isRefused = plans.some(({ refusals }) => refusals.length > 0);
  if (isRefused) process.exitCode = EXIT.negative;
  if (options.json) return printJson(plans);
  const isWanted = !isRefused && plans.some(({ action }) => action !== 'unchanged');
  const flags =
    (options.recursive ? ' --recursive' : '') + (plans.length === 1 ? ` --if-version ${plans[0].version}` : '');
  print(
    formatPlans(plans, 'planned'),
    isWanted && formatNextSteps([[`contract apply ${shellWord(path)}${flags}`, 'make it so']], options),
  );
}

export async function revert(name: string, options: RevertCommandOptions): Promise<void> {
  const edited = options.contract === undefined ? undefined : await readContractFile(options.contract);
  const ctx = await connect(options);
  const request = { ...applyOptionsOf(options), to: options.to, edited };
  const planned = await revertContract(ctx, name, { ...request, dryRun: true });
  if (options.dryRun) {
    if (planned.refusals.length > 0) process.exitCode = EXIT.negative;
    return options.json ? printJson(planned) : print(formatPlans([planned], 'planned'));
  }
  await askBeforeDrop([planned], options);
  // Without --to, a contract that came meanwhile would make it a revert to another version.
  const plan = await revertContract(ctx, name, { ...request, ifVersion: planned.version });
  if (options.json) return printJson(plan);
  const save: Step = [`contract show ${name}`, 'save it over its file, or the next apply of that file undoes this'];
  const steps = plan.action === 'update' ? [save, ...(await stepsAfter(ctx, plan))] : [];
  print(formatPlans([plan], 'applied'), formatNextSteps(steps, options));
}

/** Looks at all of them first, so that one unsafe change does not leave a folder half applied. */
export async function applyAll(
  ctx: Context,
  files: LoadedContract[],
  { isDev, isLocal = isDev, ...options }: GuardOptions & { isDev?: boolean; isLocal?: boolean } = {},
): Promise<ContractPlan[]> {
  const planned = await diffAll(ctx, files, options);
  const reasons = planned.flatMap(({ refusals }, index) =>
    refusals.map((refusal) => `\n  ${files[index].name}: ${refusal}`),
  );
  const start = isDev
    ? '\nA rebuild needs a running stack. To start one with the contracts as they were: lakegate dev'
    : '';
  if (reasons.length > 0) {
    const mayRebuild = reasons.some((reason) => reason.includes('table rebuild'));
    throw new UsageError('unsafe_change', `Nothing was applied:${reasons.join('')}${mayRebuild ? start : ''}`);
  }
  const wasReviewed = await askBeforeDrop(planned, options);
  return eachPlan(files, (file, index) =>
    applyContract(ctx, file, {
      ...applyOptionsOf(options),
      ...(wasReviewed && { ifVersion: planned[index].version }),
      devFile: isDev ? devFileOf(file) : undefined,
      localFile: isLocal ? resolve(file.name) : undefined,
    }),
  );
}

/** At the start of a local stack. Nobody has asked for these files anew, so none is applied over a newer contract. */
export async function applyAtStart(ctx: Context, files: LoadedContract[]): Promise<ContractPlan[]> {
  const kept = new Map<LoadedContract, ContractPlan>();
  for (const file of files) {
    const { dataset } = file.contract;
    const reason = await reasonToLeaveOut(ctx, file);
    if (reason === undefined) continue;
    const { version } = await showContract(ctx, dataset);
    const warnings = [`${file.name} was not applied: ${reason}`];
    kept.set(file, { dataset, action: 'unchanged', version, changes: [], refusals: [], warnings });
  }
  const fresh = files.filter((file) => !kept.has(file));
  const applied = await applyAll(ctx, fresh, { isDev: true, keepsRetired: true });
  return files.map((file) => kept.get(file) ?? applied[fresh.indexOf(file)]);
}

async function reasonToLeaveOut(ctx: Context, file: LoadedContract): Promise<string | undefined> {
  const { dataset } = file.contract;
  const newer = await outdatedBy(ctx, { dataset, devFile: devFileOf(file), text: file.text });
  if (newer) {
    const back = newer.isRebuilt
      ? `table rebuild ${dataset} --contract ${shellWord(file.name)}`
      : `contract revert ${dataset} --to ${newer.was}`;
    return (
      `it is still version ${newer.was}, and version ${newer.inForce} is in force. ` +
      `Update it from "lakegate contract show ${dataset}", or go back with "lakegate ${back}".`
    );
  }
  // Only a running stack can finish or cancel a rebuild, so one that is open must not keep the stack from starting.
  if (!(await readOpenRebuild(ctx, dataset)) || (await showContract(ctx, dataset)).text === file.text) return undefined;
  return (
    `${dataset} has an open rebuild. Finish that with "lakegate table rebuild ${dataset}", or give it up with ` +
    `"lakegate ${cancelCommand(dataset)}".`
  );
}

function devFileOf({ name }: LoadedContract): string {
  return relative('.', name);
}

function applyOptionsOf({ drop, ifVersion, keepsRetired }: GuardOptions): ApplyOptions {
  return { actor: userName(), noDrop: drop === false, ifVersion, keepsRetired };
}

async function diffAll(ctx: Context, files: LoadedContract[], options: GuardOptions): Promise<ContractPlan[]> {
  if (options.ifVersion !== undefined && files.length > 1) {
    throw new UsageError('wrong_usage', '--if-version is the version of one contract. Name its file, not a folder.');
  }
  return eachPlan(files, (file) => diffContract(ctx, file, applyOptionsOf(options)));
}

async function eachPlan(
  files: LoadedContract[],
  act: (file: LoadedContract, index: number) => Promise<ContractPlan>,
): Promise<ContractPlan[]> {
  const plans: ContractPlan[] = [];
  for (const [index, file] of files.entries()) {
    const plan = await act(file, index);
    plans.push({ ...plan, warnings: [...file.warnings, ...plan.warnings] });
  }
  return plans;
}

/** True if a person was asked, and agreed. A script goes on, and its output has the warning and the undo command. */
async function askBeforeDrop(plans: ContractPlan[], { yes }: GuardOptions): Promise<boolean> {
  const losing = plans.filter(({ undo }) => undo !== undefined);
  if (losing.length === 0 || yes || !process.stdin.isTTY) return false;
  const drops = losing.flatMap(({ changes }) => changes.filter(({ kind }) => kind === 'drop_column'));
  const values = drops.reduce((sum, drop) => sum + (drop.values ?? 0), 0);
  note(formatPlans(losing, 'planned'));
  await confirm(`hide ${plural(values, 'stored value')}`, {});
  return true;
}

async function printApplied(ctx: Context, plans: ContractPlan[], options: ChangeOptions): Promise<void> {
  if (options.json) return printJson(plans);
  const steps = await Promise.all(plans.map((plan) => stepsAfter(ctx, plan)));
  print(formatPlans(plans, 'applied'), formatNextSteps(steps.flat(), options));
}

export function formatPlans(plans: ContractPlan[], stage: keyof typeof OUTCOMES): string {
  const lines = plans.flatMap(({ dataset, action, version, changes, refusals, warnings }) => {
    const number = action === 'update' ? ` ${stage === 'applied' ? 'to' : 'from'} version ${version}` : '';
    return [
      `${paint('bold', dataset)}: ${refusals.length > 0 ? 'would be refused' : OUTCOMES[stage][action] + number}`,
      ...changes.map(({ description }) => `  - ${harmless(description)}`),
      ...refusals.map((refusal) => `  ${paint('red', 'Refused:')} ${harmless(refusal)}`),
      ...warnings.map((warning) => `  ${paint('yellow', 'Warning:')} ${harmless(warning)}`),
    ];
  });
  return lines.join('\n');
}

async function stepsAfter(ctx: Context, { dataset, action, undo }: ContractPlan): Promise<Step[]> {
  if (action === 'create') return [[`drop FILE --dataset ${dataset} --wait`, 'load a first file']];
  const steps: Step[] = undo === undefined ? [] : [[undo, 'undo this, and bring the hidden values back']];
  if (action === 'update' && (await listQuarantine(ctx, { dataset, limit: 1 })).length > 0) {
    steps.push([`quarantine retry --all --dataset ${dataset} --wait`, 'check its quarantined files again']);
  }
  return steps;
}
