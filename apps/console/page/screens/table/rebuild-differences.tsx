import type { VNode } from 'preact';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { ChangedFile, Differences } from '../../../../../shared/operations/rebuild/differences.js';
import { deliveryLink } from '../../data/location.js';
import { Card, Facts } from '../../parts/layout.js';
import { useFirst } from '../../parts/more.js';
import { Notice } from '../../parts/notice.js';
import { LinkedText, Text } from '../../parts/text.js';
import { Delta } from '../../parts/values.js';
import { Changes } from '../contract/review.js';

export function RebuildDifferences({ differences }: { differences: Differences }): VNode {
  const { changes, rows, dates, files, gained, dropped, quarantined, gone, warnings } = differences;
  const changed = dates.filter(({ before, after }) => before !== after);
  const leftOut = files.leftOut > 0 ? `, and ${formatCount(files.leftOut)} left out as operators decided` : '';
  return (
    <>
      {warnings.map((message) => (
        <Notice key={message} tone="warn" message={message} />
      ))}
      <div class="columns">
        <Card title="What the swap would change">
          <Facts
            of={{
              Rows: (
                <>
                  {formatCount(rows.before)} now, {formatCount(rows.after)} after the swap{' '}
                  <Delta count={rows.after - rows.before} />
                </>
              ),
              Files: `${formatCount(files.read)} read again${leftOut}`,
              Contract: changes.length > 0 ? <Changes changes={changes} /> : 'It stays as it is.',
              Dates: changed.length === 0 && 'None has more or fewer rows. Their values may differ.',
            }}
          />
        </Card>
        {changed.length > 0 && <Dates dates={changed} />}
      </div>
      <Files title="Would be quarantined, or wait for a batch" files={quarantined} isLoss />
      <Files title="Gone from the raw zone" files={gone} isLoss />
      <Files title="Loaded now, and ignored by this contract" files={dropped.filter(({ reason }) => !reason)} isLoss />
      <Files title="Would load, and are not in the table now" files={gained} />
    </>
  );
}

function Dates({ dates }: Pick<Differences, 'dates'>): VNode {
  const { shown, more } = useFirst(dates, 10);
  return (
    <Card title={`Rows differ on ${plural(dates.length, 'date')}`}>
      <table class="list">
        <thead>
          <tr>
            <th scope="col">Date</th>
            {['Now', 'Rebuilt', 'Change'].map((title) => (
              <th key={title} class="number" scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((each) => (
            <tr key={each.date}>
              <td>{each.date}</td>
              <td class="number">{formatCount(each.before)}</td>
              <td class="number">{formatCount(each.after)}</td>
              <td class="number">
                <Delta count={each.after - each.before} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </Card>
  );
}

function Files({ title, files, isLoss }: { title: string; files: ChangedFile[]; isLoss?: boolean }): VNode | null {
  const { shown, more } = useFirst(files, 10);
  if (files.length === 0) return null;
  return (
    <Card title={title} aside={<span class={isLoss ? 'count' : 'tag'}>{formatCount(files.length)}</span>}>
      <ul class="entries">
        {shown.map(({ delivery, key, was, reason }) => (
          <li key={delivery}>
            <div>
              <LinkedText href={was && deliveryLink({ id: delivery })}>{key}</LinkedText>
              {isLoss && reason && (
                <p class="muted">
                  <Text>{reason.message}</Text>
                </p>
              )}
            </div>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}
