// Turns bytes into UTF-8, in the one encoding that the file's signature, the contract or an XML declaration names.
import { isAscii, isUtf8 } from 'node:buffer';
import { BadFileError } from '../core/errors.js';
import { declaredEncoding, detectUnicode, refuseUnknownBinary } from './detect.js';
import { cleanLines, CR, LF, TextFault } from './lines.js';
import { NEXT_ENCODING, type Part, type RecordBatch } from './records.js';

const DEFAULT_ENCODINGS = ['utf-8', 'windows-1252'];
const UTF_8 = /^(unicode-?(1-1|11|20)-?)?utf-?8$/;
const WIDE = /^(utf-?(16|32)|ucs-?2|unicode$)/;
const SINGLE_BYTE = /125\d|8859|latin|koi8|mac|866|874/;
/** Labels that files in windows-1252 go by. Read strictly, its € and curly quotes would become control characters. */
const LATIN_1 = /^(iso[-_]?8859[-_]?1|latin-?1|l1)$/;
const REMEDY = "Set format.encoding to the file's encoding, or ask for UTF-8.";
const MIXED =
  'The file mixes UTF-8 with another encoding, or is cut short inside a character, so no format.encoding can ' +
  'read all of it. Ask for it to be sent again, wholly in UTF-8.';

export interface DecodedText {
  /** Valid UTF-8 with no byte order mark and no NUL, cut between characters. Throws a TextFault at what is not. */
  utf8: AsyncIterable<Uint8Array>;
  /** Whether it is read as windows-1252 only because it is not UTF-8. */
  isGuessed: boolean;
}

export function decodeText({ head, input, member, options }: Part): DecodedText {
  const { format, failedEncodings } = options;
  const labels = [format.encoding ?? declaredEncoding(head) ?? DEFAULT_ENCODINGS]
    .flat()
    .map((label) => label.trim().toLowerCase());
  const failed = failedEncodings?.get(member) ?? 0;
  const signed = detectUnicode(head, labels[failed]);
  const label = signed ?? labels[failed];
  const refuse = (cause = `The file has bytes that are not valid ${label}.`): TextFault => {
    const isLast = signed !== undefined || failed + 1 === labels.length;
    if (!isLast) failedEncodings?.set(member, failed + 1);
    return new TextFault(isLast ? 'invalid_encoding' : NEXT_ENCODING, `${cause} ${REMEDY}`);
  };
  if (!WIDE.test(label)) refuseUnknownBinary(head, format.delimiter);
  else if (!signed && head !== '' && !head.includes('\0')) throw refuse(`The file is not ${label}.`).onLine(1);
  const utf8 = UTF_8.test(label) ? checkUtf8(input.rest(), refuse) : transcode(input.rest(), label, refuse);
  return { utf8: cleanLines(utf8), isGuessed: format.encoding === undefined && failed > 0 };
}

type Refuse = (cause?: string) => TextFault;

/** UTF-8 needs no decoding, so it is only checked, and only a character that spans two chunks is copied. */
async function* checkUtf8(chunks: AsyncIterable<Uint8Array>, refuse: Refuse): AsyncGenerator<Buffer> {
  let wasAscii = true;
  let wereLinesAscii = true;
  for await (const piece of wholeCharacters(chunks)) {
    const again = isUtf8(piece) ? undefined : Buffer.from(piece.toString());
    const bad = again && piece.findIndex((byte, at) => byte !== again[at]);
    const valid = piece.subarray(0, bad);
    const lineEnd: number = wereLinesAscii ? Math.max(valid.lastIndexOf(LF), valid.lastIndexOf(CR)) : -1;
    if (lineEnd >= 0) wereLinesAscii = wasAscii && isAscii(valid.subarray(0, lineEnd));
    wasAscii &&= lineEnd < 0 ? isAscii(valid) : wereLinesAscii && isAscii(valid.subarray(lineEnd));
    yield valid;
    // Another encoding would garble the lines that were good UTF-8.
    if (again) throw wereLinesAscii ? refuse() : new TextFault('invalid_encoding', MIXED);
  }
}

