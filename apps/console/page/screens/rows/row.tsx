import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { PrintedValue } from '../../../../../shared/core/value-text.js';
import { formatCount } from '../../../../../shared/core/wording.js';
import type { TableInput, WholeRow } from '../../../table-api.js';
import { useRead } from '../../data/hooks.js';
import { deliveryLink } from '../../data/location.js';
import { CloseButton, Dialog } from '../../parts/controls.js';
import { Loaded } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';
import { LongText, Value } from '../../parts/values.js';

interface Props extends TableInput<'row'> {
  /** The one to bring into view. */
  column?: string;
  onClose: () => void;
}

const SHORT_TEXT = 60;

/** Every column of one row, with nothing cut. */
export function RowDialog({ column, onClose, ...input }: Props): VNode {
  const reading = useRead('row', input, { version: 0 });
  return (
    <Dialog title={`Row ${formatCount((input.offset ?? 0) + 1)} of ${input.name}`} onClose={onClose}>
      <div class="stack wide">
        <Loaded reading={reading}>{(row) => <Cells row={row} column={column} />}</Loaded>
        <CloseButton onClose={onClose} />
      </div>
    </Dialog>
  );
}

function Cells({ row: { cells, source }, column }: { row: WholeRow; column?: string }): VNode {
  const chosen = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => chosen.current?.scrollIntoView({ block: 'nearest' }), []);
  return (
    <>
      <p class="muted">
        From line {formatCount(source.line)} of{' '}
        <a href={deliveryLink({ id: source.delivery })}>
          <Text>{source.key}</Text>
        </a>
      </p>
      <dl class="record">
        {cells.map(({ name, value }) => (
          <div key={name} ref={name === column ? chosen : undefined}>
            <dt>
              <Text>{name}</Text>
            </dt>
            <dd>
              <Whole value={value} />
            </dd>
          </div>
        ))}
      </dl>
    </>
  );
}

function Whole({ value }: { value: PrintedValue }): VNode {
  if (value !== null && typeof value === 'object') return <LongText text={JSON.stringify(value, null, 2)} />;
  const isLong = typeof value === 'string' && (value.length > SHORT_TEXT || value.includes('\n'));
  return isLong ? <LongText text={value} /> : <Value value={value} />;
}
