import type { VNode } from 'preact';
import type { Problem } from '../../../../../shared/core/report.js';
import { ruleTitle } from '../../../../../shared/core/rule-titles.js';
import { formatCount, plural } from '../../../../../shared/core/wording.js';
import type { Preview } from '../../../table-api.js';
import { Badge, Text } from '../../parts/text.js';
import { alignmentOf, ColumnHeads, Value } from '../../parts/values.js';

type Outcome = NonNullable<Preview['outcome']>;

interface Props {
  fileName: string;
  outcome?: Outcome;
  /** False while the contract is being checked, or has errors. */
  isCurrent: boolean;
  onKey: (key: string) => void;
}

const LISTED_PROBLEMS = 20;

/** What the pipeline would make of the sample under the contract beside it. */
export function SamplePreview({ fileName, outcome, isCurrent, onKey }: Props): VNode {
  return (
    <section class="card preview" aria-label="Sample" aria-busy={!isCurrent}>
      <header>
        <h2>
          <Text>{fileName}</Text>
        </h2>
        <span role="status">{outcome && isCurrent && <Verdict {...outcome} />}</span>
      </header>
      {outcome ? (
        <>
          {outcome.rows.length > 0 && <Rows {...outcome} />}
          <ul class="notes" aria-label="Problems in the sample">
            <Problems problems={outcome.report.problems} tone="bad" />
            <Problems problems={outcome.report.warnings} tone="warn" />
          </ul>
          <footer class="stack">
            <span class="muted">{countsOf(outcome)}</span>
            <label class="field">
              Its key in the raw zone, from which a date or a field is read
              <input
                key={outcome.key}
                defaultValue={outcome.key}
                onChange={(event) => onKey(event.currentTarget.value)}
              />
            </label>
          </footer>
        </>
      ) : (
        <p class="no-rows muted">The rows show here once the contract has been checked, and has no errors.</p>
      )}
    </section>
  );
}

function Verdict({ report }: Outcome): VNode {
  if (report.verdict === 'quarantined') return <Badge label="Would be quarantined" tone="bad" />;
  return report.rows_rejected > 0 ? (
    <Badge label="Would partly load" tone="warn" />
  ) : (
    <Badge label="Would load" tone="good" />
  );
}

function countsOf({ report, rows }: Outcome): string {
  const { rows_read: read, rows_rejected: rejected, rows_skipped: skipped } = report;
  return [
    `${plural(read, 'row')} read`,
    rejected > 0 && `${formatCount(rejected)} rejected`,
    skipped && `${formatCount(skipped)} skipped`,
    rows.length > 0 && rows.length < read - rejected && `the first ${rows.length} that pass are shown`,
  ]
    .filter(Boolean)
    .join(', ');
}

function Rows({ columns, rows }: Outcome): VNode {
  return (
    <div class="scroll rows" tabIndex={0}>
      <table class="grid">
        <thead>
          <tr>
            <th class="row-number" scope="col">
              Line
            </th>
            <ColumnHeads columns={columns} />
          </tr>
        </thead>
        <tbody>
          {rows.map(({ line, values }, index) => (
            <tr key={index}>
              <th class="row-number" scope="row">
                {line}
              </th>
              {values.map((value, at) => (
                <td key={at} class={alignmentOf(columns[at])}>
                  <Value value={value} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Problems({ problems, tone }: { problems: Problem[]; tone: 'bad' | 'warn' }): VNode {
  return (
    <>
      {problems.slice(0, LISTED_PROBLEMS).map(({ code, line, message }, at) => (
        <li key={at} class={tone}>
          <strong>{line === undefined ? ruleTitle(code) : `Line ${line}`}</strong>
          <p>
            <Text>{message}</Text>
          </p>
        </li>
      ))}
    </>
  );
}