async function* wholeCharacters(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let carried: Uint8Array = new Uint8Array(0);
  for await (const chunk of chunks) {
    let [start, end] = [0, chunk.length];
    while (start < Math.min(3, end) && chunk[start] >> 6 === 2) start++;
    carried = Buffer.concat([carried, chunk.subarray(0, start)]);
    if (start === end && carried.length < 4) continue;
    if (carried.length > 0) yield carried as Buffer;
    while (end > Math.max(start, chunk.length - 4) && chunk[end - 1] >= 0x80 && chunk[--end] < 0xc0);
    yield Buffer.from(chunk.buffer, chunk.byteOffset + start, end - start);
    carried = chunk.subarray(end);
  }
  yield Buffer.from(carried);
}

async function* transcode(chunks: AsyncIterable<Uint8Array>, label: string, refuse: Refuse): AsyncGenerator<Buffer> {
  const { default: iconv } = await import('iconv-lite');
  // Contracts may use any label of the WHATWG Encoding Standard, and iconv does not know them all.
  const name = LATIN_1.test(label) ? 'cp1252' : iconv.encodingExists(label) ? label : standardNameOf(label);
  if (!iconv.encodingExists(name)) throw refuse(`The encoding ${label} is not supported.`);
  const decoder = iconv.getDecoder(name);
  const unitBytes = WIDE.test(label) ? (label.includes('32') ? 4 : 2) : 1;
  function* checked(text: string): Generator<Buffer> {
    // iconv marks what it cannot read with U+FFFD, but passes half a surrogate pair of UTF-16 on.
    const at = text.search(unitBytes === 2 ? /\p{Surrogate}/u : /\ufffd/);
    yield Buffer.from(at < 0 ? text : text.slice(0, at));
    if (at >= 0) throw refuse();
  }
  let [size, carried, couldBeUtf8, looksLikeUtf8] = [0, '', SINGLE_BYTE.test(label), false];
  for await (const piece of wholeCharacters(chunks)) {
    size += piece.length;
    couldBeUtf8 &&= isUtf8(piece);
    looksLikeUtf8 ||= couldBeUtf8 && /[\xc2-\xc5\xce-\xd1\xe2-\xf0]/.test(piece.toString('latin1'));
    const text = carried + decoder.write(piece);
    carried = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    yield* checked(text.slice(0, text.length - carried.length));
  }
  yield* checked(carried + (decoder.end() ?? ''));
  if (size % unitBytes !== 0) throw refuse(`The file is cut short inside a ${label} character.`);
  // Any bytes are valid in a single-byte encoding, so a vendor's move to UTF-8 would otherwise load garbled.
  if (couldBeUtf8 && looksLikeUtf8) throw refuse(`The file is UTF-8, not ${label}.`);
}

function standardNameOf(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return label;
  }
}

/** Cyrillic, Greek and CJK read as windows-1252 give runs of accented letters and signs, or values of nothing else. */
const FOREIGN_WORD = /(?![äöüßæøå]{4})[à-öø-ÿœšž]{4}|([ƒ¤-§][@-~]){2}/i;
const FOREIGN_VALUE = /^(?!.*[a-z])(?!þ|çà|[äöüßæøå]{2,}$).*?([à-öø-ÿœšž][^ -~\xa0«»…”’]|[¡¢¤-ª¬-º¼-¿]{3})/is;
const GARBLED_UTF_8 = /Ã[\xa0-¿Ÿ–œ„‰]|Â[\xa0-¿]|â€|â‚¬/;

/** The rule on the values of a file whose encoding was guessed. */
export function refuseForeignValues({ columns, rowCount, lines }: RecordBatch): void {
  for (const { name: column, bytes, starts, ends } of columns) {
    for (let row = 0; row < rowCount; row++) {
      let at = starts[row];
      while (at < ends[row] && bytes[at] < 0x80) at++;
      if (at === ends[row]) continue;
      const value = Buffer.from(bytes.buffer, bytes.byteOffset).toString('utf8', starts[row], ends[row]);
      const isMixed = GARBLED_UTF_8.test(value);
      if (!isMixed && !FOREIGN_WORD.test(value) && !FOREIGN_VALUE.test(value)) continue;
      const message = isMixed ? MIXED : `The file is not UTF-8, and does not look like windows-1252. ${REMEDY}`;
      throw new BadFileError('invalid_encoding', message, { line: lines[row], column, value });
    }
  }
}
