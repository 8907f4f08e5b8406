import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { noFolderCycles } from './scripts/folder-cycles.js';

const SOURCE_FOLDERS = ['functions', 'shared', 'apps', 'scripts', 'kernels'];
const FORMATS = ['core', 'contract', 'parquet', 'readers', 'validation', 'iceberg'];
const PIPELINE = ['ledger', 'table', 'ingest', 'commit', 'mirrors', 'operations', 'api'];

/** The folders of shared/ that each one may import. Imports run one way. */
const LAYERS = {
  core: [],
  contract: ['core'],
  parquet: ['core'],
  readers: ['core', 'parquet'],
  validation: ['core', 'contract', 'readers', 'parquet'],
  iceberg: ['core', 'contract', 'readers', 'parquet'],
  ...Object.fromEntries(PIPELINE.map((layer, at) => [layer, [...FORMATS, ...PIPELINE.slice(0, at)]])),
  aws: ['core'],
  runtime: [...FORMATS, ...PIPELINE, 'aws'],
};

function layerRule([layer, allowed]) {
  const banned = [...Object.keys(LAYERS), 'functions', 'apps', 'test'].filter(
    (other) => other !== layer && !allowed.includes(other),
  );
  const message = `shared/${layer} may import only: ${allowed.join(', ') || 'itself'}.`;
  return {
    files: [`shared/${layer}/**`],
    rules: {
      'no-restricted-imports': ['error', { patterns: [{ regex: `^(\\.\\./)+(${banned.join('|')})/`, message }] }],
    },
  };
}

export default defineConfig(
  { ignores: ['dist', 'coverage', '.lakegate', '.serverless', '.peers', '.bench', 'test/released/fixtures'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['{functions,shared,apps}/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  // AssemblyScript has 64-bit integers.
  { files: ['kernels/**'], rules: { 'no-loss-of-precision': 'off' } },
  {
    files: SOURCE_FOLDERS.map((folder) => `${folder}/**/*.{js,ts,tsx}`),
    plugins: { lakegate: { rules: { 'no-folder-cycles': noFolderCycles } } },
    rules: { 'lakegate/no-folder-cycles': ['error', SOURCE_FOLDERS] },
  },
  ...Object.entries(LAYERS).map(layerRule),
  {
    files: ['{functions,apps}/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '/shared/aws/', message: 'Reach the AWS adapters through shared/runtime.' }] },
      ],
    },
  },
  {
    // Time, chance and configuration are injected, so that a fault simulation can be replayed from its seed.
    files: ['{functions,shared}/**'],
    ignores: ['shared/runtime/**'],
    rules: {
      'no-restricted-globals': ['error', 'setTimeout', 'setInterval', 'process'],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'Use the Clock port.' },
        { object: 'Math', property: 'random', message: 'Use the Ids port.' },
      ],
      'no-restricted-syntax': [
        'error',
        { selector: "NewExpression[callee.name='Date'][arguments.length=0]", message: 'Use the Clock port.' },
        { selector: 'ImportSpecifier[imported.name=/^random/]', message: 'Use the Ids port.' },
      ],
    },
  },
);
