import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import type { Excerpt, ExcerptRow } from '../../../../../shared/operations/evidence/excerpt.js';
import { Text } from '../../parts/text.js';

/** Excerpts under one header become one table, so that their columns line up. */
export function joinExcerpts(excerpts: Excerpt[]): Excerpt[] {
  const joined = new Map<string, Excerpt>();
  for (const excerpt of excerpts) {
    const key = JSON.stringify([excerpt.member, excerpt.header?.cells]);
    const earlier = joined.get(key);
    joined.set(key, earlier ? { ...earlier, rows: [...earlier.rows, ...excerpt.rows] } : excerpt);
  }
  return [...joined.values()];
}

export function ExcerptTable({ excerpt: { member, header, rows } }: { excerpt: Excerpt }): VNode {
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
