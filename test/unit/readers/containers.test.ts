import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BadFileError, InfraError, ObjectGoneError } from '../../../shared/core/errors.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { openZip } from '../../../shared/readers/containers/zip.js';
import { zipArchive, zstdFrame } from '../../support/archives.js';
import { chunksOf, randomAccessOf } from '../../support/bytes.js';
import { readTable, refusalOf } from '../../support/read-table.js';

/** CSV, as `zstd -19` compresses it: with its size and checksum. */
const ZSTD = Buffer.from(
  'KLUv/STuFQQA4o4fE6An6YDmj1W9j2tta4Ts3fG/uoeSAzVrQE26qDkTNcelJjGpWa6aZKpZT0161JwDNMcAmsQFzTJBk1xo1oQm' +
    'XTRnojkemsSDZjkwkwyYWRczaWLmXGaOyUzimlmmmeSZWY+ZdGDOgDkuJjExy2WSyaxr0jTnmeMxD4XBBgEhAN+fQ5Y=',
  'base64',
);
const ROWS = Array.from({ length: 40 }, (_, index) => [`K${index}`, `${index % 7}`]);
const CSV = `sku,qty\n${ROWS.join('\n')}\n`;
const PACKED = { gzip: gzipSync(CSV), zip: zipArchive({ 'a.csv': CSV }), zstd: ZSTD };
const latin1 = (text: string) => Buffer.from(text, 'latin1');

describe.each(Object.entries(PACKED))('%s', (kind, packed) => {
  it('is known by its content', async () => {
    for (const chunkSize of [1, 7, undefined]) expect((await readTable(packed, { chunkSize })).rows).toEqual(ROWS);
  });

  it('is never accepted when cut at any byte', async () => {
    for (let size = 0; size < packed.length; size++) {
      const { code } = await refusalOf(packed.subarray(0, size));
      if (size >= 4) expect(code).toBe(`bad_${kind}`);
    }
  });

  it('gives the same rows or a refusal when any byte is changed', async () => {
    for (let at = 4; at < packed.length; at++) {
      const changed = Buffer.from(packed);
      changed[at] ^= 1 << (at % 8);
      const outcome = await readTable(changed).catch((error: unknown) => error);
      if (!(outcome instanceof BadFileError)) expect(outcome).toMatchObject({ rows: ROWS });
    }
  });

  it.each(['x', '\0\0x', '\x1f'])('refuses %j after its end', async (tail) => {
    for (const chunkSize of [1, undefined]) {
      expect((await refusalOf(Buffer.concat([packed, latin1(tail)]), { chunkSize })).code).toBe(`bad_${kind}`);
    }
  });

  it('holds its content to the size and expansion limits', async () => {
    await readTable(packed, { limits: { maxUncompressedBytes: Math.max(CSV.length, packed.length) } });
    const large = await refusalOf(packed, { limits: { maxUncompressedBytes: CSV.length - 1 } });
    expect(large.message).toContain('LAKEGATE_MAX_UNCOMPRESSED_BYTES');
    const expanding = await refusalOf(packed, { limits: { maxExpansion: 0.5, expansionFloorBytes: CSV.length - 1 } });
    expect(expanding.message).toContain('LAKEGATE_MAX_EXPANSION');
  });
});

describe('the source', () => {
  const long = `sku,qty\n${Array.from({ length: 4000 }, (_, index) => `K${index},${index * 7919}\n`).join('')}`;
  const files = Object.entries({
    plain: Buffer.from(long),
    gzip: gzipSync(long),
    'padded gzip': Buffer.concat([gzipSync(long), Buffer.alloc(5000)]),
    zip: zipArchive({ a: long }),
    zstd: zstdFrame([long]),
    nested: gzipSync(zstdFrame([long])),
  });

  it.each(files)('is streamed once, to its end, as %s', async (_, bytes) => {
    const events: string[] = [];
    async function* stream() {
      events.push('start');
      yield* chunksOf(bytes, 1000);
      events.push('end');
    }
    expect((await readTable({ name: 'in', size: bytes.length, stream })).rows).toHaveLength(4000);
    expect(events).toEqual(['start', 'end']);
  });

  it.each(files)('has its faults passed on unchanged through %s', async (_, bytes) => {
    for (const fault of [new InfraError('reset', 'Connection reset'), new ObjectGoneError('Gone')]) {
      for (const size of [0, 5000, bytes.length]) {
        async function* stream() {
          yield* chunksOf(bytes.subarray(0, size), 1000);
          throw fault;
        }
        await expect(readTable({ name: 'in', size: bytes.length, stream })).rejects.toBe(fault);
      }
    }
  });

  it('has a fault of the scratch disk passed on from any read of a zip', async () => {
    const fault = new InfraError('disk', 'Disk failed');
    const file = randomAccessOf(PACKED.zip);
    for (let failing = 0; failing < 6; failing++) {
      let reads = 0;
      const read = (start: number, end: number) =>
        reads++ === failing ? Promise.reject(fault) : file.read(start, end);
      const unzip = async () => {
        for await (const chunk of (await openZip({ ...file, read }, DEFAULT_LIMITS)).stream('a.csv')) void chunk;
      };
      await expect(unzip()).rejects.toBe(fault);
    }
  });

  it.each([
    ['gzip', gzipSync(Buffer.alloc(1 << 20, '\n'))],
    ['zstd', zstdFrame([['\n', 1 << 17]])],
  ])('is closed early when an endless %s bomb is refused', async (_, member) => {
    let isClosed = false;
    async function* stream() {
      try {
        for (;;) yield member;
      } finally {
        isClosed = true;
      }
    }
    const limits = { expansionFloorBytes: 1 << 20, maxExpansion: 20 };
    expect((await refusalOf({ name: 'in', size: 1e9, stream }, { limits })).code).toBe('expansion_too_large');
    expect(isClosed).toBe(true);
  });
});

