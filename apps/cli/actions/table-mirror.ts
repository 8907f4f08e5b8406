import { NO_DEADLINE, type Context } from '../../../shared/ledger/context.js';
import type { MirrorName } from '../../../shared/mirrors/common/records.js';
import { removeMirror, restartMirror } from '../../../shared/mirrors/operate.js';
import { mirrorStatuses } from '../../../shared/mirrors/status.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatMirrors, mirrorJson } from '../terminal/mirrors.js';
import { EXIT, print, printJson, warn } from '../terminal/output.js';
import type { ChangeOptions } from './options.js';

export interface MirrorOptions extends ChangeOptions {
  restart?: MirrorName;
  remove?: MirrorName;
}

export async function mirror(name: string, options: MirrorOptions): Promise<void> {
  const { dryRun = false } = options;
  const ctx = await connect(options);
  const action = await intervene(ctx, name, options);
  const states = dryRun ? [] : (await syncMirrors(ctx, name, NO_DEADLINE)).map(({ state }) => state);
  if (states.includes('stopped')) process.exitCode = EXIT.negative;
  if (states.includes('failed') || states.includes('unfinished')) process.exitCode = EXIT.fault;
  const statuses = await mirrorStatuses(ctx, name);
  if (options.json) return printJson({ dry_run: dryRun, mirrors: statuses.map(mirrorJson) });
  print(dryRun && `Would ${action ?? `bring the mirrors of ${name} up to date`}.`, formatMirrors(name, statuses));
}

/** Carries out --restart or --remove, and returns a description of it. */
async function intervene(ctx: Context, name: string, options: MirrorOptions): Promise<string | undefined> {
  const chosen = options.restart ?? options.remove;
  if (!chosen) return undefined;
  const act = options.restart ? restartMirror : removeMirror;
  const action = options.restart
    ? `restart the ${chosen} mirror of ${name}, undoing whatever another writer did to it`
    : `delete the ${chosen} mirror of ${name}`;
  const warning = await act(ctx, name, chosen, NO_DEADLINE, { dryRun: true });
  if (warning) warn(warning);
  if (options.dryRun) return action;
  await confirm(action, options);
  await act(ctx, name, chosen, NO_DEADLINE);
  return action;
}
