import { Option, type Command } from 'commander';
import type { SqlOptions } from '../actions/sql.js';
import { addStackCommand } from '../options.js';
import { addVersionOptions } from '../version-arguments.js';

export function addSqlCommand(program: Command): void {
  const command = addStackCommand(program, {
    usage: 'sql <query>',
    description: 'Query tables by name with DuckDB. "orders@V" is orders at the tag, snapshot or time V',
    example: 'sql "select status, sum(amount) from orders group by all"',
  });
  addVersionOptions(command)
    .addOption(new Option('--format <format>', 'json is JSON Lines').choices(['table', 'csv', 'json']).default('table'))
    .option('--lineage', 'include the lineage columns in *')
    .action(async (query: string, options: SqlOptions) => (await import('../actions/sql.js')).sql(query, options));
}
