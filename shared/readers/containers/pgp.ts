// OpenPGP messages, armoured or binary. The library is loaded only when one is met.
import { createHash } from 'node:crypto';
import { clearInterval, setInterval } from 'node:timers';
import type * as OpenPgp from 'openpgp';
import { encryptedScratch } from '../../core/encrypted-scratch.js';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { Scratch } from '../../core/ports/bytes.js';
import { ByteQueue } from '../byte-queue.js';
import type { Decryption, ReadOptions } from '../records.js';
import { keysIn, loadOpenPgp, privateKeysIn } from './pgp-keys.js';
import type { SizeBudget } from './size-budget.js';

const STALL_SECONDS = 5;
const ARMOUR_START = '-----BEGIN PGP';

/** Armour, or an encrypted session key, perhaps after the marker packet that PGP Desktop writes. */
export const PGP_SIGNATURE =
  // eslint-disable-next-line no-control-regex -- Signatures are bytes.
  /^((\xef\xbb\xbf)?\s*-----BEGIN PGP MESSAGE|([\xa8\xca]\x03PGP)?((\x84.|\x85..|\x86....|\xc1(.|[\xc0-\xdf].))[\x03\x06]|[\x8c\xc3].[\x04-\x06]))/s;

/** The integrity check comes last, so the library calls streaming unauthenticated. `openPgp` waits for that check. */
const CONFIG = { allowUnauthenticatedStream: true };

/** What to add to the options of a read, for a source that has `decrypt`. */
export function decrypting(
  decrypt: Pick<Decryption, 'pgpKey' | 'signedBy'> | undefined,
  { secrets, scratch }: Pick<Decryption, 'secrets'> & { scratch: Scratch },
): { decryption?: Decryption; scratch: Scratch } {
  return decrypt ? { decryption: { ...decrypt, secrets }, scratch: encryptedScratch(scratch) } : { scratch };
}

/** For a file that is not an OpenPGP message. With `signed_by` it must not load, even if it holds signed ones. */
export function refuseUnsigned({ decryption }: ReadOptions): void {
  if (decryption?.signedBy === undefined) return;
  throw badSignature('The file is not an OpenPGP message, so it has no signature', decryption.signedBy);
}

/** Decrypts to scratch space, and gives nothing until the whole message has passed its checks. */
export async function* openPgp(
  chunks: AsyncIterable<Uint8Array>,
  { decryption, scratch }: ReadOptions,
  budget: SizeBudget,
  member: string | undefined,
): AsyncGenerator<{ chunks: AsyncIterable<Uint8Array> }> {
  if (!decryption) {
    throw new BadFileError(
      'encrypted_file',
      'The file is encrypted with PGP. Store your private key with "lakegate secret set NAME --file KEY", and add ' +
        '"decrypt: { pgp_key: NAME }" to the source in the contract.',
    );
  }
  const file = await scratch.create();
  async function* readBack(): AsyncGenerator<Uint8Array> {
    for (let at = 0; at < file.size; at += MB) yield await file.read(at, Math.min(at + MB, file.size));
  }
  try {
    const hash = createHash('sha256');
    const plain = new ByteQueue(budget.meter(chunks, (packed) => decrypt(packed, decryption)));
    try {
      for (let piece; (piece = await plain.take(MB)).length > 0; hash.update(piece)) await file.append(piece);
    } finally {
      await plain.close();
    }
    if (member === undefined) decryption.contentSha256 = hash.digest('hex');
    yield { chunks: readBack() };
  } finally {
    await file.discard();
  }
}

/** Throws after its last chunk if the message is damaged, or lacks the signature that is required. */
async function* decrypt(
  chunks: AsyncIterable<Uint8Array>,
  { pgpKey, signedBy, secrets }: Decryption,
): AsyncGenerator<Uint8Array> {
  const pgp = await loadOpenPgp();
  const decryptionKeys = await privateKeysIn(secrets, pgpKey);
  const verificationKeys = signedBy === undefined ? undefined : await keysIn(secrets, signedBy, 'signed_by');
  const input = new ByteQueue(chunks);
  const [first] = await input.peek(1);
  const feed = new Feed();
  try {
    const message = await feed.unlessStalled<OpenPgp.Message<OpenPgp.MaybeStream<Uint8Array | string>>>(
      first < 0x80 || first === 0xef
        ? pgp.readMessage({ armoredMessage: feed.streamOf(oneArmouredMessage(input.rest())), config: CONFIG })
        : pgp.readMessage({ binaryMessage: feed.streamOf(input.rest()), config: CONFIG }),
    );
    requireRecipient(message.getEncryptionKeyIDs(), decryptionKeys, pgpKey);
    // With no date, a verdict does not depend on the day on which the file is read.
    const options = { message, decryptionKeys, verificationKeys, date: null as unknown as Date, config: CONFIG };
    const result = await feed.unlessStalled(pgp.decrypt({ ...options, format: 'binary' }));
    const reader = (result.data as ReadableStream<Uint8Array>).getReader();
    for (let next; !(next = await feed.unlessStalled(reader.read())).done;) yield next.value;
    if (signedBy !== undefined) await feed.unlessStalled(requireSignature(result.signatures, signedBy));
  } catch (cause) {
    if (feed.fault) throw feed.fault;
    if (cause instanceof BadFileError) throw cause;
    const reason = messageOf(cause).replace(/\.$/, '');
    const message = `The OpenPGP message is damaged or cut short (${reason}). Ask for it to be sent again.`;
    throw new BadFileError('bad_pgp', message, {}, { cause });
  } finally {
    await input.close();
  }
  if (feed.fault) throw feed.fault;
}

