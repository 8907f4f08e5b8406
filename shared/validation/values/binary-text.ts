// Bytes as a file of text spells them. Node's decoders stop at or skip what they cannot read, so the spelling is checked.
import { Fault } from './cells.js';

/** SQL Server writes 0x before the digits, and PostgreSQL \x. */
const HEX = /^(?:0x|\\x)?([0-9a-f]*)$/i;
/** In either alphabet, with or without padding. */
const BASE64 = /^([\w+/-]*)={0,2}$/;

const NOT_HEX = new Fault(
  'is not bytes in hex, two digits each. Correct it, or set parse: base64 on the column if it is that.',
);
const NOT_BASE64 = new Fault('is not base64. Correct it, or remove parse: base64 from the column if it is hex.');

/** The bytes in lower-case hex. */
export function readBinaryText(text: string, isBase64: boolean): string | Fault {
  if (!isBase64) {
    const digits = HEX.exec(text)?.[1];
    return digits === undefined || digits.length % 2 === 1 ? NOT_HEX : digits.toLowerCase();
  }
  // MIME and XML break long values into lines.
  const digits = BASE64.exec(text.replace(/\r?\n[ \t]*/g, ''))?.[1];
  return digits === undefined || digits.length % 4 === 1 ? NOT_BASE64 : Buffer.from(digits, 'base64').toString('hex');
}
