import type { SchemaElement } from 'hyparquet/src/types.js';
import { BadFileError } from '../../core/errors.js';
import { limitSetting, MB, type Limits } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { readFooter, type Footer } from '../../parquet/read/footer.js';
import { SizeBudget } from '../containers/size-budget.js';
import { checkColumnCount } from '../header.js';
import { markLegacyCalendar } from './legacy-calendar.js';

export interface SchemaNode {
  element: SchemaElement;
  children: SchemaNode[];
  /** The definition and repetition levels at which it is present. */
  definition: number;
  repetition: number;
  /** For a leaf, its position among a row group's chunks. */
  chunk: number;
}

export interface SchemaTree extends Footer {
  columns: SchemaNode[];
  leafCount: number;
}

/** Parsed, a footer takes about ten times its size. */
const MAX_FOOTER_BYTES = 32 * MB;
/** Levels are held in bytes. */
const MAX_LEVEL = 255;

/** Reads a vendor's footer, and checks its chunks against its schema and the limits. */
export async function readSchemaTree(file: RandomAccess, limits: Limits): Promise<SchemaTree> {
  const footer = await readFooter(file, MAX_FOOTER_BYTES);
  markLegacyCalendar(footer);
  const { columns, leaves } = buildSchema(footer.schema, limits);
  let size = 0;
  for (const { rowCount, chunks } of footer.rowGroups) {
    if (chunks.length !== leaves.length) throw new Error('a row group does not have the columns of the schema');
    chunks.forEach(({ type, valueCount, uncompressedBytes }, index) => {
      const { element } = leaves[index];
      if (type !== element.type) throw new Error(`${element.name} is not of its declared type`);
      if (valueCount < rowCount) throw new Error('a column has too few values');
      // A run of equal values takes no room, so each value counts as a byte, as its delimiter would in CSV.
      size += Math.max(uncompressedBytes, valueCount);
    });
  }
  new SizeBudget(limits, file.size).grow(size - file.size);
  return { ...footer, columns, leafCount: leaves.length };
}

function buildSchema(elements: SchemaElement[], limits: Limits): { columns: SchemaNode[]; leaves: SchemaNode[] } {
  const leaves: SchemaNode[] = [];
  let next = 1;
  const childrenOf = (parent: Omit<SchemaNode, 'children' | 'chunk'>, depth: number): SchemaNode[] => {
    const children: SchemaNode[] = [];
    while (children.length < (parent.element.num_children ?? 0)) {
      const element = elements.at(next++);
      if (element?.repetition_type === undefined) throw new Error('its schema is incomplete');
      const definition = parent.definition + Number(element.repetition_type !== 'REQUIRED');
      const repetition = parent.repetition + Number(element.repetition_type === 'REPEATED');
      // A list or a map takes two levels of the schema.
      if (depth > MAX_LEVEL || depth - repetition > limits.maxJsonDepth) throw tooDeep(limits);
      const node: SchemaNode = { element, definition, repetition, chunk: leaves.length, children: [] };
      node.children = childrenOf(node, depth + 1);
      if (node.children.length === 0) checkColumnCount(leaves.push(node), limits);
      children.push(node);
    }
    return children;
  };
  const columns = childrenOf({ element: elements[0], definition: 0, repetition: 0 }, 1);
  if (next !== elements.length || leaves.length === 0) throw new Error('its schema is incomplete');
  return { columns, leaves };
}

function tooDeep({ maxJsonDepth }: Limits): BadFileError {
  const message = `A column is nested more than ${maxJsonDepth} levels deep. Flatten it, or raise ${limitSetting('maxJsonDepth')}.`;
  return new BadFileError('json_too_deep', message);
}
