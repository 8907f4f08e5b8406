import { plural } from '../../../shared/core/wording.js';
import type { MirrorStatus } from '../../../shared/mirrors/status.js';
import { formatTable } from './table.js';

export function formatMirrors(table: string, statuses: MirrorStatus[]): string {
  const rows = statuses.map(({ mirror, state, head, versionsBehind, lagMs }) => [
    mirror === 'hudi' ? 'hudi (experimental)' : mirror,
    state,
    versionsBehind === 0 || state === 'unavailable'
      ? ''
      : `${plural(versionsBehind, 'version')}, ${Math.round(lagMs / 1000)} s`,
    head?.version ?? '',
  ]);
  const notes = statuses.flatMap((status) => noteOn(table, status) ?? []);
  return [formatTable(['MIRROR', 'STATE', 'BEHIND', 'VERSION'], rows), ...notes].join('\n');
}

function noteOn(table: string, { mirror, state, name = table, stopped, lastError }: MirrorStatus): string | undefined {
  const command = `lakegate table mirror ${table}`;
  switch (state) {
    case 'stopped':
      return `${mirror}: ${stopped} To write over it: ${command} --restart ${mirror}`;
    case 'failing':
      return `${mirror}: ${lastError?.message}`;
    case 'retired':
      return `${mirror}: it is no longer in publish, and still shows its last version. To delete it: ${command} --remove ${mirror}`;
    case 'unavailable':
      return `${mirror}: this stack has no ${mirror === 'glue' ? 'Glue' : 'table bucket'}.`;
    default:
      return name === table ? undefined : `${mirror}: the table is named ${name} there.`;
  }
}

export function mirrorJson(status: MirrorStatus): object {
  const { mirror, state, name, head, versionsBehind, lagMs, lastError, stopped } = status;
  return {
    mirror,
    state,
    name,
    metadata_location: head?.metadataLocation ?? null,
    snapshot_id: head?.snapshotId?.toString() ?? null,
    version: head?.version ?? null,
    versions_behind: versionsBehind,
    lag_ms: lagMs,
    last_error: lastError ? { message: lastError.message, at: new Date(lastError.at).toISOString() } : null,
    stopped: stopped ?? null,
  };
}
