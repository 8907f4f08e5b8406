import type { Value } from '../../../shared/core/column-type.js';
import { csvLine } from '../../../shared/core/csv-text.js';
import { valueText } from '../../../shared/core/value-text.js';
import { plural } from '../../../shared/core/wording.js';
import { connect } from '../../library/context.js';
import { runQuery, type QueryOptions, type QueryResult } from '../sql/query.js';
import { harmlessLines, paint, printChunk, warn } from '../terminal/output.js';
import { formatJsonRows } from '../terminal/rows.js';
import { formatRowTable } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface SqlOptions extends StackOptions, QueryOptions {
  format: keyof typeof PRINTERS;
}

/** Aligning needs every row at hand. */
const MAX_TABLE_ROWS = 1000;

const PRINTERS = { table: printTable, csv: printCsv, json: printJsonLines };

export async function sql(query: string, options: SqlOptions): Promise<void> {
  await runQuery(await connect(options), query, options, (result) => {
    result.warnings.forEach(warn);
    return PRINTERS[options.json ? 'json' : options.format](result);
  });
}

async function printJsonLines({ columns, chunks }: QueryResult): Promise<void> {
  for await (const rows of chunks) await printChunk(formatJsonRows(columns, rows));
}

async function printCsv({ columns, chunks }: QueryResult): Promise<void> {
  const print = (lines: string[][]): Promise<void> => {
    const text = lines.map(csvLine).join('');
    return printChunk(process.stdout.isTTY ? harmlessLines(text) : text);
  };
  const cells = (row: Value[]): string[] =>
    row.map((value, at) => (value === null ? '' : valueText(columns[at].type, value)));
  await print([columns.map(({ name }) => name)]);
  for await (const rows of chunks) await print(rows.map(cells));
}

async function printTable({ columns, chunks }: QueryResult): Promise<void> {
  const rows: Value[][] = [];
  for await (const chunk of chunks) if (rows.push(...chunk) > MAX_TABLE_ROWS) break;
  const shown = rows.slice(0, MAX_TABLE_ROWS);
  const more = shown.length < rows.length ? ' shown. For all, give --format csv or --json' : '';
  await printChunk(`${formatRowTable(columns, shown)}\n${paint('dim', plural(shown.length, 'row') + more)}\n`);
}
