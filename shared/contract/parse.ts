import { UsageError } from '../core/errors.js';
import { checkColumns } from './columns.js';
import { withDefaults } from './defaults.js';
import type { Finding, Note } from './finding.js';
import { checkFormat } from './format.js';
import type { Contract } from './model.js';
import type { ContractFile } from './schema.js';
import { checkShape } from './shape.js';
import { checkWrite, idleWriteSettings } from './write-checks.js';
import { readYaml } from './yaml-file.js';

interface ContractReading {
  contract: Contract;
  /** Settings that are valid but have no effect, each with its file and line. */
  warnings: string[];
  /** Where each column starts, for checks that are made elsewhere. */
  columnLines: number[];
}

/** Throws a UsageError that lists every fault, each with its line and remedy. */
export function parseContract(text: string, fileName: string): Contract {
  return readContract(text, fileName).contract;
}

export function readContract(text: string, fileName: string): ContractReading {
  const yaml = readYaml(text);
  if (yaml.errors.length > 0) throw invalidContract(fileName, yaml.errors);
  const place = ({ path, message }: Finding): Note => ({ line: yaml.lineOf(path), message });
  const { file, findings } = checkShape(yaml.data);
  if (file) {
    findings.push(...checkColumns(file.columns), ...checkFormat(file.format, file.columns));
    findings.push(...checkWrite(file), ...checkLag(file));
  }
  if (!file || findings.length > 0) throw invalidContract(fileName, findings.map(place));
  return {
    contract: withDefaults(file),
    warnings: formatNotes(fileName, idleWriteSettings(file).map(place)),
    columnLines: file.columns.map((_, index) => yaml.lineOf(['columns', index])),
  };
}

function checkLag({ expect, source }: ContractFile): Finding[] {
  if (!expect?.lag_days || source?.business_date !== undefined) return [];
  const message = 'expect.lag_days counts from the business date. Add source.business_date, or remove it.';
  return [{ path: ['expect', 'lag_days'], message }];
}

function invalidContract(fileName: string, notes: Note[]): UsageError {
  return new UsageError('invalid_contract', formatNotes(fileName, notes).join('\n'));
}

function formatNotes(fileName: string, notes: Note[]): string[] {
  return notes.toSorted((a, b) => a.line - b.line).map(({ line, message }) => `${fileName}, line ${line}: ${message}`);
}
