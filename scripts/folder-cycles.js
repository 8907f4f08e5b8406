// An ESLint rule against import cycles between folders. The published rules look at cycles between files, and so miss
// two folders that import each other through different files.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import ts from 'typescript';

/** @typedef {Map<string, Set<string>>} Graph What each folder imports. */

/** @type {Map<string, Graph>} By project, since a run lints many files. */
const graphs = new Map();

/** @type {import('eslint').Rule.RuleModule} */
export const noFolderCycles = {
  meta: {
    type: 'problem',
    schema: [{ type: 'array', items: { type: 'string' } }],
    messages: { cycle: 'Import cycle between folders: {{cycle}}. Move what they share below both.' },
  },
  create: (context) => ({
    Program() {
      const { cwd, filename, options, sourceCode } = context;
      const graph = graphs.get(cwd) ?? readGraph(cwd, options[0]);
      graphs.set(cwd, graph);
      for (const { from, to, position } of importsOf(relative(cwd, filename), sourceCode.text)) {
        const back = pathBetween(graph, to, from);
        if (!back) continue;
        const cycle = [from, ...back].join(' -> ');
        context.report({ loc: sourceCode.getLocFromIndex(position), messageId: 'cycle', data: { cycle } });
      }
    },
  }),
};

/**
 * @param {string} project
 * @param {string[]} roots
 */
function readGraph(project, roots) {
  /** @type {Graph} */
  const graph = new Map();
  const files = roots
    .filter((root) => existsSync(join(project, root)))
    .flatMap((root) => readdirSync(join(project, root), { recursive: true }).map((name) => join(root, String(name))));
  for (const file of files.filter((name) => /\.(tsx?|js)$/.test(name))) {
    for (const { from, to } of importsOf(file, readFileSync(join(project, file), 'utf8'))) {
      graph.set(from, (graph.get(from) ?? new Set()).add(to));
    }
  }
  return graph;
}

/**
 * A file's imports, of types and dynamic ones too, each as a step between the two folders at which the paths part.
 * A folder's own files count as one more subfolder, `name/.`, so a folder and its subfolder may not import each other.
 * @param {string} file
 * @param {string} text
 */
function importsOf(file, text) {
  const own = [...file.split(sep).slice(0, -1), '.'];
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    if (!fileName.startsWith('.')) return [];
    const other = [
      ...posix
        .join(...own, fileName)
        .split('/')
        .slice(0, -1),
      '.',
    ];
    const depth = own.findIndex((name, at) => name !== other[at]) + 1;
    return depth === 0
      ? []
      : { from: own.slice(0, depth).join('/'), to: other.slice(0, depth).join('/'), position: pos };
  });
}

/**
 * The shortest chain of imports from one folder to another, if there is any.
 * @param {Graph} graph
 * @param {string} start
 * @param {string} end
 */
function pathBetween(graph, start, end) {
  const paths = new Map([[start, [start]]]);
  for (const [folder, path] of paths) {
    for (const next of graph.get(folder) ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return paths.get(end);
}
