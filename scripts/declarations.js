import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

const compilerOptions = { stripInternal: true, target: ts.ScriptTarget.ES2023 };

/**
 * The declarations of an entry point, and of every file that they import. One file at a time, since a whole program
 * would check and declare hundreds that no user can reach.
 * @param {string} entry
 * @returns {Map<string, string>} by the path of each source
 */
export function declarationsOf(entry) {
  const found = new Map([[entry, '']]);
  for (const path of found.keys()) {
    const text = declare(path);
    found.set(path, text);
    for (const { fileName } of ts.preProcessFile(text).importedFiles) {
      if (!fileName.startsWith('.')) throw new Error(`The types of ${path} need ${fileName}, which users may lack.`);
      const source = join(dirname(path), fileName.replace(/\.js$/, '.ts'));
      if (!found.has(source)) found.set(source, '');
    }
  }
  return found;
}

/** @param {string} fileName */
function declare(fileName) {
  const options = { fileName, compilerOptions, reportDiagnostics: true };
  const { outputText, diagnostics = [] } = ts.transpileDeclaration(readFileSync(fileName, 'utf8'), options);
  const faults = diagnostics.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
  if (faults.length > 0) throw new Error(`${fileName} cannot be declared:\n${faults.join('\n')}`);
  return outputText;
}
