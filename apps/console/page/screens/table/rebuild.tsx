import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { RebuildState } from '../../../../../shared/ledger/rebuild/state.js';
import type { Differences } from '../../../../../shared/operations/rebuild/differences.js';
import type { TableChanges } from '../../../table-api.js';
import { change } from '../../data/client.js';
import { formatAgo, formatTime } from '../../data/format.js';
import { useAction, useRead } from '../../data/hooks.js';
import { tableLink } from '../../data/location.js';
import type { Look } from '../../data/states.js';
import { ConfirmButton, Dialog } from '../../parts/controls.js';
import { Card, Empty, Facts } from '../../parts/layout.js';
import { Loaded, Notice } from '../../parts/notice.js';
import { Badge, Command, Text } from '../../parts/text.js';
import { LongText } from '../../parts/values.js';
import { Applied } from '../contract/review.js';
import { RebuildDifferences } from './rebuild-differences.js';
import type { TabProps } from './table.js';

type Swapped = TableChanges['swapRebuild'];

export const REBUILD_LOOKS: Record<RebuildState['state'], Look> = {
  planning: { label: 'Listing files', tone: 'busy' },
  reading: { label: 'Rebuilding', tone: 'busy' },
  ready: { label: 'Rebuild ready', tone: 'warn' },
};

export function RebuildTab({ table: { name, metadataLocation }, work }: TabProps): VNode | null {
  const [swapped, setSwapped] = useState<Swapped>();
  if (swapped) return <Outcome swapped={swapped} />;
  if (!work) return null;
  const { rebuild } = work;
  if (!rebuild) {
    return (
      <Empty icon="retry" title="No rebuild is open">
        A rebuild reads the table's files again, beside the table. Try one with{' '}
        <Command words={`table rebuild ${name} --dry-run`} />, and follow it here.
      </Empty>
    );
  }
  if (rebuild.state !== 'ready') return <Progress rebuild={rebuild} />;
  return <Ready key={rebuild.startedAt} rebuild={rebuild} tableVersion={metadataLocation} onSwapped={setSwapped} />;
}

interface ReadyProps {
  rebuild: RebuildState;
  tableVersion: string;
  onSwapped: (swapped: Swapped) => void;
}

function Ready({ rebuild, tableVersion, onSwapped }: ReadyProps): VNode {
  const reading = useRead('rebuild', { name: rebuild.dataset }, { version: `${rebuild.since} ${tableVersion}` });
  const { differences, isBehind } = reading.data?.open ?? {};
  return (
    <>
      <Progress
        rebuild={rebuild}
        swap={differences && <SwapButton rebuild={rebuild} differences={differences} onSwapped={onSwapped} />}
      />
      {isBehind && (
        <Notice tone="busy" message="The table has changed since. The rebuild catches up before the swap." />
      )}
      <Loaded reading={reading}>{() => differences && <RebuildDifferences differences={differences} />}</Loaded>
    </>
  );
}

function Progress({ rebuild, swap }: { rebuild: RebuildState; swap?: VNode }): VNode {
  const { state, steps, actor, startedAt, since, from, to, dryRun, fault } = rebuild;
  const actions = (
    <div class="actions">
      <GiveUpButton key={startedAt} rebuild={rebuild} />
      {swap}
    </div>
  );
  return (
    <Card title={dryRun ? 'Dry run of a rebuild' : 'Rebuild'} aside={actions}>
      <Facts
        of={{
          State: (
            <div class="actions">
              <Badge {...REBUILD_LOOKS[state]} />
              <span class="muted">The table is as it was until the swap.</span>
            </div>
          ),
          Progress: state !== 'planning' && <Steps steps={steps} />,
          Dates: (from ?? to) && [from && `from ${from}`, to && `up to ${to}`].filter(Boolean).join(' '),
          Begun: <Text>{`${formatTime(startedAt)}, by ${actor}`}</Text>,
          'Last moved': state !== 'ready' && formatAgo(since),
          'Last error': fault && <LongText text={fault.lastError} />,
        }}
      />
    </Card>
  );
}

export function Steps({ steps: { done, total } }: Pick<RebuildState, 'steps'>): VNode {
  return (
    <div class="steps-done">
      <progress aria-label="Steps done" value={done} max={total} />
      <span>
        {formatCount(done)} of {plural(total, 'step')}
      </span>
    </div>
  );
}

function GiveUpButton({ rebuild: { dataset: name, startedAt } }: { rebuild: RebuildState }): VNode {
  const [isAsked, setIsAsked] = useState(false);
  const { run, isBusy, error } = useAction();
  const close = (): void => setIsAsked(false);
  const giveUp = (): void => run(() => change('cancelRebuild', { name, startedAt }).then(close));
  return (
    <>
      <button class="button" onClick={() => setIsAsked(true)}>
        Give up…
      </button>
      {isAsked && (
        <Dialog title={`Give up the rebuild of ${name}?`} onClose={close}>
          <div class="stack">
            <p class="muted">Its work is thrown away. The table stays as it is.</p>
            {error && <Notice tone="bad" message={error} />}
            <div class="actions end">
              <button class="button" onClick={close}>
                Keep it
              </button>
              <button class="button danger" disabled={isBusy} onClick={giveUp}>
                Give up
              </button>
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}

function SwapButton(props: Omit<ReadyProps, 'tableVersion'> & { differences: Differences }): VNode {
  const { dataset: name, startedAt } = props.rebuild;
  const { rows, quarantined, gone } = props.differences;
  const without = quarantined.length + gone.length;
  return (
    <ConfirmButton
      label="Swap in"
      question={`Swap in the rebuild of ${name}?`}
      isDestructive={without > 0}
      act={(reason) => change('swapRebuild', { name, startedAt, without, reason }).then(props.onSwapped)}
    >
      {plural(rows.after, 'rebuilt row')} will take the place of the table's {formatCount(rows.before)}.{' '}
      {without > 0 && <strong>{plural(without, 'file')} will be left out. </strong>}A rollback undoes the swap.
    </ConfirmButton>
  );
}

function Outcome({ swapped: { dataset, differences, snapshotId, file } }: { swapped: Swapped }): VNode {
  const title = `Rebuilt: the table has ${plural(differences.rows.after, 'row')}`;
  const link = (
    <a class="button" href={tableLink(dataset)}>
      See the rows
    </a>
  );
  return (
    <>
      {differences.changes.length > 0 ? (
        <Applied title={`${title}, under a new contract`} dataset={dataset} file={file}>
          {link}
        </Applied>
      ) : (
        <Notice tone="good" title={title}>
          {link}
        </Notice>
      )}
      <p class="muted">
        To undo it: <Command words={`table rollback ${dataset} --before ${snapshotId}`} />
      </p>
    </>
  );
}