describe('members and frames', () => {
  it('reads every gzip member and zstd frame', async () => {
    const gzip = Buffer.concat([gzipSync(CSV), gzipSync(''), gzipSync('Z,1\n')]);
    const zstd = Buffer.concat([
      latin1('\x50\x2a\x4d\x18\x02\0\0\0hi'),
      ZSTD,
      zstdFrame(['']),
      zstdFrame(['Z,', ['1', 1], '']),
    ]);
    for (const content of [gzip, zstd]) expect((await readTable(content)).rows).toEqual([...ROWS, ['Z', '1']]);
  });

  it('does not lose a gzip member that follows padding', async () => {
    expect((await refusalOf(Buffer.concat([PACKED.gzip, Buffer.alloc(9), PACKED.gzip]))).code).toBe('bad_gzip');
  });

  it('blames the container for text that its damage garbled', async () => {
    const gzip = gzipSync(CSV + 'K,1\n'.repeat(400_000), { level: 0 });
    gzip[10_000] = 0;
    expect((await refusalOf(gzip)).code).toBe('bad_gzip');
  });

  it('refuses a zstd window that would not fit in memory', async () => {
    expect((await refusalOf(zstdFrame([CSV], 30))).message).toContain('window');
  });

  it('bounds nesting', async () => {
    const nested = gzipSync(zipArchive({ 'a.gz': gzipSync(ZSTD) }));
    expect((await readTable(nested)).rows).toEqual(ROWS);
    expect((await refusalOf(gzipSync(nested))).code).toBe('nested_too_deeply');
  });

  it('reads zip members in name order, each in its own dialect', async () => {
    const zip = zipArchive({
      'c.zip': zipArchive({ 'd.csv': 'Title\nsku,qty\nK3,6\nbad\n' }, { method: 0 }),
      'b.dat': gzipSync('qty;sku\n5;K2\n'),
      'a/': '',
      'a/notes.txt': 'sku,qty\nK1,4\n',
      'README.txt': 'The sku and the qty of each item.\n',
      '__MACOSX/._b.dat': '\0\x05',
      'terms.pdf': '%PDF-1.7',
    });
    const table = await readTable(zip);
    expect(table.rows).toEqual([
      ['K1', '4'],
      ['5', 'K2'],
      ['K3', '6'],
    ]);
    expect(table.members).toEqual(['a/notes.txt', 'b.dat', 'c.zip/d.csv']);
    expect(table.warnings.map(({ member }) => member)).toEqual([
      'README.txt',
      '__MACOSX/._b.dat',
      'terms.pdf',
      'c.zip/d.csv',
    ]);
    expect(table.misshapen[0].problem).toMatchObject({ member: 'c.zip/d.csv', line: 4 });
  });

  it.each([
    ['export.log', 'Export finished\n40 rows\n'],
    ['report.html', '<html></html>'],
    ['meta.xml', '<?xml version="1.0"?><rows/>'],
    ['schema.ini', '[a.csv]\nFormat=CSVDelimited\n'],
    ['release_notes.txt', 'Nothing new.\n'],
    ['out/.directory', '[Desktop Entry]\n'],
    ['~$a.xlsx', '\x05owner'],
  ])('skips %s beside a table, unless it has the header', async (member, content) => {
    const table = await readTable(zipArchive({ 'a.csv': CSV, [member]: content }));
    expect(table).toMatchObject({ rows: ROWS, warnings: [{ code: 'member_skipped', member }] });
    expect((await readTable(zipArchive({ 'a.csv': CSV, [member]: CSV }))).rows).toEqual([...ROWS, ...ROWS]);
  });

  it.each([
    ['b.xls', latin1('\xd0\xcf\x11\xe0'), 'unsupported_format'],
    ['b.csv', '<html></html>', 'unsupported_format'],
    ['b.csv', '', 'empty_file'],
  ])('does not skip the unreadable member %s', async (member, content, code) => {
    expect(await refusalOf(zipArchive({ 'a.csv': CSV, [member]: content }))).toMatchObject({ code, member });
  });

  it('refuses a zip that hides a member or understates its size', async () => {
    const zip = zipArchive({ a: CSV, b: CSV });
    zip.writeUInt16LE(1, zip.length - 12);
    expect((await refusalOf(zip)).code).toBe('bad_zip');
    expect((await refusalOf(zipArchive({ a: CSV }, { declaredSize: 20 }))).code).toBe('bad_zip');
  });
});

