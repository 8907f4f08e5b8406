// Which manifests to merge. Eight of a similar size become one, like the digits of a counter that carries, so a file's
// entry is rewritten at most four times in its life and a snapshot lists only a few dozen manifests that are not full.

export interface Mergeable {
  specId: number;
  /** It lists delete files, which never share a manifest with data files. */
  ofDeletes?: boolean;
  /** Live ones. */
  files: number;
  /** Zero for a manifest that is not written yet. */
  bytes: number;
}

const FAN_IN = 8;

/** A manifest this large is left alone, which bounds the memory and time of any one merge. */
const FULL_FILES = 2048;
const FULL_BYTES = 1024 * 1024;

/** Every manifest is in exactly one group, and each group is to become one manifest. */
export function planTieredMerge<T extends Mergeable>(manifests: T[]): T[][] {
  const groups = manifests.map((manifest) => [manifest]);
  const full: T[][] = [];
  const tiers = new Map<string, T[][]>();
  for (const group of groups) {
    if (isFull(group)) {
      full.push(group);
      continue;
    }
    const key = `${kindOf(group[0])}/${tierOf(group)}`;
    const tier = [...(tiers.get(key) ?? []), group];
    tiers.set(key, tier.length < FAN_IN ? tier : []);
    // The merged group joins the queue, and may complete the tier above.
    if (tier.length === FAN_IN) groups.push(tier.flat());
  }
  return [...full, ...[...tiers.values()].flat()];
}

/** As few manifests as possible, whatever the cost. */
export function planFullMerge<T extends Mergeable>(manifests: T[]): T[][] {
  const groups: T[][] = [];
  for (const manifest of manifests) {
    const open = groups.find((group) => kindOf(group[0]) === kindOf(manifest) && !isFull(group));
    if (open && !isFull([manifest])) open.push(manifest);
    else groups.push([manifest]);
  }
  return groups;
}

function kindOf({ specId, ofDeletes = false }: Mergeable): string {
  return `${specId}/${ofDeletes}`;
}

function tierOf(group: Mergeable[]): number {
  return total(group, 'files').toString(FAN_IN).length;
}

function isFull(group: Mergeable[]): boolean {
  return total(group, 'files') >= FULL_FILES || total(group, 'bytes') >= FULL_BYTES;
}

function total(group: Mergeable[], measure: 'files' | 'bytes'): number {
  return group.reduce((sum, manifest) => sum + manifest[measure], 0);
}
