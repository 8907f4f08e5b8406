import { formatCount, harmless, plural, shortId } from '../../../shared/core/wording.js';
import type { Difference } from '../../../shared/operations/verify/verify-table.js';
import { verify as audit, type Verification } from '../../../shared/operations/verify/verify.js';
import { connect } from '../../library/context.js';
import { formatStateCounts } from '../terminal/deliveries.js';
import { EXIT, paint, print, printJson } from '../terminal/output.js';
import { formatDetails, formatTable } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface VerifyOptions extends StackOptions {
  dataset?: string;
}

export async function verify({ dataset, json, ...stack }: VerifyOptions): Promise<void> {
  const result = await audit(await connect(stack), { dataset });
  const { objects, pending, deliveries, tables, differences } = result;
  if (differences.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson(verificationJson(result));
  print(
    formatDetails({
      'Raw zone': plural(objects, 'object') + (pending > 0 ? `, ${formatCount(pending)} still in the queue` : ''),
      Ledger: formatStateCounts(deliveries) || 'no deliveries',
    }),
    tables.length > 0 &&
      formatTable(
        ['TABLE', 'FILES CHECKED', 'ROWS'],
        tables.map((table) => [table.dataset, table.filesChecked, table.rows]),
      ),
    ...differences.map(formatDifference),
    differences.length === 0
      ? paint('green', 'The raw zone, the ledger and the tables agree.')
      : paint('red', `Found ${plural(differences.length, 'difference')}.`),
  );
}

function formatDifference({ code, dataset, delivery, object, message }: Difference): string {
  const about = [object ?? dataset, delivery && `(delivery ${shortId(delivery)})`].filter(Boolean).join(' ');
  return `${paint('red', code)}  ${harmless(about)}\n  ${harmless(message)}`;
}

function verificationJson({ tables, ...result }: Verification): object {
  return {
    consistent: result.differences.length === 0,
    ...result,
    tables: tables.map(({ dataset, snapshotId, filesChecked, rows }) => ({
      dataset,
      snapshot_id: snapshotId?.toString(),
      files_checked: filesChecked,
      rows,
    })),
  };
}
