// Small contracts for the tests of layouts, and how a file is loaded under one.
import { contractOf, run } from './run.js';

export const STOCK = { sku: 'string', qty: 'int' };
export const TEXT = { k: 'string', v: 'string', w: 'string' };
export const ROWS = [
  ['K1', 4],
  ['K2', 5],
];
export const at = (type, position, more = {}) => ({ type, position, ...more });
export const FIXED = { sku: at('string', [1, 4]), qty: at('int', [5, 7]) };
export const TYPED = { records: { position: 1, header: 'H', keep: ['D'], skip: ['A', 'Z'] } };

export const load = (content, format = {}, columns = STOCK, rest = {}) =>
  run(content, contractOf(columns, { format, ...rest }));
export const saidBy = ({ problems }) => problems.map(({ message }) => message).join('\n');
export const warningsOf = ({ report }) => report.warnings.map(({ code, line }) => `${code}@${line}`);
