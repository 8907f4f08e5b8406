import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { checkCommentsIn, withoutComment } from '../../../../../shared/validation/infer/check-comments.js';
import type { Notes } from '../../../table-api.js';
import { Icon } from '../../parts/icon.js';
import { Text } from '../../parts/text.js';
import { CodeMirror, type Mark } from './code-mirror.js';
import type { Answer } from './hooks.js';
import type { KeyHelp } from './key-help.js';

interface Props {
  title: ComponentChildren;
  text: string;
  notes: Answer<Notes>;
  onText: (text: string) => void;
  /** A button for the questions that are answered by inferring again. */
  inferAgain?: VNode;
  /** The footer's remark and buttons. */
  children: ComponentChildren;
}

/** A contract's text, with help on its keys, and its faults and open questions by line. */
export function ContractEditor({ title, text, notes, onText, inferAgain, children }: Props): VNode {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<CodeMirror | undefined>(undefined);
  const [help, setHelp] = useState<KeyHelp>();
  const plain = text.replace(/\r\n?/g, '\n');
  // A file from Windows keeps its line ends, or every line of it would show as changed.
  const report = useRef(onText);
  report.current = (edited) => onText(text.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited);

  useLayoutEffect(() => {
    editor.current = new CodeMirror(host.current!, plain, { onText: (next) => report.current(next), onKey: setHelp });
    return () => editor.current?.destroy();
  }, []);
  useLayoutEffect(() => editor.current?.setText(plain), [plain]);

  const checks = checkCommentsIn(plain);
  const faults = [
    ...(notes.data?.errors ?? []).map((note): Mark => ({ ...note, severity: 'error' })),
    ...(notes.data?.warnings ?? []).map((note): Mark => ({ ...note, severity: 'warning' })),
  ];
  useLayoutEffect(() => {
    const questions = checks.map(({ line, question }): Mark => ({ line, message: question, severity: 'warning' }));
    // Until the next answer comes, the old marks move with their lines.
    if (notes.isCurrent) editor.current?.setMarks([...faults, ...questions]);
  }, [notes.data, notes.isCurrent]);

  const lineButton = (line: number): VNode => (
    <button class="line-link" onClick={() => editor.current?.goTo(line)}>
      Line {line}
    </button>
  );
  return (
    <section class="card contract-editor" aria-label="Editor">
      <header>{title}</header>
      {/* To the page's shortcuts, a key that is pressed in a shadow root is not in a field. */}
      <div ref={host} class="code" onKeyDown={(event) => event.stopPropagation()} />
      <Help help={help} />
      <ul class="notes" aria-label="Problems and questions" aria-live="polite">
        {faults.map(({ line, message, severity }) => (
          <li key={`${line} ${message}`} class={severity === 'error' ? 'bad' : 'warn'}>
            {lineButton(line)}
            <p>
              <Text>{message}</Text>
            </p>
          </li>
        ))}
        {checks.map((check) => (
          <li key={check.line} class="warn">
            {lineButton(check.line)}
            <p>
              <Text>{check.question}</Text>
            </p>
            <div class="actions">
              {check.question.includes('infer again') && inferAgain}
              <button
                class="button"
                title="Removes this CHECK comment, and changes nothing else"
                onClick={() => report.current(withoutComment(plain, check))}
              >
                <Icon name="check" />
                Settle as it is
              </button>
            </div>
          </li>
        ))}
      </ul>
      <footer class="actions">{children}</footer>
    </section>
  );
}

function Help({ help }: { help?: KeyHelp }): VNode {
  if (!help)
    return <p class="key-help muted">Put the cursor on a key to see what it means. Ctrl-Space lists the keys.</p>;
  return (
    <p class="key-help">
      <code>
        <Text>{help.path}</Text>
      </code>{' '}
      {help.description} {help.values.length > 0 && <span class="muted">({help.values.join(', ')})</span>}
    </p>
  );
}
