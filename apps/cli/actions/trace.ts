import type { Value } from '../../../shared/core/column-type.js';
import { isLineageColumn } from '../../../shared/core/lineage.js';
import { harmless, shortId } from '../../../shared/core/wording.js';
import type { VersionSelector } from '../../../shared/iceberg/resolve-snapshot.js';
import { traceRows } from '../../../shared/operations/history/trace.js';
import { connect } from '../../library/context.js';
import { deliveryJson } from '../terminal/deliveries.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { formatTime, paint, print, printJson, warn } from '../terminal/output.js';
import { jsonRowFormatter } from '../terminal/rows.js';
import type { StackOptions } from './options.js';

export interface TraceOptions extends StackOptions, VersionSelector {
  where: string;
  limit: number;
}

export async function trace(table: string, options: TraceOptions): Promise<void> {
  const { fields, rows, truncated, warning } = await traceRows(await connect(options), table, options);
  if (warning) warn(warning);
  if (truncated) warn(`More rows match than the ${options.limit} shown. Narrow --where, or raise --limit.`);
  // Lineage columns come last, so the values line up with the rest.
  const format = jsonRowFormatter(fields.filter(({ name }) => !isLineageColumn(name)));
  if (options.json) {
    const rowJson = (values: Value[]): unknown => JSON.parse(format(values));
    return printJson(
      rows.map(({ values, line, delivery }) => ({ row: rowJson(values), line, delivery: deliveryJson(delivery) })),
    );
  }
  if (rows.length === 0) return print('No row matches.');
  const origins = rows.map(({ values, line, delivery: { id, key, eventTime, batch } }) => {
    const origin = paint('bold', `${harmless(key)}, line ${line}`);
    return `${origin} (delivery ${shortId(id)}, arrived ${formatTime(eventTime)}${batch ? `, in the batch ${harmless(batch.name)}` : ''})\n  ${format(values)}`;
  });
  const step = `deliveries show ${shortId(rows[0].delivery.id)}`;
  print(origins.join('\n'), formatNextSteps([[step, "see the file's checksum and timeline"]], options));
}
