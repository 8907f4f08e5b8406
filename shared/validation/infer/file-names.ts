import { findDate } from '../../contract/key-templates.js';
import type { Draft } from './draft.js';

const DAILY = ['-', '_', '.', ''].flatMap((mark) => {
  const orders = [
    ['{yyyy}', '{MM}', '{dd}'],
    ['{dd}', '{MMM}', '{yyyy}'],
    ['{dd}', '{MM}', '{yyyy}'],
    // Dotted dates are day first.
    ...(mark === '.' ? [] : [['{MM}', '{dd}', '{yyyy}']]),
  ];
  return orders.map((parts) => parts.join(mark));
});
const MONTHLY = ['{yyyy}-{MM}', '{yyyy}_{MM}'];
const MAX_DATASET_LENGTH = 128;

/** Declares the business date when every sample's name has one, and only one pattern finds it. */
export function noteBusinessDate({ samples, settings, doubts }: Draft): void {
  const fitting = (patterns: string[]): string[] =>
    patterns.filter((pattern) => samples.every((name) => findDate(pattern, name)));
  const daily = fitting(DAILY);
  const patterns = daily.length > 0 ? daily : fitting(MONTHLY);
  if (patterns.length === 1) {
    const remark = `${samples[0]} is of ${findDate(patterns[0], samples[0])}`;
    settings.push({ section: 'source', key: 'business_date', value: patterns[0], remark });
  } else if (patterns.length > 1) {
    doubts.push(`The file names hold a date that fits "${patterns.join('" and "')}". Set source.business_date to one.`);
  }
}

/** A file's name without its extensions, and without the date or number that changes from one file to the next. */
export function datasetNameOf(fileName: string): string {
  const words = fileName
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/(\.[a-z][a-z0-9]{1,6})+$/, '')
    .replace(/\d\d[-_.]?[a-z]{3}[-_.]?\d{4}|\d{4,}(t\d+z?)?/g, ' ')
    .match(/[a-z0-9]*[a-z][a-z0-9]*/g);
  return words?.join('_').slice(0, MAX_DATASET_LENGTH) ?? 'dataset';
}
