import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { harmless } from '../../../../../shared/core/wording.js';
import type { DayStatus } from '../../../../../shared/operations/status/days.js';
import type { Sender, SenderDay } from '../../../../../shared/operations/status/senders.js';
import { formatDate } from '../../data/format.js';
import { deliveryLink, withQuery } from '../../data/location.js';
import { Card } from '../../parts/layout.js';
import { Legend, Mark, type MarkLook } from '../../parts/marks.js';
import { useFirst } from '../../parts/more.js';
import { Text } from '../../parts/text.js';

type SenderMark = Exclude<SenderDay['state'], 'absent'> | 'late' | 'not_due' | 'dismissed';

const LOOKS: Record<SenderMark, MarkLook & { isGap?: boolean }> = {
  loaded: { label: 'Loaded', tone: 'good', icon: 'check' },
  quarantined: { label: 'Quarantined', tone: 'bad', icon: 'alert', isGap: true },
  failed: { label: 'Failed', tone: 'bad', icon: 'letter', isGap: true },
  late: { label: 'Late', tone: 'warn', icon: 'clock', isGap: true },
  dismissed: { label: 'Dismissed', tone: 'plain', icon: 'dash' },
  not_due: { label: 'Absent, not due', tone: 'plain' },
  none: { label: 'No file owed', tone: 'plain' },
};

const FIRST_SENDERS = 20;

interface Props {
  dataset: string;
  days: DayStatus[];
  senders: Sender[];
  aside: VNode;
}

/** Each store, or other sender that the contract expects, by date. Those with gaps come first. */
export function Senders({ dataset, days, senders, aside }: Props): VNode {
  const [search, setSearch] = useState('');
  const facts = [...new Set(senders.map(({ fact }) => fact))];
  const rows = senders
    .filter(({ value }) => value.toLowerCase().includes(search.trim().toLowerCase()))
    .map((sender) => {
      const marks = sender.days.map((each, at) => markOf(each, days[at]));
      return { ...sender, marks, gaps: marks.filter((mark) => LOOKS[mark].isGap).length };
    })
    .sort((a, b) => b.gaps - a.gaps);
  const { shown, more } = useFirst(rows, FIRST_SENDERS);
  const noun = harmless(facts.join(' or '));
  return (
    <Card title={`Dates by ${harmless(facts.join(' and '))}`} aside={aside}>
      <div class="scroll">
        <table class="senders" style={{ '--days': String(days.length) }}>
          <thead>
            <tr>
              <th scope="col" class="field-head">
                {senders.length > FIRST_SENDERS ? (
                  <div class="field">
                    <input
                      type="search"
                      placeholder={`Find a ${noun}`}
                      aria-label={`Find a ${noun}`}
                      value={search}
                      onInput={(event) => setSearch(event.currentTarget.value)}
                    />
                  </div>
                ) : (
                  noun
                )}
              </th>
              {days.map(({ date }) => (
                <th key={date} scope="col">
                  {formatDate(date, { weekday: 'short' })}
                  <b>{formatDate(date, { day: 'numeric' })}</b>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ fact, value, marks, days: own }) => (
              <tr key={`${fact}=${value}`}>
                <th scope="row">
                  <Text>{facts.length > 1 ? `${fact} ${value}` : value}</Text>
                </th>
                {marks.map((mark, at) => {
                  const [{ date }, { delivery }] = [days[at], own[at]];
                  const label = harmless(`${fact} ${value}, ${date}: ${LOOKS[mark].label}`);
                  const href = delivery
                    ? deliveryLink({ id: delivery })
                    : withQuery('/deliveries', { dataset, date, search: fact === 'source' ? undefined : value });
                  return (
                    <td key={date}>
                      <a href={href} title={label} aria-label={label} tabIndex={LOOKS[mark].isGap ? 0 : -1}>
                        <Mark looks={LOOKS} state={mark} />
                      </a>
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
      <Legend looks={LOOKS} />
    </Card>
  );
}

function markOf({ state }: SenderDay, { dismissed, deadline = Infinity }: DayStatus): SenderMark {
  if (state !== 'absent') return state;
  return dismissed ? 'dismissed' : deadline <= Date.now() ? 'late' : 'not_due';
}
