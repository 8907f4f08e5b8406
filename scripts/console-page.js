/** @type {import('esbuild').BuildOptions} */
export const CONSOLE_PAGE_OPTIONS = {
  entryPoints: {
    index: 'apps/console/page/index.html',
    logo: 'apps/console/page/logo.svg',
    main: 'apps/console/page/main.tsx',
    styles: 'apps/console/page/styles/index.css',
  },
  outdir: 'dist/console',
  bundle: true,
  write: false,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  logLevel: 'warning',
};
