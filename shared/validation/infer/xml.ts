// Drafts the layout and the columns of XML, from an outline of which elements the samples have and which repeat.
import { BadFileError } from '../../core/errors.js';
import { normalizeName } from '../../core/names.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { decodeText } from '../../readers/decode.js';
import { isXml, needsNextEncoding } from '../../readers/file/read-records.js';
import { unwrap } from '../../readers/file/unwrap.js';
import { withFaultLines } from '../../readers/lines.js';
import { TEXT, textOf, withoutPrefix, withPrefix, type XmlElement } from '../../readers/xml/element.js';
import type { ElementHandler } from '../../readers/xml/parser.js';
import { snakeCase } from '../columns/binder.js';
import {
  sampleOptionsOf,
  setFormat,
  type Draft,
  type DraftColumn,
  type Resources,
  type SampleOptions,
} from './draft.js';
import { claimName, readEach } from './sample.js';

/** All the elements, or attributes, at one path. */
interface Node {
  /** With its prefix, where that is not its parent's. */
  name: string;
  count: number;
  /** How many of its parents have it. */
  parents: number;
  /** The number of the last of those. */
  lastParent: number;
  hasText: boolean;
  children: Map<string, Node>;
}

const MOST_NODES = 20_000;
const MOST_NAMED = 5;

