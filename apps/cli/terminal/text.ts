import { harmless } from '../../../shared/core/wording.js';

const WIDE =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

export function harmlessLines(text: string): string {
  return text.split('\n').map(harmless).join('\n');
}

/** In terminal cells. */
export function widthOf(text: string): number {
  let width = 0;
  for (const char of text) width += char < '\u0300' ? 1 : ZERO_WIDTH.test(char) ? 0 : WIDE.test(char) ? 2 : 1;
  return width;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function formatTime(time: number | string): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}
