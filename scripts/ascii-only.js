import { Buffer } from 'node:buffer';

/**
 * One character beyond Latin-1 makes V8 keep a whole bundle at two bytes a character, which slows every cold start.
 * esbuild escapes such characters in strings, and this does so in comments and regular expressions.
 * @type {import('esbuild').Plugin}
 */
export const ASCII_ONLY = {
  name: 'ascii-only',
  setup(plugin) {
    plugin.onEnd(({ outputFiles = [] }) => {
      for (const file of outputFiles) file.contents = Buffer.from(file.text.replace(/[\u0080-\uffff]/g, escaped));
    });
  },
};

/** @param {string} character */
function escaped(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
