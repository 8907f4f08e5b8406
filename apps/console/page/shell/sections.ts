import type { IconName } from '../parts/icon.js';

interface Section {
  /** The first segment of its paths. */
  path: string;
  label: string;
  icon: IconName;
  /** Pressed after g. */
  key: string;
}

export const SECTIONS: Section[] = [
  { path: '', label: 'Overview', icon: 'calendar', key: 'o' },
  { path: 'deliveries', label: 'Deliveries', icon: 'inbox', key: 'd' },
  { path: 'quarantine', label: 'Quarantine', icon: 'shield', key: 'q' },
  { path: 'dead-letters', label: 'Dead letters', icon: 'letter', key: 'l' },
  { path: 'tables', label: 'Tables', icon: 'table', key: 't' },
  { path: 'drop', label: 'Drop a file', icon: 'upload', key: 'f' },
];
