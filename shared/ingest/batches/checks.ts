// The rules that are judged over a whole batch, since one part alone may well be empty or lopsided.
import type { Contract, ContractColumn } from '../../contract/model.js';
import type { Field } from '../../core/column-type.js';
import { rowCountOf, statsFor, type DataFile } from '../../core/data-file.js';
import type { Problem } from '../../core/report.js';
import { fieldNamed } from '../../table/read/columns.js';
import { percent } from '../../validation/rules/file-rules.js';

/** What each part is held to on its own. Where no bad row is allowed, the part that has one is itself quarantined. */
export function partContract(contract: Contract): Contract {
  const { checks, columns } = contract;
  return {
    ...contract,
    checks: { ...checks, minRows: 0, maxRejectedShare: checks.maxRejectedShare === 0 ? 0 : 1 },
    columns: columns.map((column) =>
      judgesNullsByPart(contract, column) ? column : { ...column, maxNullShare: undefined },
    ),
  };
}

/**
 * Rows that delete do not count toward a share of nulls, and a file's statistics cannot tell them from the others. An
 * omitted column has no statistics.
 */
function judgesNullsByPart({ write }: Contract, { protect }: ContractColumn): boolean {
  return write.deleteWhen !== undefined || protect === 'omit';
}

export interface BatchTotals {
  /** Of every part. */
  rows: { accepted: number; rejected: number; erased?: number }[];
  /** The data files of each part that is not yet in the table. */
  files: DataFile[][];
}

/** The first rule that the batch breaks. A release waives all but the share of rejected rows, as it does for a file. */
export function totalsProblem(
  contract: Contract,
  fields: Field[],
  totals: BatchTotals,
  isWaived = false,
): Problem | undefined {
  const { minRows, maxRejectedShare } = contract.checks;
  const accepted = totals.rows.reduce((sum, rows) => sum + rows.accepted + (rows.erased ?? 0), 0);
  const rejected = totals.rows.reduce((sum, rows) => sum + rows.rejected, 0);
  const share = rejected / (accepted + rejected);
  if (share > maxRejectedShare) {
    const message =
      `${rejected} of its ${accepted + rejected} rows (${percent(share)}) were rejected, and checks.max_rejected_share ` +
      `allows ${percent(maxRejectedShare)}. Have the parts that hold them corrected, or raise the share in the contract.`;
    return { code: 'max_rejected_share', message };
  }
  if (isWaived) return undefined;
  if (accepted < minRows) {
    const message = `Its parts have ${accepted} accepted rows, and checks.min_rows asks for ${minRows}. Have the full batch sent, or lower min_rows.`;
    return { code: 'min_rows', message };
  }
  const limited = contract.columns.filter((column) => !judgesNullsByPart(contract, column));
  return limited.map((column) => nullShareProblem(column, fieldNamed(fields, column.name), totals.files)).find(Boolean);
}

function nullShareProblem(
  { name, maxNullShare, mayBeAbsent }: ContractColumn,
  { id }: Field,
  parts: DataFile[][],
): Problem | undefined {
  if (maxNullShare === undefined) return undefined;
  const nullsIn = (files: DataFile[]): number =>
    files.reduce((sum, { columns }) => sum + (statsFor(columns, id)?.nullCount ?? 0), 0);
  // A part with no value at all is taken to lack the column, which may_be_absent allows.
  const counted = parts.filter((files) => !mayBeAbsent || nullsIn(files) < rowCountOf(files)).flat();
  const [nulls, rows] = [nullsIn(counted), rowCountOf(counted)];
  if (!(nulls / rows > maxNullShare)) return undefined;
  const message =
    `${name} is empty in ${nulls} of its ${rows} rows (${percent(nulls / rows)}), and max_null_share allows ` +
    `${percent(maxNullShare)}. Have the values filled in, or raise max_null_share in the contract.`;
  return { code: 'max_null_share', column: name, message };
}
