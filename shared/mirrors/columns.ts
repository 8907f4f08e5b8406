// Iceberg finds a column in a file by its id. Delta and Hudi readers find it by its name, and take its type on trust.
import { formatColumnType, type Field } from '../core/column-type.js';

export type Publication = 'glue' | 'delta' | 'hudi';

const TITLES: Record<Publication, string> = { glue: 'Glue', delta: 'Delta', hudi: 'Hudi' };

/** A way in which a file that has `stored` would be misread as `column`. */
export interface Hazard {
  kind: 'renamed' | 'retyped' | 'name_reused';
  column: Field;
  stored: Field;
}

const NAME_RULES: Record<Publication, { fits(name: string): boolean; rule: string }> = {
  glue: { fits: (name) => Buffer.byteLength(name) <= 255, rule: 'has at most 255 bytes' },
  // deltalake reads a dot as a path into a struct.
  delta: { fits: (name) => !/[ ,;{}()=.`\t\n]/.test(name), rule: 'has no space and none of , ; { } ( ) = . `' },
  hudi: {
    fits: (name) => /^(?!_hoodie_)[a-z_]\w*$/i.test(name),
    rule: 'has only ASCII letters, digits and _, and starts with neither a digit nor _hoodie_',
  },
};

export function nameRefusals(columns: { name: string }[], publish: Publication[]): string[] {
  return publish.flatMap((mirror) =>
    columns
      .filter(({ name }) => !NAME_RULES[mirror].fits(name))
      .map(
        ({ name }) =>
          `Column "${name}" cannot be published to ${TITLES[mirror]}, where a name ${NAME_RULES[mirror].rule}. ` +
          `Give the column such a name with "${name}" in its aliases, or take ${mirror} out of publish.`,
      ),
  );
}

/** `past` are all the columns that the table has had. Whether any file has one of them is for the caller to find out. */
export function hazardsOf(columns: Field[], past: Field[]): Hazard[] {
  const distinct = [...new Map(past.map((field) => [signatureOf(field), field])).values()];
  return columns.flatMap((column) =>
    distinct.flatMap((stored) => {
      const kind = kindOf(column, stored);
      return kind ? [{ kind, column, stored }] : [];
    }),
  );
}

/** The same for two fields that are stored alike. */
export function signatureOf(field: Field): string {
  return `${field.id} ${storedType(field)} ${field.name}`;
}

function storedType({ type }: Field): string {
  return type.kind === 'json' ? 'string' : formatColumnType(type);
}

function kindOf(column: Field, stored: Field): Hazard['kind'] | undefined {
  if (column.id !== stored.id)
    return column.name.toLowerCase() === stored.name.toLowerCase() ? 'name_reused' : undefined;
  if (column.name !== stored.name) return 'renamed';
  return storedType(column) === storedType(stored) ? undefined : 'retyped';
}

export function describeHazard({ kind, column, stored }: Hazard, mirrors: Publication[]): string {
  const readers = `${mirrors.map((mirror) => TITLES[mirror]).join(' and ')} readers`;
  const orElse = `or take ${mirrors.join(' and ')} out of publish`;
  switch (kind) {
    case 'renamed':
      return (
        `Column ${column.name} is named ${stored.name} in files that the table keeps. ${readers} find columns by name, ` +
        `and would show nulls there. Name it ${stored.name} with ${column.name} in its aliases, ${orElse}.`
      );
    case 'retyped':
      return (
        `Column ${column.name} is ${storedType(stored)} in files that the table keeps, and ${readers} cannot be relied ` +
        `on to read that as ${storedType(column)}. Add a column under a new name in its place, ${orElse}.`
      );
    case 'name_reused':
      return (
        `Column ${column.name} has the name of an earlier column, whose values are in files that the table keeps. ` +
        `${readers} would show those. Give the column another name with ${column.name} in its aliases, ${orElse}.`
      );
  }
}

export function publishWarnings(before: Publication[], after: Publication[], dataset: string): string[] {
  const retired = before.filter((mirror) => !after.includes(mirror));
  const warnings = retired.map(
    (mirror) =>
      `${TITLES[mirror]} readers will go on seeing the table as it is now, and its files are kept for them. ` +
      `To end that: lakegate table mirror ${dataset} --remove ${mirror}`,
  );
  const startsHudi = after.includes('hudi') && !before.includes('hudi');
  return startsHudi
    ? [...warnings, 'The Hudi mirror is experimental, and stores a second copy of the data.']
    : warnings;
}
