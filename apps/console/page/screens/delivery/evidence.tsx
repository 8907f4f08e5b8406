import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Delivery } from '../../../../../shared/core/delivery.js';
import type { Problem, ProblemCount, Report } from '../../../../../shared/core/report.js';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { Excerpt, ExcerptRow } from '../../../../../shared/operations/evidence/excerpt.js';
import { useRead } from '../../data/hooks.js';
import { Card } from '../../parts/layout.js';
import { Loaded } from '../../parts/notice.js';
import { Text } from '../../parts/text.js';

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

/** Excerpts under one header become one table, so that their columns line up. */
function joinExcerpts(excerpts: Excerpt[]): Excerpt[] {
  const joined = new Map<string, Excerpt>();
  for (const excerpt of excerpts) {
    const key = JSON.stringify([excerpt.member, excerpt.header?.cells]);
    const earlier = joined.get(key);
    joined.set(key, earlier ? { ...earlier, rows: [...earlier.rows, ...excerpt.rows] } : excerpt);
  }
  return [...joined.values()];
}

function ExcerptTable({ excerpt: { member, header, rows } }: { excerpt: Excerpt }): VNode {
  const width = Math.max(header?.cells.length ?? 1, ...rows.map(({ cells }) => cells.length));
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => revealFirstMark(frame.current!), []);
  return (
    <div ref={frame} class="scroll excerpt" tabIndex={0}>
      <table class="grid">
        {member !== undefined && (
          <caption>
            <Text>{member}</Text>
          </caption>
        )}
        {header && (
          <thead>
            <Line row={header} width={width} isHeader />
          </thead>
        )}
        <tbody>
          {rows.map((row, at) => (
            <Line key={at} row={row} width={width} followsGap={at > 0 && row.line !== rows[at - 1].line + 1} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** In a wide file, or on a narrow screen, the bad cell may be out of sight to the right. */
function revealFirstMark(frame: HTMLElement): void {
  const mark = frame.querySelector('mark')?.getBoundingClientRect();
  const { left, right, width } = frame.getBoundingClientRect();
  if (mark && mark.right > right) frame.scrollLeft = mark.left - left - width / 2;
}

interface LineProps {
  row: ExcerptRow;
  width: number;
  isHeader?: boolean;
  followsGap?: boolean;
}

function Line({ row: { line, cells, problems }, width, isHeader, followsGap }: LineProps): VNode {
  const Cell = isHeader ? 'th' : 'td';
  const isBad = (index: number): boolean => problems.some(({ cell }) => cell === index);
  return (
    <>
      <tr class={`${problems.length > 0 ? 'offending' : ''} ${followsGap ? 'after-gap' : ''}`}>
        <th class="line" scope="row">
          {line > 0 ? line : ''}
        </th>
        {cells.map((text, index) => (
          <Cell key={index}>
            {isBad(index) ? <mark>{text === '' ? <i>empty</i> : <Text>{text}</Text>}</mark> : <Text>{text}</Text>}
          </Cell>
        ))}
        {cells.length < width && <Cell colSpan={width - cells.length} />}
      </tr>
      {problems.map(({ code, message }, at) => (
        <tr key={at} class="offending explanation">
          <td class="line" />
          <td colSpan={width}>
            <p>
              <strong>{ruleTitle(code)}.</strong> <Text>{message}</Text>
            </p>
          </td>
        </tr>
      ))}
    </>
  );
}
