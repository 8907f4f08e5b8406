import type { VNode } from 'preact';
import { formatTally } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import type { Session } from '../../api.js';
import { deadLetterCount } from '../data/counts.js';
import { Icon } from '../parts/icon.js';
import { SECTIONS } from './sections.js';
import { switchTheme } from './theme.js';

interface Props {
  section: string;
  session?: Session;
  status?: Status;
  isLive: boolean;
  onHelp: () => void;
}

export function Sidebar({ section, session, status, isLive, onHelp }: Props): VNode {
  const counts: Record<string, string | undefined> = {
    quarantine: status && formatTally(status.quarantined),
    'dead-letters': status && deadLetterCount(status),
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
            {(counts[path] ?? '0') !== '0' && <span class="count">{counts[path]}</span>}
          </a>
        ))}
      </nav>
      <div class="sidebar-foot">
        <span class={`pulse ${isLive ? 'good' : 'bad'}`} role="status">
          {isLive ? 'Live' : 'Offline'}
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
