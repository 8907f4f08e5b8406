import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../shared/core/errors.js';
import type { Status } from '../../../../shared/operations/status/status.js';
import { useRead, type Reading } from '../data/hooks.js';
import { usePlace, type Place } from '../data/location.js';
import { Empty, Heading } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/notice.js';
import { Stage } from '../parts/text.js';
import { DeadLetters } from '../screens/dead-letters.js';
import { Deliveries, Quarantine } from '../screens/deliveries/deliveries.js';
import { DeliveryScreen } from '../screens/delivery/delivery.js';
import { DropScreen } from '../screens/drop.js';
import { Onboard } from '../screens/onboard/onboard.js';
import { Overview } from '../screens/overview/overview.js';
import { TableScreen } from '../screens/table/table.js';
import { Tables } from '../screens/tables.js';
import { ActionDialog } from './action-dialog.js';
import { ActionReports } from './action-reports.js';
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
    if (!main.current?.contains(document.activeElement)) focusMain();
  }, [place.segments.join('/')]);

  return (
    <div class="app">
      <Sidebar
        section={place.segments[0] === 'onboard' ? 'tables' : (place.segments[0] ?? '')}
        session={session.data}
        status={status}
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
        <ActionReports />
      </main>
      <ActionDialog />
      {showsHelp && <ShortcutHelp onClose={() => setShowsHelp(false)} />}
    </div>
  );
}

function Screen({ place, status }: { place: Place; status: Reading<Status> }): VNode {
  const { query, segments } = place;
  const [section = '', item, tab = 'rows'] = segments;
  const datasets = status.data?.datasets.map(({ name }) => name) ?? [];
  switch (item === undefined ? section : `${section}/*`) {
    case '':
      return <Overview query={query} />;
    case 'deliveries':
      return <Deliveries query={query} datasets={datasets} />;
    case 'quarantine':
      return <Quarantine query={query} datasets={datasets} status={status.data} />;
    case 'deliveries/*':
    case 'quarantine/*':
      return <DeliveryScreen key={item} id={item} section={section} />;
    case 'dead-letters':
      // The list is read again when the status changes, and a read of the queue is slow, so it waits for the first.
      return status.data || status.error ? (
        <DeadLetters query={query} status={status.data} />
      ) : (
        <Loaded reading={status}>{() => null}</Loaded>
      );
    case 'tables':
      return <Tables status={status.data} />;
    case 'onboard':
      return <Onboard />;
    case 'tables/*':
      return <TableScreen key={item} name={item} tab={tab} query={query} status={status.data} />;
    case 'drop':
      return <DropScreen query={query} status={status} />;
    default:
      return (
        <>
          <Heading title="Not found" />
          <Empty icon="search" title="There is no such page">
            Go to the <a href="/">overview</a>.
          </Empty>
        </>
      );
  }
}

/** Without this, a screen that throws would freeze and still look live. Upgrading while a page is open can cause that. */
function CrashGuard({ children }: { children: ComponentChildren }): VNode {
  const [error] = useErrorBoundary((thrown) => reportError(thrown)) as [unknown, unknown];
  if (!error) return <>{children}</>;
  return (
    <Notice tone="bad" title="This screen has failed" message={messageOf(error)}>
      <button class="button" onClick={() => location.reload()}>
        Reload
      </button>
    </Notice>
  );
}