/** False if the first sample is not XML. */
export async function noteXml(
  draft: Draft,
  samples: FileSource[],
  resources: Resources,
  isNested: boolean,
): Promise<boolean> {
  const options = sampleOptionsOf(draft, resources);
  if (!(await startsAsXml(samples[0], options))) return false;
  const outline = new Outline();
  await readEach(samples, (sample) => outline.read(sample, options));
  const chain = options.format.rows ? follow(outline.root, options.format.rows) : chooseRows(draft, outline.root);
  const taken = new Set<string>();
  const columnsAt = (level: number): DraftColumn[] => {
    const node = chain[level];
    const isRow = level === chain.length - 1;
    const lead = isRow ? [] : ['$', ...chain.slice(1, level + 1).map(({ name }) => withoutPrefix(name))];
    const places = [...node.children.values()]
      .filter((child) => child !== chain[level + 1] && (isRow || !repeats(child)))
      .flatMap((child) => placesOf(child, node, [], isNested && isRow));
    const own = isRow && node.hasText ? [{ path: [TEXT], count: node.count }] : [];
    return [...own, ...places].map(({ path, count }): DraftColumn => {
      const wish = path[0] === TEXT ? node.name : [...(isRow ? [] : [node.name]), ...path].join('_');
      const name = claimName(snakeCase(wish), taken);
      const isByName =
        isRow && path.length === 1 && /^[^@#:]+$/.test(path[0]) && normalizeName(name) === normalizeName(path[0]);
      return {
        name,
        type: 'string',
        aliases: [],
        path: isByName ? undefined : [...lead, ...path],
        mayBeAbsent: count < node.count,
      };
    });
  };
  // The row's own columns have the first choice of names.
  const own = columnsAt(chain.length - 1);
  draft.columns = [...chain.slice(1).flatMap((_, level) => columnsAt(level)), ...own];
  return true;
}

async function startsAsXml(sample: FileSource, options: SampleOptions): Promise<boolean> {
  // eslint-disable-next-line @typescript-eslint/require-await -- The head has been read already.
  const answers = unwrap(sample, { ...options, wanted: [], warn() {} }, async function* (part) {
    yield isXml(part);
  });
  try {
    for await (const answer of answers) return answer;
  } catch (error) {
    // The reading that follows reports it.
    if (!(error instanceof BadFileError)) throw error;
  }
  return false;
}

function nodeOf(name: string): Node {
  return { name, count: 0, parents: 0, lastParent: 0, hasText: false, children: new Map() };
}

class Outline implements ElementHandler {
  readonly root = nodeOf('');
  private stack: { node: Node; prefix: string }[] = [];
  private size = 0;

  async read(sample: FileSource, options: SampleOptions): Promise<void> {
    const { XmlParser } = await import('../../readers/xml/parser.js');
    const parser = (): InstanceType<typeof XmlParser> => new XmlParser(this, options.limits);
    const failedEncodings = new Map<string | undefined, number>();
    for (;;) {
      this.stack = [];
      const steps = unwrap(sample, { ...options, failedEncodings, wanted: [], warn() {} }, async function* (part) {
        if (isXml(part)) yield* parser().read(withFaultLines(decodeText(part).utf8));
      });
      try {
        while (!(await steps.next()).done);
        return;
      } catch (error) {
        if (!needsNextEncoding(error)) throw error;
      }
    }
  }

  open(element: XmlElement): boolean {
    const parent = this.stack.at(-1);
    const node = parent ? this.meet(parent.node, element, parent.prefix) : this.root;
    if (!parent) Object.assign(node, { name: element.name, count: node.count + 1 });
    for (const attribute of element.children) this.meet(node, attribute, '').hasText = true;
    this.stack.push({ node, prefix: element.prefix });
    return false;
  }

  close(element: XmlElement): void {
    const open = this.stack.pop();
    if (open) open.node.hasText ||= textOf(element) !== '';
  }

  private meet(parent: Node, element: XmlElement, ownPrefix: string): Node {
    const name = element.prefix === ownPrefix || element.prefix === '' ? element.name : withPrefix(element);
    let node = parent.children.get(name);
    if (!node) {
      node = nodeOf(name);
      if (++this.size <= MOST_NODES) parent.children.set(name, node);
    }
    node.count++;
    if (node.lastParent !== parent.count) node.parents++;
    node.lastParent = parent.count;
    return node;
  }
}

function repeats({ count, parents }: Node): boolean {
  return count > parents;
}

function elementsOf({ children }: Node): Node[] {
  return [...children.values()].filter(({ name }) => !name.startsWith('@'));
}

/** The root and the elements down to the rows. A path that leads nowhere ends in an element with no columns. */
function follow(root: Node, rows: string[]): Node[] {
  const keyOf = (name: string): string => withoutPrefix(name).toLowerCase();
  const chain = [root];
  for (const step of rows)
    chain.push(elementsOf(chain[chain.length - 1]).find(({ name }) => keyOf(name) === keyOf(step)) ?? nodeOf(step));
  return chain;
}

/** The rows are the outermost repeated element that holds the most. Where none repeats, they are what the wrappers hold. */
function chooseRows(draft: Draft, root: Node): Node[] {
  const weightOf = (node: Node): number =>
    [...node.children.values()].reduce((sum, child) => sum + weightOf(child), node.count);
  const repeated = (chain: Node[], isOutermost: boolean): Node[][] =>
    elementsOf(chain[chain.length - 1]).flatMap((child) => [
      ...(repeats(child) ? [[...chain, child]] : []),
      ...(repeats(child) && isOutermost ? [] : repeated([...chain, child], isOutermost)),
    ]);
  const wrapped = [root];
  for (let inner; (inner = elementsOf(wrapped[wrapped.length - 1])).length === 1 && inner[0].children.size > 0;)
    wrapped.push(inner[0]);
  // A repeated text, such as a tag, is more likely a list in the one row than the rows.
  const candidates = repeated([root], true).filter(
    (chain) => chain.at(-1)!.children.size > 0 || elementsOf(chain.at(-2)!).length === 1,
  );
  const chain = candidates.sort((a, b) => weightOf(b.at(-1)!) - weightOf(a.at(-1)!)).at(0) ?? wrapped;
  const pathOf = (nodes: Node[]): string =>
    nodes
      .slice(1)
      .map(({ name }) => withoutPrefix(name))
      .join('.');
  const others = repeated([root], false)
    .map(pathOf)
    .filter((path) => path !== pathOf(chain));
  const subject = chain.length === 1 ? 'The whole document is' : `Each ${chain.at(-1)!.name} is`;
  const rivals = others.length > 0 ? ` Other elements repeat too: ${others.slice(0, MOST_NAMED).join(', ')}.` : '';
  const doubt = `${subject} taken for a row.${rivals} To choose, infer again with --rows.`;
  const isSure = candidates.length === 1 && others.length === 0;
  setFormat(draft, 'type', 'xml', chain.length === 1 ? doubt : undefined);
  if (chain.length > 1) setFormat(draft, 'rows', pathOf(chain), isSure ? undefined : doubt);
  return chain;
}

/** The paths that become columns. What repeats, or mixes text with elements, is one column. */
function placesOf(node: Node, parent: Node, above: string[], isNested: boolean): { path: string[]; count: number }[] {
  const local = withoutPrefix(node.name);
  const path = [...above, local !== node.name && parent.children.has(local) ? node.name : local];
  const place = { path, count: node.parents };
  const hasElements = elementsOf(node).length > 0;
  if (repeats(node) || (hasElements && (node.hasText || isNested))) return [place];
  const below = [...node.children.values()].flatMap((child) => placesOf(child, node, path, false));
  return node.hasText || below.length === 0 ? [place, ...below] : below;
}
