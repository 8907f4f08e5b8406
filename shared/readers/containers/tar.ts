import { extract } from 'tar-stream';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import type { Archive } from '../records.js';
import { tooManyMembers, readRange } from './members.js';

/** Two blocks of zeros close an archive. Without them, a tar that was cut between two members would look whole. */
const BLOCK_BYTES = 512;
const END_BYTES = 2 * BLOCK_BYTES;
/** The index is held in memory. */
const MAX_INDEX_BYTES = 16 * MB;
const INDEX_ENTRY_BYTES = 64;

interface Member {
  start: number;
  size: number;
  isFile: boolean;
}

/** Goes through the whole archive once, for its members' places. */
export async function openTar(file: RandomAccess): Promise<Archive> {
  const members = new Map<string, Member>();
  const parser = extract();
  let [end, indexBytes] = [0, 0];
  parser.on('entry', ({ name: path, type, size = 0 }, content, next) => {
    // The library gives the offset of the member's header, though its types leave that out.
    const start = (content as unknown as { offset: number }).offset + BLOCK_BYTES;
    const name = path.replace(/^(\.\/)+/, '');
    end = start + (type === 'directory' ? 0 : Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES);
    indexBytes += INDEX_ENTRY_BYTES + name.length;
    if (indexBytes > MAX_INDEX_BYTES) return next(tooManyMembers());
    if (members.has(name)) return next(damaged(`two members are named ${name}`));
    if (type !== 'directory') members.set(name, { start, size, isFile: type === 'file' || type === 'contiguous-file' });
    content.on('end', next).resume();
  });
  const failure = new Promise<unknown>((resolve) => parser.on('error', resolve).on('finish', () => resolve(undefined)));
  try {
    for await (const chunk of readRange(file, 0, file.size)) {
      if (!parser.write(chunk))
        await Promise.race([failure, new Promise<void>((resolve) => parser.once('drain', resolve))]);
      if (parser.destroyed) break;
    }
    parser.end(null);
    const error = await failure;
    if (error) throw error instanceof BadFileError ? error : damaged(messageOf(error).replace(/\..*/, ''));
  } finally {
    parser.destroy();
  }
  if (file.size - end < END_BYTES) throw damaged('it lacks its closing blocks');
  return {
    names: [...members.keys()],
    async *stream(name): AsyncGenerator<Uint8Array, void> {
      const member = members.get(name);
      if (member?.isFile) {
        yield* readRange(file, member.start, member.start + member.size);
        return;
      }
      const message = `${name} is a link or a special file, and holds no data. Set source.member to leave it out.`;
      throw new BadFileError('unsupported_format', message);
    },
  };
}

function damaged(reason: string): BadFileError {
  return new BadFileError(
    'bad_tar',
    `The tar archive is damaged or cut short (${reason}). Ask for it to be sent again.`,
  );
}
