import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useRead } from '../data/use-read.js';
import { Stage } from '../parts/command.js';
import { Loaded } from '../parts/loaded.js';
import { CrashGuard } from './crash-guard.js';
import { usePlace } from './location.js';
import { Screen } from './screen.js';
import { ShortcutHelp, useShortcuts } from './shortcuts.js';
import { Sidebar } from './sidebar.js';

export function App(): VNode {
  const place = usePlace();
  const session = useRead('session', {}, { version: 0 });
  const status = useRead('status', { days: 1 });
  const [showsHelp, setShowsHelp] = useState(false);
  useShortcuts(() => setShowsHelp(true));

  const main = useRef<HTMLElement>(null);
  const focusMain = (): void => main.current?.focus({ preventScroll: true });
  useEffect(() => {
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) focusMain();
  }, [place.segments.join('/')]);

  return (
    <div class="app">
      <Sidebar
        section={place.segments[0] ?? ''}
        session={session.data}
        status={status.data}
        isLive={status.error === undefined}
        onHelp={() => setShowsHelp(true)}
      />
      <main ref={main} tabIndex={-1}>
        <CrashGuard key={place.segments[0]}>
          <Loaded reading={session}>
            {({ stage }) => (
              <Stage.Provider value={stage}>
                <Screen place={place} status={status} />
              </Stage.Provider>
            )}
          </Loaded>
        </CrashGuard>
      </main>
      {showsHelp && <ShortcutHelp onClose={() => setShowsHelp(false)} />}
    </div>
  );
}
