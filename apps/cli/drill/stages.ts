import type { DrilledFunction } from './invocations.js';
import type { FolderMoment } from './plain-folder.js';

interface Stage {
  label: string;
  /** The function that is running then. */
  during: DrilledFunction;
  /** A folder job has no manifests and no pointer, so several stages are one moment to it. */
  folder: FolderMoment;
}

/** Where the drill kills, in the order in which a delivery gets there. */
export const STAGES = {
  writing_parquet: { label: 'while writing Parquet', during: 'validate', folder: 'half_written' },
  staged: { label: 'with the files staged', during: 'validate', folder: 'written' },
  manifests_written: { label: 'with manifests written', during: 'commit', folder: 'written' },
  metadata_written: { label: 'with metadata written', during: 'commit', folder: 'written' },
  before_swap: { label: 'just before the swap', during: 'commit', folder: 'written' },
  after_swap: { label: 'just after the swap', during: 'commit', folder: 'finished' },
  before_acknowledgement: { label: 'before acknowledging', during: 'commit', folder: 'finished' },
} satisfies Record<string, Stage>;

export type StageName = keyof typeof STAGES;
