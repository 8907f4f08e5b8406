import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** esbuild heads each module with its path. */
const MODULE_HEADING = /^\/\/ (.*node_modules\/(?:@[^/\n]+\/)?[^/\n]+)\//gm;

/** Compiled into WebAssembly or into the console's assets, where no heading shows them. */
const EMBEDDED = ['assemblyscript', 'preact', '@fontsource-variable/inter'];
/** The same, together with all that they depend on. */
const EMBEDDED_WHOLE = ['codemirror', '@codemirror/lang-yaml'];

const LICENCE_FILE = /^(licen[cs]e|copying|notice)/i;
const RULE = '='.repeat(80);

/**
 * The licence of every package that has code in these bundles. Packages with the same text share one entry.
 * @param {string} root
 * @param {string[]} bundles
 * @returns {string}
 */
export function noticesOf(root, bundles) {
  const headings = bundles.flatMap((path) => [...readFileSync(path, 'utf8').matchAll(MODULE_HEADING)]);
  const embedded = [...EMBEDDED, ...withDependencies(root, EMBEDDED_WHOLE)].map((name) => `node_modules/${name}`);
  /** @type {Map<string, string[]>} */
  const packagesByText = new Map();
  for (const folder of [...new Set([...headings.map(([, found]) => found), ...embedded])].sort()) {
    const { title, text } = licenceIn(join(root, folder));
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), title]);
  }
  const entries = [...packagesByText].map(([text, titles]) => [RULE, ...new Set(titles), RULE, text].join('\n'));
  return `${['The files in this folder contain code from these packages.', ...entries].join('\n\n')}\n`;
}

/**
 * @param {string} root
 * @param {string[]} names
 */
function withDependencies(root, names) {
  const all = new Set(names);
  for (const name of all) {
    const { dependencies = {} } = JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8'));
    for (const dependency of Object.keys(dependencies)) all.add(dependency);
  }
  return all;
}

/** @param {string} folder */
function licenceIn(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => LICENCE_FILE.test(file));
  if (!license && files.length === 0) throw new Error(`${name} is bundled, and states no licence.`);
  const texts = files.sort().map((file) => readFileSync(join(folder, file), 'utf8').trim());
  const by = author ? ` Its author is ${author.name ?? author}.` : '';
  const stated = `The package has no licence file, and declares ${license}: https://spdx.org/licenses/${license}.html${by}`;
  return { title: `${name} ${version}${license ? ` (${license})` : ''}`, text: texts.join('\n\n') || stated };
}
