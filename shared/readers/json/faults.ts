// What is said of JSON that cannot be followed.
import { BadFileError } from '../../core/errors.js';
import { limitSetting, type Limits } from '../../core/limits.js';
import type { Problem } from '../../core/report.js';
import type { MisshapenRecord } from '../records.js';
import type { JsonFault } from './scanner.js';

const EXCERPT_LENGTH = 100;

/** `end` is where the file ends in `bytes`. */
export function brokenJson(fault: JsonFault, bytes: Buffer, end: number, line = fault.line): BadFileError {
  const remedy = fault.at >= end ? 'It may be cut short: ask for it again' : 'Fix the export that wrote it';
  return new BadFileError('invalid_json', `The file is not valid JSON: ${causeOf(fault, bytes, end)}. ${remedy}.`, {
    line,
  });
}

export function causeOf({ at, expected }: JsonFault, bytes: Buffer, end: number): string {
  const [character] = bytes.toString('utf8', at, at + 4);
  return `expected ${expected}, but found ${at >= end ? 'the end of the file' : JSON.stringify(character)}`;
}

export function checkJsonSize(size: number, { maxRecordBytes }: Limits, line: number): void {
  if (size <= maxRecordBytes) return;
  const message =
    `The record is longer than ${maxRecordBytes} bytes. If it wraps many records, name their list in format.rows; ` +
    `otherwise raise ${limitSetting('maxRecordBytes')}.`;
  throw new BadFileError('record_too_large', message, { line });
}

export function misshapenJson(problem: Problem, line: number, text: string): MisshapenRecord {
  const value = [...text.slice(0, 2 * EXCERPT_LENGTH)].slice(0, EXCERPT_LENGTH).join('');
  return { problem: { ...problem, line, value }, fields: [text] };
}
