import type { VNode } from 'preact';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import { change } from '../../data/client.js';
import { useRead } from '../../data/use-read.js';
import { Choice, type Option } from '../../parts/choice.js';
import { ConfirmButton } from '../../parts/confirm-button.js';
import { Empty } from '../../parts/empty.js';
import { Heading } from '../../parts/heading.js';
import { Loaded } from '../../parts/loaded.js';
import { DeliveryList } from './delivery-list.js';
import { Filters, setFilter, type ListProps } from './filters.js';

export function Quarantine({ query, datasets }: ListProps): VNode {
  const { dataset, date, rule, cursor } = query;
  const reading = useRead('deliveries', { dataset, date, rule, cursor, state: 'quarantined' });
  const held = reading.data?.deliveries ?? [];
  const ids = held.map(({ id }) => id);
  const broken = [...new Set(held.flatMap(({ rules = [] }) => rules))].sort();
  const options: Option[] = [['', 'Any rule'], ...broken.map((code): Option => [code, ruleTitle(code)])];
  const empty = (
    <Empty icon="check" title="The quarantine is empty">
      A file that breaks its contract is held here, with the reasons.
    </Empty>
  );
  return (
    <>
      <Heading title="Quarantine" about="Files that broke their contract. None of their rows is in a table.">
        {ids.length > 1 && (
          <ConfirmButton
            label={`Retry these ${ids.length}`}
            question={`Retry ${ids.length} files?`}
            act={(reason) => change('resolveQuarantined', { action: 'retry', ids, reason })}
          >
            Each is checked again under its current contract. Those that still break it come back here.
          </ConfirmButton>
        )}
      </Heading>
      <Filters query={query} datasets={datasets}>
        <Choice label="Rule" value={rule} options={options} onChoose={(code) => setFilter({ rule: code })} />
      </Filters>
      <Loaded reading={reading}>{(page) => <DeliveryList page={page} query={query} empty={empty} />}</Loaded>
    </>
  );
}
