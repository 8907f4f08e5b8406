import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkFile, parseContract as parseForLibrary } from '../../../apps/library/index.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { checkHashKey } from '../../../shared/ledger/hash-key.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import { QUOTE_REMEDY } from '../../../shared/readers/csv/scanner.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { memorySecrets } from '../../support/memory/secrets.js';
import { csv, people, watchedLake } from './watched-lake.js';

const TOLERANT = 'checks: { max_rejected_share: 0.9 }';
const HASHED = 'protect: hash';

/** Each has "secret" wherever a protected value can turn up. */
const BAD_FILES = {
  'bad value': csv('1,secret1@x.org,north,twelve', '2,secret2@x.org,north,2'),
  'shifted fields': csv('1,north,5,secret3@x.org', '2,Doe, secret4@x.org,north', '3,secret5@x.org,north,3'),
  'wrong field counts': csv('1,secret6@x.org', '2,a,secret7@x.org,b,c,d', '3,secret8@x.org,north,3'),
  'header run into a row': 'id,email,region,amount"secret29@x.org,north,1\n2,secret30@x.org,north,2\n',
  'stray quote': csv('1,"sec"secret9@x.org,north,1', '2,secret10@x.org,north,2'),
  'unclosed quote': csv('1,secret11@x.org,north,1', '2,"secret12@x.org,north,2'),
  'no header': '1,secret13@x.org,north,1\n2,secret14@x.org,north,2\n',
  'renamed column': 'id,contact,region,amount\n1,secret15@x.org,north,x\n',
  'unnamed column': 'id,email,region,amount,\n1,a,b,1,secret16@x.org\n',
  'suspect value': csv("1,'secret17@x.org',north,1", ',secret18 is a note of five words,,'),
  'quotes in a value': csv('1,a,north,"region""secret19"'),
  'JSON lines': [
    '{"id":1,"email":"secret20@x.org","region":"north","amount":"x"}',
    '{"id":2,"email":"secret21@x.org",',
    '{"id":3,"email":"secret22@x.org","region":{"email":"secret23@x.org"},"amount":1}',
    '{"id":4,"email":"secret24@x.org","region":"north","amount":1}',
  ].join('\n'),
  'JSON keyed by value': '{"secret25@x.org":{"id":1}}',
  'broken JSON': '[{"id":1,"email":"secret26@x.org" secret27}]',
  XML: '<rows><row><id>x</id><email>secret28@x.org</email><region>n</region><amount>1</amount></row></rows>',
};

