// Everything that a user's script, contract or program can name, as one line each. A release's lines must all remain.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import ts from 'typescript';
import { declarationsOf } from '../../scripts/declarations.js';
import { startCli } from './build.js';

/** Stands for "any number" of arguments. */
const MANY = 4;

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const counts = (least: number, most: number) => Array.from({ length: most - least + 1 }, (_, n) => least + n);

export const NAMES = { commands, contract: contractKeys, library };

export async function namesOf(kind: string, checkout: string) {
  return [...new Set<string>(await NAMES[kind](checkout))].sort();
}

async function commands(checkout: string) {
  const cli = startCli({ checkout, cwd: checkout, now: new Date().toISOString() });
  const lines = [];
  const paths: string[][] = [[]];
  try {
    for (const path of paths) {
      const { stdout } = await cli.run(...path, '--help');
      const children = entriesOf(stdout, 'Commands').map((entry) => /^[\w-]+/.exec(entry)[0]);
      paths.push(...children.filter((name) => name !== 'help').map((name) => [...path, name]));
      const facts = [...argumentsOf(stdout), ...entriesOf(stdout, 'Options').flatMap(flagsOf)];
      lines.push(...facts.map((fact) => ['lakegate', ...path, fact].join(' ')));
    }
  } finally {
    await cli.stop();
  }
  return lines;
}

/** The entries of one section of a help text, each on one line. */
function entriesOf(help: string, section: string) {
  const [, body = ''] = new RegExp(`^${section}:\\n((?: .*\\n)+)`, 'm').exec(help) ?? [];
  return body
    .replace(/\n {3,}/g, ' ')
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

function argumentsOf(help: string) {
  const usage = help.split('\n')[0].replace(/\[(options|command)]/g, '');
  const all = usage.match(/[<[]\S+/g) ?? [];
  const least = all.filter((name) => name.startsWith('<')).length;
  return counts(least, usage.includes('...') ? MANY : all.length).map((count) => `takes ${count} arguments`);
}

function flagsOf(entry: string) {
  const [, short, long, value = ''] = /^(?:(-\w), )?(--[\w-]+)(?: ([<[]\S+))?/.exec(entry);
  const choices = /\(choices: ((?:"[^"]*"(?:, )?)+)/.exec(entry)?.[1].match(/"[^"]*"/g) ?? [];
  const variable = /env: (\w+)/.exec(entry)?.[1];
  return [
    !value.startsWith('<') && long,
    value && `${long} VALUE`,
    value.includes('...') && `${long} VALUE VALUE`,
    short && `${short} is ${long}`,
    variable && `${variable} is ${long}`,
    ...choices.map((choice) => `${long} ${choice}`),
  ].filter(Boolean);
}

function contractKeys(checkout: string) {
  const root = readJson(checkout, 'contract.schema.json');
  function* walk(schema, path: string, above: object[]) {
    if (typeof schema !== 'object' || above.includes(schema)) return;
    const inside = (inner, suffix = '') => walk(inner, path + suffix, [...above, schema]);
    const [, ...pointer] = schema.$ref?.split('/') ?? [];
    if (schema.$ref) yield* inside(pointer.reduce((node, name) => node[name], root));
    for (const branch of [schema.anyOf, schema.oneOf, schema.allOf].flat()) yield* inside(branch);
    for (const type of [schema.type ?? []].flat()) yield `${path}: ${type}`;
    for (const value of schema.enum ?? [schema.const ?? []].flat()) yield `${path} = ${value}`;
    for (const [name, inner] of Object.entries(schema.properties ?? {})) yield* inside(inner, `.${name}`);
    yield* inside(schema.items, '[]');
    yield* inside(schema.additionalProperties, '.*');
  }
  return [...walk(root, 'contract', [])];
}

async function library(checkout: string) {
  const { exports, bin } = readJson(checkout, 'package.json');
  const values = await import(pathToFileURL(resolve(checkout, exports['.'].default)).href);
  const entry = resolve(checkout, exports['.'].types.replace('dist/types/', '').replace(/\.d\.ts$/, '.ts'));
  return [
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((path) => `entry ${path}`),
    ...Object.entries(values).map(([name, value]) => `export ${name}: ${typeof value}`),
    ...typesOf(entry),
  ];
}

/** Spells out each exported type by its structure, so that the names of inner types and parameters are free. */
function* typesOf(entry: string) {
  const declarations = declarationsOf(entry);
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2022.d.ts'], types: [] };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => declarations.get(resolve(path)) ?? ts.sys.readFile(path);
  const program = ts.createProgram([entry], options, host);
  const checker = program.getTypeChecker();
  const isBuiltIn = (symbol?: ts.Symbol) =>
    symbol?.declarations?.some((node) => program.isSourceFileDefaultLibrary(node.getSourceFile()));
  const isOptional = (symbol: ts.Symbol) => (symbol.flags & ts.SymbolFlags.Optional) !== 0;

  /** A caller may rely on an output's field being there, and on an input needing no more fields than it did. */
  function* walk(type: ts.Type, path: string, role?: 'input' | 'output', above: ts.Type[] = []) {
    if (above.includes(type)) return;
    const inside = (inner: ts.Type, suffix = '', as = role) => walk(inner, path + suffix, as, [...above, type]);
    if (type.isUnion()) {
      for (const member of type.types) yield* inside(member);
    } else if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) {
      yield `${path}: ${checker.typeToString(type)}`;
    } else if (isBuiltIn(type.symbol) && !type.aliasSymbol) {
      yield `${path}: ${type.symbol.name}`;
      const [first] = checker.getTypeArguments(type as ts.TypeReference);
      if (first) yield* inside(first, '<>');
    } else {
      const fields = type.getProperties().filter((field) => field.name !== 'prototype' && !isBuiltIn(field));
      const needed = fields.filter((field) => !isOptional(field)).map(({ name }) => name);
      if (role === 'input') yield `${path} needs {${needed.sort().join(', ')}}`;
      if (role === 'output') yield* needed.map((name) => `${path} always has ${name}`);
      for (const field of fields) yield* inside(checker.getTypeOfSymbol(field), `.${field.name}`);
      if (type.getStringIndexType()) yield* inside(type.getStringIndexType(), '.*');
      for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
        const { parameters } = signature;
        const least = parameters.filter((one) => !checker.isOptionalParameter(one.valueDeclaration)).length;
        yield* counts(least, parameters.length).map((count) => `${path} takes ${count} arguments`);
        for (const [at, one] of parameters.entries()) yield* inside(checker.getTypeOfSymbol(one), `(${at})`, 'input');
        yield* inside(signature.getReturnType(), '()', 'output');
      }
    }
  }

  for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const isValue = symbol.flags & ts.SymbolFlags.Value;
    yield* walk(isValue ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol), exported.name);
  }
}
