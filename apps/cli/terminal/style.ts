const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = keyof typeof CODES;

/** Plain when piped or under NO_COLOR. Paint text only after it has been made harmless. */
export function paint(style: Style | undefined, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const isColoured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return style && isColoured ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text;
}