describe('protect', () => {
  it('stores a keyed hash of the typed value, and no omitted column', async () => {
    const columns =
      '  - { name: born, type: date, protect: hash }\n  - { name: card, type: long, protect: omit, min: 1 }';
    const lake = await watchedLake(people(`${columns}\nnew_columns: add\n${TOLERANT}`, HASHED));
    const rows = ['1,ann@x.org,n,1,1990/02/13,7,a', '2,,n,2,1990-02-13,8,b', '3,bob@x.org,n,3,,0,c'];
    const delivery = await lake.deliver('people/a.csv', ['id,email,region,amount,born,card,extra', ...rows].join('\n'));
    const born = await lake.hash('1990-02-13');
    expect(await lake.rows()).toEqual([`1,${await lake.hash('ann@x.org')},n,1,${born},a`, `2,,n,2,${born},b`]);
    expect(delivery.rows).toEqual({ read: 3, accepted: 2, rejected: 1 });
    expect((await describeTable(lake.ctx, 'people')).fields.map(({ name }) => name)).not.toContain('card');
  });

  it('omits a nested column, and quotes nothing of it', async () => {
    const lake = await watchedLake(
      people(`  - { name: home, type: "struct<street: string, zip: int>", protect: omit }\n${TOLERANT}`),
    );
    const row = (id: number, zip: string) =>
      JSON.stringify({ id, email: 'a', region: 'n', amount: 1, home: { street: 'secret', zip } });
    await lake.deliver('people/a.jsonl', `${row(1, '1')}\n${row(2, 'secret')}\n`);
    expect(await lake.rows()).toEqual(['1,a,n,1']);
    expect(await lake.placesWith('secret')).toEqual([]);
  });

  it('upserts by a hashed key, and checks unique across the parts of a batch', async () => {
    const keyed = await watchedLake(
      people('write: { mode: upsert, key: [email], partition_by: ["bucket(4, email)"] }', HASHED),
    );
    await keyed.load('a', '1,ann@x.org,n,1');
    await keyed.load('b', '2,ann@x.org,s,2');
    expect(await keyed.rows()).toEqual([`2,${await keyed.hash('ann@x.org')},s,2`]);

    const lake = await watchedLake(
      people('source: { batch: { complete: _SUCCESS, settle: 0s } }', `${HASHED}, unique: true`),
    );
    for (const part of ['d/a', 'd/b']) await lake.load(part, `${part.charCodeAt(2)},secret@x.org,n,1`);
    expect((await lake.deliver('people/d/_SUCCESS', '')).reason?.code).toBe('unique');
    expect(await lake.placesWith('secret')).toEqual([]);
  });

  it('finds those values under a contract that protects nothing', async () => {
    const lake = await watchedLake(people(TOLERANT));
    await lake.deliver('people/a.csv', BAD_FILES['shifted fields']);
    await lake.deliver('people/b.csv', 'secret,email,region,amount\n1,a,n,1\n');
    const kinds = (await lake.placesWith('secret')).map(
      (place) => /said|shown|parquet|avro|report|rejected|file|delivery/.exec(place)?.[0],
    );
    expect(kinds).toEqual(
      expect.arrayContaining(['said', 'shown', 'parquet', 'avro', 'report', 'rejected', 'file', 'delivery']),
    );
  });

  it.for([
    [HASHED, ''],
    [`${HASHED}, pattern: "@", unique: true`, TOLERANT],
    ['protect: omit', `${TOLERANT}\nnew_columns: ignore\npublish: [delta, hudi]`],
  ])('lets no value out of any bad file, with %s', async ([email, rest]) => {
    const lake = await watchedLake(people(rest, email));
    for (const [name, text] of Object.entries(BAD_FILES)) await lake.deliver(`people/${name}`, text);
    expect(await lake.placesWith('secret')).toEqual([]);
  });

  it('quotes no protected value of a damaged file, in any text format', async () => {
    const rows = [1, 2, 3].map((id) => ({ id, email: `zqzq${id}@zqzq.org`, region: 'north', amount: id }));
    const tags = (row: object) => Object.entries(row).map(([name, value]) => `<${name}>${value}</${name}>`);
    const texts = [
      csv(...rows.map((row) => Object.values(row).join())),
      JSON.stringify(rows),
      rows.map((row) => JSON.stringify(row)).join('\n'),
      `<rows>${rows.map((row) => `<row>${tags(row).join('')}</row>`).join('\n')}</rows>`,
    ];
    const contract = parseForLibrary(people('', `${HASHED}, pattern: "^[^@]+@[^@]+$"`));
    const edit = fc.tuple(fc.nat(1000), fc.nat(8), fc.constantFrom('', ...',"\n<>&;:{}[]\\/ ='));
    const check = async (text: string, edits: [number, number, string][]) => {
      const damaged = edits.reduce(
        (all, [at, cut, added]) => all.slice(0, at % all.length) + added + all.slice((at % all.length) + cut),
        text,
      );
      expect(
        JSON.stringify(await checkFile({ name: 'a', bytes: Buffer.from(damaged) }, contract)),
        damaged,
      ).not.toContain('zqzq');
    };
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...texts), fc.array(edit, { minLength: 1, maxLength: 3 }), check),
      { seed: 1, numRuns: 300 },
    );
  });

  it("shows a row's other values where its protected one is known to be in place, and can retry and release", async () => {
    const lake = await watchedLake(people('', `${HASHED}, pattern: "@"`));
    const bad = await lake.load('a', '1,ann@x.org,north,12.5O', '2,nobody,south,2');
    await lake.load('run-together', 'secret@x.org,bob@x.org,north,1');
    expect(await lake.placesWith('secret')).toEqual([]);
    expect(bad).toMatchObject({
      state: 'quarantined',
      reason: { message: expect.stringContaining('"12.5O" in amount') },
    });
    expect(bad.copy).toBeUndefined();
    expect((await lake.exported(bad.id)).split('\n').slice(1, 3)).toEqual([
      expect.stringMatching(/^2,invalid_value,.*,1,\(withheld\),north,12\.5O$/),
      expect.stringMatching(/^3,pattern,.*\(withheld\) in email does not match @.*(,\(withheld\)){4}$/),
    ]);
    await lake.apply(people(TOLERANT, `${HASHED}, pattern: "@"`));
    await resolveQuarantined(lake.ctx, 'release', bad.id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toEqual([`2,${await lake.hash('nobody')},south,2`]);
  });

  it('stores no ignored column with rejected rows', async () => {
    const lake = await watchedLake(people(`${TOLERANT}\nnew_columns: ignore`));
    const text = 'id,ssn,email,region,amount\n1,secret1,a,n,x\n2,secret2,a\n3,secret3,a,n,3\n';
    const { id } = await lake.deliver('people/a.csv', text);
    expect(await lake.exported(id)).toMatch(/id,email,region,amount\n2,invalid_value,.*,1,a,n,x\n3,/);
    expect(await lake.placesWith('secret')).toEqual(['shown']);
    expect(await lake.exported(id)).not.toContain('secret');
  });

  it('clears what a file left in the quarantine before its column was protected', async () => {
    const lake = await watchedLake(people());
    lake.ctx.alerting.showValues = false;
    await lake.deliver('people/a.csv', BAD_FILES['shifted fields']);
    await lake.apply(people('', HASHED));
    expect(await lake.placesWith('secret')).toEqual([]);
  });

  it.for([
    ['', HASHED],
    ['', 'protect: omit'],
    [HASHED, ''],
    [HASHED, 'protect: omit'],
  ])('refuses to go from "%s" to "%s" with stored values', async ([before, after]) => {
    const lake = await watchedLake(people('', before));
    await lake.load('a', '1,,n,1');
    await lake.apply(people('', after));
    await revertContract(lake.ctx, 'people');
    await lake.load('b', '2,ann@x.org,n,1');
    await expect(lake.apply(people('', after))).rejects.toThrow(/email cannot go from.*lakegate table rebuild people/);
    await expect(revertContract(lake.ctx, 'people', { to: 2 })).rejects.toThrow(/table rebuild/);
  });

  it('lets a hashed number widen, but not become text', async () => {
    const typed = (type: string) => people('', HASHED).replace('email, type: string', `email, type: ${type}`);
    const lake = await watchedLake(typed('int'));
    await lake.load('a', '1,007,n,1');
    await lake.apply(typed('long'));
    await expect(lake.apply(typed('string'))).rejects.toThrow('would change its hashes');
  });

  it.for([
    [{}, 'is gone'],
    [{ 'hash-key': 'x'.repeat(40) }, 'is not the key'],
  ] as const)('stops loading, and says so, when the key is lost or changed', async ([secrets, cause]) => {
    const lake = await watchedLake(people('', HASHED), { settings: { retry: { maxReceives: 1, baseSeconds: 1 } } });
    lake.ctx.secrets = memorySecrets(secrets);
    await lake.apply(people(TOLERANT, HASHED));
    await lake.stage(await lake.upload('people/a.csv', csv('1,ann@x.org,n,1')));
    expect((await readStatus(lake.ctx)).attention[0].summary).toContain(`The secret hash-key ${cause}`);
    expect(await lake.rows()).toEqual([]);
    await expect(checkHashKey(lake.ctx, 'y'.repeat(40))).rejects.toThrow('not the key');
  });

  it('has check say when its key is a stand-in', async () => {
    const file = { name: 'a.csv', bytes: Buffer.from(csv('1,ann@x.org,n,1')) };
    const warnings = async (email: string, secrets?: Record<string, string>) =>
      (await checkFile(file, parseForLibrary(people('', email)), { secrets })).warnings.map(({ code }) => code);
    expect(await warnings(HASHED)).toEqual(['stand_in_key']);
    expect(await warnings(HASHED, { 'hash-key': 'k'.repeat(32) })).toEqual([]);
    expect(await warnings('protect: omit')).toEqual([]);
  });

  it.for([
    ['protect: omit', 'write: { mode: upsert, key: [email] }', 'cannot be in write.key'],
    [HASHED, 'write: { mode: upsert, key: [id], order_by: email }', 'cannot be write.order_by'],
    [HASHED, 'write: { partition_by: ["truncate(2, email)"] }', 'bucket(16, email)'],
    [`${HASHED}, from: key`, '', 'is in the ledger'],
    [`${HASHED}, path: region.mail`, '', '"region" would store it'],
    [`${HASHED}, first_of: [mail, region.mail]`, '', '"region" would store it'],
    [`${HASHED}, path: after.mail`, '  - { name: doc, type: json, first_of: [before, after] }', '"doc" would store it'],
    [
      `${HASHED}, path: After-Image.mail`,
      '  - { name: doc, type: json, aliases: [after_image] }',
      '"doc" would store it',
    ],
    [`${HASHED}, path: région.mail`, '', '"region" would store it'],
    [`${HASHED}, path: $.region.mail`, '', '"region" would store it'],
    [HASHED, '  - { name: all, type: json, path: $.people }\nformat: { rows: people }', '"all" would store it'],
    [HASHED, '  - { name: copy, type: string, path: EMAIL }', '"copy" would store it'],
    [`${HASHED}, position: 2`, '  - { name: copy, type: string, position: 2 }', '"copy" would store it'],
    [HASHED, '  - { name: doc, type: json, protect: hash }', 'no single spelling'],
    [HASHED, '  - { name: tags, type: "list<string>", protect: hash }', 'no single spelling'],
    ['protect: omit, unique: true', 'source: { batch: { settle: 1m } }', "across a batch's parts"],
  ])('refuses %s with %s', ([email, rest, message]) => {
    expect(() => parseContract(people(rest, email), 'people.yaml')).toThrow(message);
  });

  it('looks at the paths of columns whose fixed-width positions lie apart, since another source may send JSON', () => {
    const contractWith = (path, position) => ({
      dataset: 'people',
      columns: [
        { name: 'contact', type: 'json', position: [1, 20] },
        { name: 'email', type: 'string', position, path, protect: 'hash' },
      ],
      sources: [
        { name: 'old', match: 'old/*', format: { type: 'fixed' } },
        { name: 'new', match: 'new/*', format: { type: 'json' } },
      ],
    });
    const parse = (path, position = [21, 40]) =>
      parseContract(JSON.stringify(contractWith(path, position)), 'people.yaml');
    expect(parse('login.mail').columns[1].protect).toBe('hash');
    expect(() => parse('contact.mail')).toThrow('"contact" would store it');
    expect(() => parse('login.mail', [5, 20])).toThrow('"contact" would store it');
  });

  it('tells a key of the row from one of the same name in the record around it', () => {
    const contract = people('format: { rows: people }', `${HASHED}, path: $.region.mail`);
    expect(parseContract(contract, 'people.yaml').columns[1].protect).toBe('hash');
  });
});

it('keeps the remedy of a message whole', async () => {
  const lake = await watchedLake(people('', 'protect: hash'));
  expect((await lake.load('a', '1,"ann@x.org,n,1', '2,bob@x.org,n,2')).reason?.message).toContain(QUOTE_REMEDY);
});