/** Gives the library its input, and watches what it does with it. */
class Feed {
  /** The library rewords the errors of its input, and a fault of S3 must not be taken for a damaged file. */
  fault: Error | undefined;
  private isReading = false;
  private idleSeconds = 0;

  streamOf<T>(pieces: AsyncIterator<T>): ReadableStream<T> {
    const pull = async (controller: ReadableStreamDefaultController<T>): Promise<void> => {
      this.isReading = true;
      const next = await pieces.next().catch((error: Error) => Promise.reject((this.fault = error)));
      [this.isReading, this.idleSeconds] = [false, 0];
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    };
    return new ReadableStream<T>({ pull }, { highWaterMark: 0 });
  }

  /** Some damage leaves the library waiting for itself for ever. Ticks are counted, since a busy process skips them. */
  unlessStalled<T>(step: Promise<T>): Promise<T> {
    this.idleSeconds = 0;
    return new Promise((resolve, reject) => {
      const timer = setInterval(() => {
        if ((this.isReading && !this.fault) || ++this.idleSeconds < STALL_SECONDS) return;
        clearInterval(timer);
        reject(new Error('its packets cannot be read'));
      }, 1000);
      void step.then(resolve, reject).finally(() => clearInterval(timer));
    });
  }
}

/** The library stops at the end of the first message, so the rows of a second would be lost without a word. */
async function* oneArmouredMessage(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let [starts, tail] = [0, ''];
  for await (const chunk of chunks) {
    const text = decoder.decode(chunk, { stream: true });
    starts += (tail + text).split(ARMOUR_START).length - 1;
    tail = (tail + text).slice(1 - ARMOUR_START.length);
    if (starts > 1) {
      throw new BadFileError('bad_pgp', 'The file has several OpenPGP messages. Ask for each in its own file.');
    }
    yield text;
  }
}

function requireRecipient(recipients: OpenPgp.KeyID[], keys: OpenPgp.PrivateKey[], secret: string): void {
  // An id of zeros hides the recipient, and then every key is tried.
  if (recipients.some((id) => /^0+$/.test(id.toHex()) || keys.some((key) => key.getKeys(id).length > 0))) return;
  const cause =
    recipients.length > 0
      ? `The file is encrypted to the key ${namesOf(recipients)}, which is not in the secret ${secret}`
      : 'The file is an OpenPGP message that is not encrypted to a public key';
  const remedy = `Ask for it encrypted to your key, or store the right one with "lakegate secret set ${secret}".`;
  throw new BadFileError('wrong_key', `${cause}. ${remedy}`);
}

async function requireSignature(signatures: OpenPgp.DecryptMessageResult['signatures'], secret: string): Promise<void> {
  if (signatures.length === 0) throw badSignature('The file is not signed', secret);
  try {
    await Promise.any(signatures.map(({ verified }) => verified));
  } catch (error) {
    const signers = namesOf(signatures.map(({ keyID }) => keyID));
    const reason = messageOf((error as AggregateError).errors[0]);
    throw badSignature(`The file's signature, by the key ${signers}, does not hold (${reason})`, secret);
  }
}

function badSignature(cause: string, secret: string): BadFileError {
  const remedy =
    `Ask for it encrypted and signed with the key in the secret ${secret}, which decrypt.signed_by names. ` +
    `If the vendor has a new key, store it with "lakegate secret set ${secret}".`;
  return new BadFileError('bad_signature', `${cause}. ${remedy}`);
}

function namesOf(ids: OpenPgp.KeyID[]): string {
  return ids
    .slice(0, 5)
    .map((id) => id.toHex().toUpperCase())
    .join(', ');
}
