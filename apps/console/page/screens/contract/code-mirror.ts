import type { CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { yaml, yamlLanguage } from '@codemirror/lang-yaml';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { lintGutter, setDiagnostics, type Diagnostic } from '@codemirror/lint';
import type { EditorState, Transaction } from '@codemirror/state';
import { EditorView, hoverTooltip, type Tooltip } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { basicSetup } from 'codemirror';
import type { Note } from '../../../../../shared/contract/finding.js';
import { harmless } from '../../../../../shared/core/wording.js';
import { THEME } from './editor-theme.js';
import { helpOn, keysUnder, placeAfter, type KeyHelp, type Place } from './key-help.js';

export interface Mark extends Note {
  severity: 'error' | 'warning';
}

interface Listeners {
  onText: (text: string) => void;
  onKey: (help: KeyHelp | undefined) => void;
}

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.comment, tags.punctuation], color: 'var(--muted)' },
]);

/** CodeMirror, set up for a contract. Its lines always end in \n. */
export class CodeMirror {
  private readonly view: EditorView;
  private isBeingSet = false;

  constructor(host: HTMLElement, doc: string, { onText, onKey }: Listeners) {
    this.view = new EditorView({
      doc,
      // In a shadow root it adopts its style sheet. In the page it would add a <style>, which the policy forbids.
      parent: host.attachShadow({ mode: 'open' }),
      extensions: [
        lintGutter(),
        basicSetup,
        yaml(),
        yamlLanguage.data.of({ autocomplete: complete }),
        hoverTooltip(({ state }, at) => tooltipAt(state, at)),
        syntaxHighlighting(COLOURS),
        THEME,
        EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
        EditorView.contentAttributes.of({ 'aria-label': 'Contract' }),
        EditorView.updateListener.of(({ state, docChanged, selectionSet }) => {
          if (docChanged && !this.isBeingSet) onText(state.doc.toString());
          if (docChanged || selectionSet) onKey(helpAt(state, state.selection.main.head));
        }),
      ],
    });
  }

  /** Replaces only what differs, so that the cursor and the scroll position stay. */
  setText(text: string): void {
    const old = this.view.state.doc.toString();
    if (old === text) return;
    const most = Math.min(old.length, text.length);
    let [head, tail] = [0, 0];
    while (head < most && old[head] === text[head]) head++;
    while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const changes = { from: head, to: old.length - tail, insert: text.slice(head, text.length - tail) };
    this.isBeingSet = true;
    this.view.dispatch({ changes });
    this.isBeingSet = false;
  }

  setMarks(marks: Mark[]): void {
    const diagnostics = marks.map(({ line, message, severity }): Diagnostic => {
      return { ...this.spanOf(line), severity, message: harmless(message) };
    });
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  goTo(line: number): void {
    const { from } = this.spanOf(line);
    this.view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: 'center' }) });
    this.view.focus();
  }

  destroy(): void {
    this.view.destroy();
  }

  private spanOf(line: number): { from: number; to: number } {
    const { doc } = this.view.state;
    const { from, to, text } = doc.line(Math.min(line, doc.lines));
    return { from: from + Math.max(0, text.search(/\S/)), to };
  }
}

/** Left to the browser, the new text would get the old one's colour as an inline style, which the policy forbids. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  const { state } = view;
  const { from, to } = state.selection.main;
  if (inputType !== 'insertText' || data === null || from === to) return false;
  const insert = (): Transaction => state.update(state.replaceSelection(data), { userEvent: 'input.type' });
  const isHandled = state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert));
  if (!isHandled) view.dispatch(insert());
  return true;
}

function placeAt(state: EditorState, at: number): Place {
  return placeAfter(state.sliceDoc(0, at).split('\n'));
}

/** Of the key that is at this place, or whose value is. */
function helpAt(state: EditorState, at: number): KeyHelp | undefined {
  const restOfKey = /^\w*:/.exec(state.sliceDoc(at, state.doc.lineAt(at).to))?.[0] ?? '';
  return helpOn(placeAt(state, at + restOfKey.length).path);
}

function tooltipAt(state: EditorState, at: number): Tooltip | null {
  const word = state.wordAt(at);
  const help = word && state.sliceDoc(word.to, word.to + 1) === ':' && helpAt(state, word.to);
  if (!help || !help.description) return null;
  const dom = Object.assign(document.createElement('div'), { className: 'help', textContent: help.description });
  return { pos: word.from, end: word.to, above: true, create: () => ({ dom }) };
}

function complete(context: CompletionContext): CompletionResult | null {
  const { from, text } = context.matchBefore(/\w*/)!;
  if (text === '' && !context.explicit) return null;
  const { path, takesKey } = placeAt(context.state, from);
  const keys = takesKey ? keysUnder(path) : [];
  const options =
    keys.length > 0
      ? keys.map(({ key, description }) => ({ label: key, apply: `${key}: `, info: description }))
      : (helpOn(path)?.values ?? []).map((label) => ({ label }));
  return { from, options, validFor: /^\w*$/ };
}
