import { parseColumnType } from '../../../shared/core/column-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import type { Filter } from '../history/filters.js';
import type { Query, Reader } from '../history/readers.js';
import type { Row } from '../history/rows.js';
import type { TrinoResult } from './trino.js';

type Ask = (sql: string) => Promise<TrinoResult>;

const SQL_TYPES = {
  string: 'varchar',
  json: 'varchar',
  long: 'bigint',
  float: 'real',
  timestamp: 'timestamp(6)',
  timestamptz: 'timestamp(6) with time zone',
};

/** The histories' one column of type `timestamptz`. */
const ZONED = 'utc_at';

const isOld = ({ snapshot, tag }: Query) => snapshot !== undefined || tag !== undefined;

export function trinoReaders(ask: Ask) {
  const reader = (name: string, schema: string, types = SQL_TYPES): Reader => {
    // Each branch of a union is planned and pruned by itself, as a query of its own would be.
    async function readAll(table: string, queries: Query[]) {
      const branches = queries.map(({ snapshot, tag, filter }, at) => {
        const version = tag ? `FOR VERSION AS OF '${tag}'` : snapshot ? `FOR VERSION AS OF ${snapshot}` : '';
        return `SELECT ${at} AS _query, * FROM ${schema}.${table} ${version} WHERE ${filter ? sqlOf(filter, types) : true}`;
      });
      const { columns, rows } = await ask(branches.join(' UNION ALL '));
      return queries.map((_, at) => rowsOf({ columns, rows: rows.filter(([query]) => Number(query) === at) }));
    }
    return { name: `Trino (${name})`, readAll, read: async (table, query) => (await readAll(table, [query]))[0] };
  };
  return {
    rest: reader('Iceberg, REST', 'rest.lake'),
    glue: reader('Iceberg, Glue', 'glue.lake'),
    delta: {
      ...reader('Delta', 'delta.lake_delta'),
      // Release 434 has no time travel in Delta, and types its zoned times as timestamp(3) with time zone.
      cannot: (_table, query) => isOld(query),
      sees: (row) => ({ ...row, [ZONED]: row[ZONED] && nearestMillisecond(String(row[ZONED])) }),
    } satisfies Reader,
    hudi: {
      // Hive has no zoned type, so such a column is a timestamp that holds UTC.
      ...reader('Hudi', 'hudi.lake_hudi', { ...SQL_TYPES, timestamptz: SQL_TYPES.timestamp }),
      cannot: (_table, query) => isOld(query),
    } satisfies Reader,
  };
}

function nearestMillisecond(time: string) {
  const rounded = Date.parse(`${time.slice(0, 23)}Z`) + Number(time[23] >= '5');
  // A colon follows the digits, so the year 10000 sorts last when it is spelled so.
  return new Date(rounded).toISOString().replace('Z', '000Z').replace('+010000', ':10000');
}

function sqlOf({ column, type, operator, values }: Filter, types: typeof SQL_TYPES) {
  const textOf = (value) => (type.startsWith('timestamp') ? value.replace('T', ' ').replace('Z', '') : String(value));
  const literals = values.map((value) => `CAST('${textOf(value).replaceAll("'", "''")}' AS ${types[type] ?? type})`);
  return `"${column}" ${operator} ${values.length > 0 ? `(${literals})` : ''}`;
}

function rowsOf({ columns, rows }: TrinoResult): Row[] {
  const cellsOf = (row) => columns.map(({ name, type }, at) => [name, printed(name, type, row[at])]);
  return rows.map((row) => Object.fromEntries(cellsOf(row).filter(([name]) => !name.startsWith('_'))));
}

/** What lies between a type's outer brackets, cut at its own commas. */
function partsOf(type: string) {
  const parts = [''];
  let depth = 0;
  for (const character of type.slice(type.indexOf('(') + 1, -1)) {
    depth += Number(character === '(') - Number(character === ')');
    if (character === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim());
}

function printed(column: string, type: string, cell) {
  if (cell === null) return null;
  const parts = partsOf(type);
  if (type.startsWith('array(')) return cell.map((item) => printed(column, parts[0], item));
  if (type.startsWith('map('))
    return Object.fromEntries(Object.entries(cell).map(([key, item]) => [key, printed(column, parts[1], item)]));
  if (type.startsWith('row(')) {
    const fields = parts.map((part) => part.match(/^"?(\w+)"? (.+)$/));
    return Object.fromEntries(fields.map(([, name, inner], at) => [name, printed(name, inner, cell[at])]));
  }
  if (type === 'varbinary') return Buffer.from(cell, 'base64').toString('hex');
  if (type === 'integer' || type === 'double') return Number(cell);
  if (type === 'real') return printValue(parseColumnType('float'), Math.fround(Number(cell)));
  if (!type.startsWith('timestamp')) return cell;
  const [, day, time, fraction] = cell.match(/^(\S+) ([\d:]+)\.(\d+?)0*(?: UTC)?$/);
  return `${day.replace('+', ':')}T${time}.${fraction.padEnd(6, '0')}${column === ZONED ? 'Z' : ''}`;
}
