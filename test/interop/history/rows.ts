import type { PrintedValue } from '../../../shared/core/value-text.js';

/** A row as `table read` prints it. Every table here has a unique `id`. */
export type Row = { id: number } & Record<string, PrintedValue>;

/** Types by column name, as a contract spells them. */
export type Columns = Record<string, string>;

/** Longer than the bounds that a manifest keeps, and with characters that cannot simply be incremented. */
const LONG_TEXT = `${'z'.repeat(15)}${'\u{10FFFF}'.repeat(3)} and more`;

const TIMES = [
  '0001-01-01T00:00:00.000000',
  '1969-12-31T23:59:59.999999',
  '1970-01-01T00:00:00.000000',
  '2024-02-29T23:00:00.000001',
  '2024-03-01T00:59:59.999500',
  '9999-12-31T23:59:59.999999',
];

/** Each type's extremes, and the values around its awkward edges. */
const SAMPLES: Record<string, { type: string; values: PrintedValue[] }> = {
  // In UTF-16 the last two would sort the other way round.
  text: { type: 'string', values: ['0042', 'O\'Neil, "Jo"\nline two', LONG_TEXT, 'März', '\uFF21', '😀 é'] },
  flag: { type: 'boolean', values: [false, true] },
  small: { type: 'int', values: [-2147483648, -1, 0, 34, 1000, 2147483647] },
  big: { type: 'long', values: ['-9223372036854775808', '-1', '0', '34', '9007199254740993', '9223372036854775807'] },
  single: { type: 'float', values: [-3.4028235e38, -1.5, 0, 1e-45, 0.1, 3.4028235e38] },
  real: { type: 'double', values: [-Number.MAX_VALUE, -1.5, 0, Number.MIN_VALUE, 0.1, Number.MAX_VALUE] },
  // Parquet stores these three as 32 bits, 64 bits and bytes.
  price: { type: 'decimal(9,2)', values: ['-9999999.99', '-1.28', '0.00', '1.28', '14.20', '9999999.99'] },
  amount: { type: 'decimal(18,4)', values: nines(14, 4, ['-0.0001', '0.0000', '3.2768', '12.5000']) },
  wide: { type: 'decimal(38,10)', values: nines(28, 10, ['-0.0000000129', '0.0000000000', '1844674407.3709551616']) },
  on_day: { type: 'date', values: TIMES.map((time) => time.slice(0, 10)) },
  local_at: { type: 'timestamp', values: TIMES },
  utc_at: { type: 'timestamptz', values: TIMES.map((time) => `${time}Z`) },
  nested: { type: 'json', values: ['[]', '{"a":[1,null,{"b":"é"}]}', '{"id":9007199254740993}'] },
};

function nines(whole: number, scale: number, between: string[]) {
  const greatest = `${'9'.repeat(whole)}.${'9'.repeat(scale)}`;
  return [`-${greatest}`, ...between, greatest];
}

export const EVERY_TYPE: Columns = {
  id: 'int',
  ...Object.fromEntries(Object.entries(SAMPLES).map(([name, { type }]) => [name, type])),
};

/**
 * Rows of EVERY_TYPE. Any seven ids in a row hold every sample and a null in each column. Another `edition` has other
 * values under the same ids.
 */
export function rowsOf(ids: number[], edition = 0): Row[] {
  return ids.map((id) => {
    const cells = Object.entries(SAMPLES).map(([name, { values }], position) => [
      name,
      values[(id + edition + position) % (values.length + 1)] ?? null,
    ]);
    return { id, ...Object.fromEntries(cells) };
  });
}

export function withValues(rows: Row[], values: Record<string, PrintedValue>): Row[] {
  return rows.map((row) => ({ ...row, ...values }));
}

export function csvOf(rows: Row[]) {
  const names = Object.keys(rows[0]);
  const textOf = (value: PrintedValue) => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  const cell = (value: PrintedValue) => (value === null ? '' : `"${textOf(value).replaceAll('"', '""')}"`);
  return [names, ...rows.map((row) => names.map((name) => cell(row[name])))].map((line) => `${line}\n`).join('');
}
