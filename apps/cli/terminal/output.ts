import { once } from 'node:events';
import { harmless } from '../../../shared/core/wording.js';
import { paint } from './style.js';

/** Prints paragraphs, leaving out the empty ones. */
export function print(...paragraphs: (string | false | undefined)[]): void {
  process.stdout.write(`${paragraphs.filter(Boolean).join('\n\n')}\n`);
}

export function jsonLine(value: unknown): string {
  return `${harmless(JSON.stringify(value))}\n`;
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** Waits for a slow reader, so that long output takes no memory. */
export async function printChunk(chunk: string | Uint8Array): Promise<void> {
  if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
}

/** On stderr, so that what is piped stays data. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function warn(message: string): void {
  note(`${paint('yellow', 'Warning:', process.stderr)} ${harmless(message)}`);
}
