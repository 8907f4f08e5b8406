// The editor's look, in the page's own colours. No style sheet of the page reaches into its shadow root.
import { EditorView } from '@codemirror/view';

const wash = (colour: string, share: number): string => `color-mix(in srgb, var(--${colour}) ${share}%, transparent)`;

/** CodeMirror's own marks are data: images, which the content security policy forbids. */
const marksOf = (severity: string, colour: string): Record<string, Record<string, string>> => ({
  [`.cm-lintRange-${severity}`]: {
    backgroundImage: 'none',
    textDecoration: `underline wavy ${wash(colour, 70)} 1px`,
    textUnderlineOffset: '4px',
  },
  [`.cm-lint-marker-${severity}`]: { content: 'normal', background: `var(--${colour})` },
  [`.cm-diagnostic-${severity}`]: { borderLeft: `3px solid var(--${colour})` },
});

export const THEME = EditorView.theme({
  '&': { minHeight: '260px', maxHeight: 'max(320px, 100vh - 400px)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { flexGrow: '1', overflow: 'auto', font: '13px/1.7 var(--mono)' },
  '.cm-content': { padding: '12px 0' },
  '.cm-line': { padding: '0 16px 0 8px' },
  '.cm-gutters': { border: 'none', background: 'var(--sunken)', color: 'var(--muted)' },
  '.cm-activeLine, .cm-activeLineGutter': { background: 'none' },
  '&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter': { background: wash('accent', 7) },
  '.cm-cursor, .cm-dropCursor': { borderLeftColor: 'var(--text)' },
  '.cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground': {
    background: wash('accent', 25),
  },
  '.cm-selectionMatch, .cm-searchMatch': { background: wash('warn', 20) },
  '.cm-foldPlaceholder, .cm-panels, .cm-button, .cm-textfield': {
    borderColor: 'var(--edge)',
    background: 'var(--sunken)',
    color: 'var(--text)',
  },
  '.cm-tooltip': {
    maxWidth: 'min(440px, 90vw)',
    border: '1px solid var(--edge)',
    borderRadius: '7px',
    background: 'var(--surface)',
    boxShadow: '0 6px 20px #0002',
    font: '13px/1.5 var(--sans)',
  },
  '.help, .cm-tooltip.cm-completionInfo': { padding: '6px 10px' },
  '.cm-completionIcon': { display: 'none' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { padding: '4px', fontFamily: 'var(--mono)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 8px', borderRadius: '4px' },
  '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent)', color: 'var(--on-solid)' },
  '.cm-gutter-lint': { width: '18px' },
  '.cm-lint-marker': { width: '8px', height: '8px', margin: '4px 0 0 6px', borderRadius: '50%' },
  ...marksOf('error', 'bad'),
  ...marksOf('warning', 'warn'),
});
