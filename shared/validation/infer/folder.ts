// What the names in a folder of samples say: which files are data, how a batch ends, and which facts the keys hold.
import { buffer } from 'node:stream/consumers';
import { parseDocument, type Document } from 'yaml';
import { nameKey } from '../../contract/columns.js';
import { findFields, isCalendarDate, fieldsTemplateFault } from '../../contract/key-templates.js';
import { fileNameOf, isIgnoredKey, areSiblingParts, folderOf } from '../../contract/keys.js';
import { parseContract } from '../../contract/parse.js';
import { UsageError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { harmless } from '../../core/wording.js';

export interface FolderLayout {
  /** The files to read for their columns. */
  samples: FileSource[];
  batch?: { rule: Record<string, string>; doubt?: string };
  businessDate?: string;
  /** Each with the column that takes it. `from` is as the contract writes it. */
  facts: { template?: string; name: string; type: string; from: string; doubt?: string }[];
}

/** A folder may have thousands of parts, and more of them say little more about the columns. */
const MAX_SAMPLES = 24;
const MAX_MANIFEST_BYTES = 16 * MB;

const MARKER = /^_SUCCESS$|^_?(done|ready|complete)$|\.(done|ok|ready|ctl|trg)$/i;
const MANIFEST = /manifest(\.(json|txt))?$/i;
const COUNT = /\d+([-_ ]?of[-_ ]?)\d+/i;
const DATE_FOLDERS: [RegExp, string][] = [
  [/\byear=\d{4}\/month=\d\d\/day=\d\d\b/, 'year={yyyy}/month={MM}/day={dd}'],
  [/\b\d{4}\/\d\d\/\d\d\//, '{yyyy}/{MM}/{dd}/'],
];

/** Each file's name is its path within the raw zone, as far as that is known. */
export async function readFolderLayout(files: FileSource[]): Promise<FolderLayout> {
  const marker = files.find(({ name }) => MARKER.test(fileNameOf(name)));
  const manifest = files.find(({ name, size }) => MANIFEST.test(name) && size <= MAX_MANIFEST_BYTES);
  const isData = ({ name }: FileSource): boolean =>
    !isIgnoredKey(name) && !MARKER.test(fileNameOf(name)) && !/manifest(\.\w+)?$/i.test(name);
  const data = files.filter(isData);
  if (data.length === 0)
    throw new UsageError('bad_path', 'The folder has only markers and temporary files. Name one that has data.');
  const names = data.map(({ name }) => name);
  const batch = manifest ? await byManifest(manifest, names) : batchOf(marker, names);
  const filled = data.some(({ size }) => size > 0) ? data.filter(({ size }) => size > 0) : data;
  const stride = Math.ceil(filled.length / MAX_SAMPLES);
  const inFolders = folderFacts(names);
  const facts = [
    ...inFolders.facts,
    ...(batch || inFolders.facts.some(({ template }) => template) ? [] : nameFacts(names)),
  ];
  return {
    samples: filled.filter((_, index) => index % stride === 0),
    batch,
    businessDate: inFolders.businessDate,
    facts,
  };
}

function batchOf(marker: FileSource | undefined, names: string[]): FolderLayout['batch'] {
  if (marker) return { rule: { complete: fileNameOf(marker.name).replace(/^.+(\.\w+)$/, '*$1') } };
  const between = COUNT.exec(fileNameOf(names[0]))?.[1];
  if (between && names.every((name) => COUNT.test(fileNameOf(name))))
    return { rule: { count: `{n}${between}{total}` } };
  if (!names.some((name, index) => index > 0 && areSiblingParts(name, names[index - 1]))) return undefined;
  return {
    rule: { settle: '10m' },
    doubt:
      'The files look like parts of one export, and nothing marks its end. Set batch.settle to more than the longest gap between two parts.',
  };
}

async function byManifest(manifest: FileSource, names: string[]): Promise<FolderLayout['batch']> {
  const rule = { manifest: `*${MANIFEST.exec(manifest.name)?.[0]}` };
  const text = new TextDecoder().decode(await buffer(manifest.stream()));
  if (!/^\s*[[{]/.test(text)) return { rule };
  const fileNames = new Set(names.map(fileNameOf));
  const pathTo = (value: unknown): string[] | undefined => {
    if (typeof value === 'string') return fileNames.has(fileNameOf(value)) ? [] : undefined;
    for (const [step, inner] of typeof value === 'object' ? Object.entries(value ?? {}) : []) {
      const rest = pathTo(inner);
      if (rest) return [Array.isArray(value) ? '*' : step, ...rest];
    }
    return undefined;
  };
  const path = pathTo(parseDocument(text, { logLevel: 'silent' }).toJS());
  return path
    ? { rule: { ...rule, files: path.join('.') } }
    : { rule, doubt: `${manifest.name} lists none of these files. Set batch.files to the path of its names.` };
}

/** Hive's folders, such as dt=2026-10-07/store=017/. A job that writes them leaves those columns out of its files. */
function folderFacts(names: string[]): Pick<FolderLayout, 'businessDate' | 'facts'> {
  let businessDate = DATE_FOLDERS.find(([form]) => names.every((name) => form.test(name)))?.[1];
  const facts: FolderLayout['facts'] = [];
  for (const [, name] of folderOf(names[0]).matchAll(/(?<=^|\/)([A-Za-z]\w*)=[^/]+(?=\/)/g)) {
    const field = name === 'source' ? 'source_name' : name;
    const template = `${name}={${field}}/`;
    const values = names.map((key) => findFields(template, key)?.[field]);
    if (values.includes(undefined) || businessDate?.includes(`${name}=`)) continue;
    if (businessDate === undefined && values.every((value) => isCalendarDate(value ?? ''))) {
      businessDate = `${name}={yyyy}-{MM}-{dd}`;
      facts.push({ name, type: 'date', from: 'business_date' });
    } else {
      facts.push({ template, name, type: 'string', from: `fields.${field}` });
    }
  }
  return { businessDate, facts };
}

/** Names that, apart from their dates, differ in one word, as store_017_2026-10-07.csv and store_042_2026-10-07.csv do. */
function nameFacts(names: string[]): FolderLayout['facts'] {
  const DATE = /(?:19|20)\d\d([-_.]?)\d\d\1\d\d/;
  const dates = names.map((name) => DATE.exec(name)?.[0]);
  // With one file a date, a word that changes is more likely a time or a serial number.
  if (new Set(dates).size === names.length) return [];
  const words = names.map((name) =>
    fileNameOf(name)
      .replace(DATE, '\0')
      .split(/([-_. \0])/),
  );
  const varying = words[0].flatMap((word, at) => (words.some((other) => other[at] !== word) ? [at] : []));
  if (varying.length !== 1 || words.some(({ length }) => length !== words[0].length)) return [];
  const [at] = varying;
  const spelt = (pieces: string[]): string =>
    pieces.join('').replace('\0', ['{yyyy}', '{MM}', '{dd}'].join(DATE.exec(names[0])?.[1] ?? ''));
  const name =
    /^(store|shop|branch|region|site|account|country)$/i.exec(words[0][at - 2] ?? '')?.[0].toLowerCase() ?? 'sender';
  const template = `${spelt(words[0].slice(0, at))}{${name}}${spelt(words[0].slice(at + 1, at + 2))}`;
  const doubt =
    `The names differ in one word, such as ${words[0][at]} and ${words.find((other) => other[at] !== words[0][at])?.[at]}. ` +
    `If it tells who sent the file, give {${name}} a fitting name; if not, remove it.`;
  return fieldsTemplateFault(template) ? [] : [{ template, name, type: 'string', from: `fields.${name}`, doubt }];
}

/** Adds what the names say to a contract that was drafted from the samples' contents. */
export function withFolder(
  draft: { contract: string; doubts: string[] },
  { batch, businessDate, facts }: FolderLayout,
): typeof draft {
  if (!batch && businessDate === undefined && facts.length === 0) return draft;
  const document: Document = parseDocument(draft.contract);
  const known = parseContract(draft.contract, 'the inferred contract').columns.map(({ name }) => nameKey(name));
  const doubts = [batch?.doubt, ...facts.map(({ doubt }) => doubt)].filter((doubt) => doubt !== undefined);
  const templates = facts.flatMap(({ template }) => template ?? []);
  if (!document.has('source')) document.set('source', document.createNode({}));
  if (businessDate !== undefined) document.setIn(['source', 'business_date'], businessDate);
  if (templates.length > 0)
    document.setIn(
      ['source', 'fields'],
      templates.length === 1 ? templates[0] : document.createNode(templates, { flow: true }),
    );
  if (batch) document.setIn(['source', 'batch'], document.createNode(batch.rule, { flow: true }));
  for (const { name, type, from } of facts.filter((fact) => !known.includes(nameKey(fact.name)))) {
    document.addIn(['columns'], document.createNode({ name, type, from }, { flow: true }));
  }
  const checks = doubts.map((doubt) => `# CHECK: ${harmless(doubt)}\n`).join('');
  return {
    contract: checks + document.toString({ lineWidth: 0, singleQuote: true }),
    doubts: [...draft.doubts, ...doubts],
  };
}