describe('other kinds of file', () => {
  it.each([
    ['empty', ''],
    ['empty', '\ufeff \r\n,,\n'],
    ['empty', gzipSync('')],
    ['empty', zipArchive({})],
    ['encrypted', zipArchive({ a: CSV }, { flags: 1 })],
    ['encrypted', zipArchive({ a: CSV }, { flags: 0x41 })],
    ['LZMA', zipArchive({ a: CSV }, { method: 14 })],
    ['Word', zipArchive({ 'word/document.xml': '<a/>' })],
    ['PDF', '%PDF-1.4\n'],
    ['HTML', '\ufeff\n<!DOCTYPE html><p>Sign in'],
    ['HTML', Buffer.from('\ufeff<table border=1><tr>', 'utf16le')],
    ['XML', '<?xml version="1.0"?><Error/>'],
    ['.xls', latin1('\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1')],
    ['encrypted Office', Buffer.concat([latin1('\xd0\xcf\x11\xe0'), Buffer.from('EncryptedPackage', 'utf16le')])],
    ['PNG', latin1('\x89PNG\r\n')],
    ['JPEG', latin1('\xff\xd8\xff\xe0')],
    ['bzip2', 'BZh91AY&SY'],
    ['xz', latin1('\xfd7zXZ\0')],
    ['7z', latin1('7z\xbc\xaf\x27\x1c')],
    ['tar', gzipSync(`${'a.csv'.padEnd(257, '\0')}ustar\0`)],
    ['binary', Buffer.from(Array.from({ length: 256 }, (_, byte) => byte))],
  ])('names what is %s', async (kind, content) => expect((await refusalOf(content)).message).toContain(kind));

  it.each(['PAR1,PAR2', 'BZh9,x', '<TICKER>,<DATE>', '[Order ID],[Qty]', '{id},x'])(
    'takes %s for a header',
    async (header) => {
      expect((await readTable(`${header}\n1,2\n`, { wanted: [] })).names).toEqual(header.split(','));
    },
  );

  it('follows format.type', async () => {
    expect((await readTable('["a"],b\n1,2\n', { format: { type: 'csv' } })).names).toEqual(['["a"]', 'b']);
    expect((await refusalOf(CSV, { format: { type: 'xlsx' } })).message).toContain('format.type');
  });
});

describe('mutated files', () => {
  const text = 'Title\r\nsku;qty\r\n"K""1";"é\r\n4"\r\nK2; 5 \r\n;\r\nK3;6';
  const seeds = [Buffer.from(text), latin1(text), Buffer.from(`\ufeff${text}`, 'utf16le'), ...Object.values(PACKED)];
  const byte = fc.oneof(fc.constantFrom(...Buffer.from('",;\r\n\0\x1a')), fc.nat(255));
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(2), fc.array(byte, { maxLength: 2 })), {
    minLength: 1,
    maxLength: 4,
  });

  it('always end in rows or a refusal', async () => {
    const outcomes = new Set<string>();
    const property = fc.asyncProperty(fc.constantFrom(...seeds), edits, fc.boolean(), async (seed, edits, infers) => {
      const bytes = [...seed];
      for (const [at, removed, added] of edits) bytes.splice(at % bytes.length, removed, ...added);
      const outcome = await readTable(Buffer.from(bytes), infers ? { wanted: [] } : {}).catch((error: unknown) => {
        if (error instanceof BadFileError) return error.code;
        throw error;
      });
      outcomes.add(typeof outcome === 'string' ? outcome : 'rows');
    });
    await fc.assert(property, { seed: 4, numRuns: 1200 });
    expect([...outcomes]).toEqual(expect.arrayContaining(['rows', 'unclosed_quote', 'invalid_encoding', 'bad_zstd']));
  });
});
