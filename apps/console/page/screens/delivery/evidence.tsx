import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import type { Problem, ProblemCount, Report } from '../../../../../shared/core/report.js';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import { useRead } from '../../data/use-read.js';
import { Card } from '../../parts/card.js';
import { Loaded } from '../../parts/loaded.js';
import { Text } from '../../parts/text.js';
import { ExcerptTable, joinExcerpts } from './excerpt.js';

interface Props {
  delivery: Delivery;
  report: Report;
}

const LINES = { few: 10, many: 100 };

export function Evidence({ delivery, report }: Props): VNode {
  const { problems, problem_counts: counts, warnings } = report;
  const total = counts.reduce((sum, { count }) => sum + count, 0);
  const ofFile = problems.filter(({ line }) => line === undefined);
  return (
    <>
      {problems.length > 0 && (
        <Card title={plural(total, 'problem')} aside={<Counts counts={counts} />}>
          {problems.length > ofFile.length && <OffendingLines delivery={delivery} report={report} />}
          {ofFile.length > 0 && <Messages problems={ofFile} />}
        </Card>
      )}
      {warnings.length > 0 && (
        <Card title={plural(warnings.length, 'warning')}>
          <Messages problems={warnings} />
        </Card>
      )}
    </>
  );
}

function OffendingLines({ delivery, report }: Props): VNode {
  const [lines, setLines] = useState(LINES.few);
  const reading = useRead('excerpts', { id: delivery.id, lines }, { version: delivery.report });
  const placed = report.problems.filter(({ line }) => line !== undefined);
  const badLines = new Set(placed.map(({ line, member }) => `${line} ${member}`)).size;
  return (
    <Loaded reading={reading}>
      {(excerpts) => (
        <>
          {joinExcerpts(excerpts).map((excerpt, at) => (
            <ExcerptTable key={at} excerpt={excerpt} />
          ))}
          {excerpts.length === 0 && <Messages problems={placed.slice(0, lines)} />}
          {badLines > lines && (
            <footer class="actions">
              <span class="muted">These are {lines} of the offending lines. The export has every rejected row.</span>
              {lines === LINES.few && (
                <button class="button" onClick={() => setLines(LINES.many)}>
                  Show more
                </button>
              )}
            </footer>
          )}
        </>
      )}
    </Loaded>
  );
}

function Counts({ counts }: { counts: ProblemCount[] }): VNode {
  return (
    <ul class="actions">
      {counts.map(({ code, column, count }) => (
        <li key={`${code} ${column}`} class="tag">
          {ruleTitle(code)}
          {column !== undefined && (
            <code>
              <Text>{column}</Text>
            </code>
          )}
          <b>{formatCount(count)}</b>
        </li>
      ))}
    </ul>
  );
}

function Messages({ problems }: { problems: Problem[] }): VNode {
  return (
    <ul class="messages">
      {problems.map(({ code, member, line, message }, at) => (
        <li key={at}>
          <strong>{ruleTitle(code)}</strong>{' '}
          <span class="muted">
            <Text>{member}</Text> {line !== undefined && `line ${line}`}
          </span>
          <p>
            <Text>{message}</Text>
          </p>
        </li>
      ))}
    </ul>
  );
}
