import type { VNode } from 'preact';
import { formatTally } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import type { Session } from '../../api.js';
import { deadLetterCount } from '../data/format.js';
import type { Reading } from '../data/hooks.js';
import type { Look } from '../data/states.js';
import { useStore } from '../data/store.js';
import { isSending, uploads } from '../data/uploads.js';
import { Icon, type IconName } from '../parts/icon.js';

interface Props {
  section: string;
  session?: Session;
  status: Reading<Status>;
  onHelp: () => void;
}

export const SECTIONS: Section[] = [
  { path: '', label: 'Overview', icon: 'calendar', key: 'o' },
  { path: 'deliveries', label: 'Deliveries', icon: 'inbox', key: 'd' },
  { path: 'quarantine', label: 'Quarantine', icon: 'shield', key: 'q' },
  { path: 'dead-letters', label: 'Dead letters', icon: 'letter', key: 'l' },
  { path: 'tables', label: 'Tables', icon: 'table', key: 't' },
  { path: 'drop', label: 'Drop a file', icon: 'upload', key: 'f' },
];

const KEY = 'lakegate.theme';

export function Sidebar({ section, session, status: reading, onHelp }: Props): VNode {
  const { data: status, error } = reading;
  const heartbeat = heartbeatOf(reading);
  const counts: Record<string, string | undefined> = {
    quarantine: status && formatTally(status.quarantined),
    'dead-letters': status && deadLetterCount(status),
    drop: String(useStore(uploads).filter(isSending).length),
  };
  return (
    <header class="sidebar">
      <a class="brand" href="/">
        <img src="/assets/logo.svg" alt="" width="26" height="26" />
        Lakegate
        {session && (
          <span class="tag" title="The stack that this console acts on">
            {session.stage ?? 'local'}
          </span>
        )}
      </a>
      <nav aria-label="Sections">
        {SECTIONS.map(({ path, label, icon }) => (
          <a key={path} href={`/${path}`} aria-current={path === section ? 'page' : undefined}>
            <Icon name={icon} />
            <span class="label">{label}</span>
            {(counts[path] ?? '0') !== '0' && (
              <span class={`count ${path === 'drop' ? 'busy' : ''}`}>{counts[path]}</span>
            )}
          </a>
        ))}
      </nav>
      <div class="sidebar-foot">
        <span class={`heartbeat ${heartbeat.tone}`} role="status" title={error}>
          {heartbeat.label}
        </span>
        <button class="button quiet" onClick={onHelp} aria-label="Keyboard shortcuts" title="Keyboard shortcuts">
          <Icon name="keyboard" />
        </button>
        <button class="button quiet" onClick={switchTheme} aria-label="Light or dark" title="Light or dark">
          <Icon name="moon" />
        </button>
      </div>
    </header>
  );
}

function heartbeatOf({ data, error }: Reading<Status>): Look {
  if (error !== undefined) return { label: 'Offline', tone: 'bad' };
  return data ? { label: 'Live', tone: 'good' } : { label: 'Connecting', tone: 'plain' };
}

interface Section {
  /** The first segment of its paths. */
  path: string;
  label: string;
  icon: IconName;
  /** Pressed after g. */
  key: string;
}

// The system's choice of light or dark holds until the user makes their own.

const { dataset } = document.documentElement;

export function restoreTheme(): void {
  const chosen = localStorage.getItem(KEY);
  if (chosen) dataset.theme = chosen;
}

function switchTheme(): void {
  const current = dataset.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  dataset.theme = current === 'dark' ? 'light' : 'dark';
  localStorage.setItem(KEY, dataset.theme);
}
