import { once } from 'node:events';
import { styleText } from 'node:util';
import { harmless } from '../../../shared/core/wording.js';

export const EXIT = { success: 0, negative: 1, usage: 2, fault: 3 } as const;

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

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Plain when piped or under NO_COLOR. Pass a vendor's text through `harmless` first. */
export function paint(style: Style | undefined, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return style && stream.isTTY ? styleText(style, text, { stream }) : text;
}

export function harmlessLines(text: string): string {
  return text.split('\n').map(harmless).join('\n');
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function formatTime(time: number | string): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}
