import type { Contract } from '../../contract/model.js';
import type { Findings } from '../report/findings.js';
import type { CheckedColumn } from '../values/column-parser.js';

export interface RowCounts {
  accepted: number;
  rejected: number;
  erased: number;
}

/** The share of nulls in each column that limits it, among the accepted rows that are not deletes. */
export class NullShares {
  private rows = 0;
  private readonly tallies: { index: number; name: string; limit: number; nulls: number; seen: boolean }[];

  constructor({ columns }: Contract) {
    this.tallies = columns.flatMap(({ name, maxNullShare: limit }, index) =>
      limit === undefined ? [] : [{ index, name, limit, nulls: 0, seen: false }],
    );
  }

  add(columns: CheckedColumn[], rejected: Uint8Array, deletes: Uint8Array | undefined): void {
    if (this.tallies.length === 0) return;
    const excluded = deletes ? rejected.map((flag, row) => flag | deletes[row]) : rejected;
    this.rows += countBothZero(excluded, excluded);
    for (const tally of this.tallies) {
      const { cells, vector } = columns[tally.index];
      tally.seen ||= cells !== undefined;
      if (vector.valid) tally.nulls += countBothZero(excluded, vector.valid);
    }
  }

  /** A column that the file lacks altogether is skipped, since may_be_absent decides that case. */
  check(findings: Findings): void {
    for (const { name, limit, nulls, seen } of this.tallies) {
      if (!seen || !(nulls / this.rows > limit)) continue;
      const message =
        `${name} is empty in ${nulls} of ${this.rows} rows (${percent(nulls / this.rows)}), and max_null_share ` +
        `allows ${percent(limit)}. Fill in the values, or raise max_null_share in the contract.`;
      findings.quarantineUnlessWaived({ code: 'max_null_share', column: name, message });
    }
  }
}

function countBothZero(first: Uint8Array, second: Uint8Array): number {
  let count = 0;
  for (let row = 0; row < first.length; row++) count += 1 - (first[row] | second[row]);
  return count;
}

export function checkRowCounts({ checks }: Contract, counts: RowCounts, findings: Findings): void {
  // The sender is not to blame for an erased row.
  const [accepted, rejected] = [counts.accepted + counts.erased, counts.rejected];
  const read = accepted + rejected;
  if (rejected / read > checks.maxRejectedShare) {
    const message =
      `${rejected} of ${read} rows (${percent(rejected / read)}) were rejected, and checks.max_rejected_share allows ` +
      `${percent(checks.maxRejectedShare)}. Correct those rows, or raise the share in the contract.`;
    // A release does not waive this: the rows that it still rejects do not fit their types. With no share allowed,
    // the rows' own problems explain the verdict, so none is added.
    if (checks.maxRejectedShare === 0) findings.isQuarantined = true;
    else findings.quarantine({ code: 'max_rejected_share', message });
  }
  // If the file is already quarantined, rejected rows count too, so that they do not also cause a min_rows problem.
  if ((findings.isQuarantined ? read : accepted) < checks.minRows) {
    const cause = read === 0 ? 'The file is empty: it has no rows' : `The file has ${accepted} accepted rows`;
    const message = `${cause}, and checks.min_rows asks for ${checks.minRows}. Send the full file, or lower min_rows.`;
    findings.quarantineUnlessWaived({ code: 'min_rows', message });
  }
}

export function percent(share: number): string {
  return `${Number((share * 100).toPrecision(4))}%`;
}
